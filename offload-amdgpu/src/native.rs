//! The back end's public names.

use crate::vendor::Hip;
use offload_stream::driver::{self, DriverBackend};

/// The AMD back end.
pub type AmdgpuBackend = DriverBackend<Hip>;

/// An open device, as HIP knows it.
pub type NativeDevice<'a> = driver::NativeDevice<'a, Hip>;

/// Lends a queue's `hipStream_t`, with its device current. Call it from the runtime's `Queue::native`.
pub fn with_stream(
    queue: &mut dyn offload_hal::Queue,
    work: impl FnOnce(*mut std::ffi::c_void) -> offload_hal::Result<()>,
) -> offload_hal::Result<()> {
    driver::with_stream::<Hip>(queue, work)
}
