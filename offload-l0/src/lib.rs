//! Intel GPUs as a back end, through Level Zero. It needs no SDK, and loads the driver at first use.
//!
//! Programs use it through `offload-rt`. [`LevelZeroBackend`] is the back end. [`NativeDevice`] and
//! [`with_command_list`] lend the driver's own handles.
//!
//! ```
//! use offload_hal::Backend;
//!
//! match offload_l0::LevelZeroBackend::new().discover() {
//!     Ok(devices) => devices.iter().for_each(|device| println!("{}", device.name)),
//!     Err(reason) => println!("no Level Zero: {reason}"),
//! }
//! ```

#![cfg(feature = "l0")]

mod adapter;
mod backend;
mod calls;
mod command;
mod device;
mod event;
mod gpu;
mod graph;
mod kernel;
mod list;
mod memory;
mod module;
mod native;
mod spirv;
mod stream;

pub use backend::LevelZeroBackend;
pub use native::{NativeDevice, with_command_list};
