//! Vulkan 1.2 compute as a back end. It needs no SDK, and loads the driver at first use.
//!
//! Programs use it through `offload-rt`. Kernels take pointers by buffer device address, with their
//! arguments in one push-constant block.
//!
//! - [`VulkanBackend`] lists and opens devices.
//! - [`NativeDevice`] lends the ash handles behind a device.
//! - [`record_commands`] puts your own Vulkan commands in a queue.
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
//!
//! # The path of a command
//!
//! 1. `VulkanQueue::submit` passes it to the queue's `Batcher`, which keeps it in the open `Batch`.
//!    `Encoder::prepare` first does all that can fail.
//! 2. The batch is closed when it is full, when something depends on it, or by the `Flusher`.
//! 3. The queue's `VirtualQueue` has `Encoder::encode` turn the batch into a command buffer, submits
//!    that to a hardware queue, and signals a timeline semaphore. An event is a value of it.
//!
//! A `VulkanGraph` goes through the same `Encoder` once, and each replay submits its command buffer.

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
