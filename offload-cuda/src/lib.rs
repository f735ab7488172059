//! NVIDIA GPUs as a back end, through the CUDA driver. It needs no SDK, and loads the driver at first use.
//!
//! Programs use it through `offload-rt`. It works in each device's primary context, so memory and
//! streams can be shared with cudarc and the CUDA runtime.
//!
//! [`CudaBackend`] is the back end. [`NativeDevice`] and [`with_stream`] lend the driver's own handles.
//!
//! ```
//! use offload_cuda::CudaBackend;
//! use offload_hal::Backend;
//!
//! match CudaBackend::new().discover() {
//!     Ok(devices) => devices.iter().for_each(|device| println!("{}", device.name)),
//!     Err(reason) => println!("no CUDA: {reason}"),
//! }
//! ```

#![cfg(feature = "cuda")]

mod calls;
mod image;
mod native;
mod numbers;
mod ptx;
mod structs;
mod vendor;

pub use native::{CudaBackend, NativeDevice, with_stream};
