//! Vulkan 1.2 compute as a back end. It needs no SDK, and loads the driver at first use.
//!
//! Programs use it through `offload-rt`. Kernels take pointers by buffer device address, with their
//! arguments in one push-constant block.
//!
//! ```
//! use offload_hal::Backend;
//! use offload_vulkan::VulkanBackend;
//!
//! match VulkanBackend::new().discover() {
//!     Ok(devices) => devices.iter().for_each(|device| println!("{}", device.name)),
//!     Err(reason) => println!("no Vulkan: {reason}"),
//! }
//! ```

#![cfg(feature = "vulkan")]

mod adapter;
mod backend;
mod batch;
mod batcher;
mod command_buffer;
mod device;
mod encoder;
mod error;
mod event;
mod features;
mod fill;
mod flusher;
mod gpu;
mod graph;
mod instance;
mod kernel;
mod launch;
mod memory;
mod memory_types;
mod module;
mod native;
mod pitched;
mod queue;
mod resources;
mod restrictions;
mod scratch;
mod spirv;
mod virtual_queue;

pub use ash;
pub use backend::VulkanBackend;
pub use native::{NativeDevice, record_commands};
#[doc(hidden)]
pub use restrictions::Restrictions;
