//! The back end's public names.

use crate::vendor::Cuda;
use offload_hal::{Queue, Result};
use offload_stream::driver;
use std::ffi::c_void;

/// The CUDA back end.
pub type CudaBackend = driver::DriverBackend<Cuda>;

/// An open device, as CUDA knows it.
pub type NativeDevice<'a> = driver::NativeDevice<'a, Cuda>;

/// Lends a queue's `CUstream`, with its context current. Call it from the runtime's `Queue::native`.
pub fn with_stream(
    queue: &mut dyn Queue,
    work: impl FnOnce(*mut c_void) -> Result<()>,
) -> Result<()> {
    driver::with_stream::<Cuda>(queue, work)
}
