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

#[cfg(not(feature = "vulkan"))]
mod absent;
#[cfg(feature = "vulkan")]
mod driver;

#[cfg(not(feature = "vulkan"))]
pub use absent::VulkanBackend;
#[cfg(feature = "vulkan")]
pub use {ash, driver::*};
