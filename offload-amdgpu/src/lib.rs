//! AMD GPUs as a back end, through HIP 5, 6 or 7. It needs no SDK, and loads HIP at first use.
//!
//! Programs use it through `offload-rt`. Memory and streams can be shared with other users of HIP.
//!
//! [`AmdgpuBackend`] is the back end. [`NativeDevice`] and [`with_stream`] lend HIP's own handles.
//! [`Compiler`] turns the source of a Rust kernel into a code object.
//!
//! ```
//! use offload_amdgpu::AmdgpuBackend;
//! use offload_hal::Backend;
//!
//! match AmdgpuBackend::new().discover() {
//!     Ok(devices) => devices.iter().for_each(|device| println!("{}", device.name)),
//!     Err(reason) => println!("no HIP: {reason}"),
//! }
//! ```

#![cfg(feature = "amdgpu")]

mod calls;
mod compiler;
mod image;
mod native;
mod numbers;
mod structs;
mod vendor;

pub use compiler::Compiler;
pub use image::bundle_members;
pub use native::{AmdgpuBackend, NativeDevice, with_stream};
