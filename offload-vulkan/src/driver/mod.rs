//! Everything that needs ash.

mod adapter;
mod backend;
mod batch;
mod device;
mod error;
mod event;
mod features;
mod fill;
mod gpu;
mod kernel;
mod lane;
mod memory;
mod memory_types;
mod module;
mod native;
mod queue;
mod restrictions;
mod scratch;
mod spirv;

pub use backend::VulkanBackend;
pub use native::{NativeDevice, record_commands};
#[doc(hidden)]
pub use restrictions::Restrictions;
