//! The traits that a back end implements, and the plain values that cross them.
//!
//! A back end only translates calls. Validation, pooling and lifetimes live above it, so each
//! `unsafe` method may assume its stated conditions. Objects are released by their `destroy`
//! method, children first; `Drop` never reaches a driver.
//!
//! ```
//! use offload_hal::{ArgumentPack, Geometry};
//!
//! let mut pack = ArgumentPack::new();
//! pack.push(&2.0f32.to_ne_bytes(), 4);
//! pack.push(&1000u64.to_ne_bytes(), 8);
//! assert_eq!(pack.arguments().bytes().len(), 16); // laid out like a C struct
//! assert_eq!(Geometry::linear(4, 256).threads(), 1024);
//! ```

mod arguments;
mod backend;
mod backlog;
mod c_text;
mod dependant;
mod device;
mod error;
mod event;
mod fork;
mod geometry;
mod host_kernel;
mod memory;
mod module;
mod properties;
mod queue;
#[doc(hidden)]
pub mod sync;
#[doc(hidden)]
pub mod thread;
mod ticket;
mod worker;

pub use arguments::{ArgumentPack, Arguments, Field};
pub use backend::{Backend, Unavailable};
#[doc(hidden)]
pub use backlog::{Backlog, Reservation};
#[doc(hidden)]
pub use c_text::c_text;
pub use dependant::{Dependant, holding_up};
#[doc(hidden)]
pub use dependant::{HoldUp, hold_ups, is_holding_up};
pub use device::{Device, HostRegistration, VirtualMemory};
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventKind, Progress};
pub use fork::Process;
pub use geometry::Geometry;
pub use host_kernel::{BlockRange, HostKernel};
pub use memory::{DevicePtr, Endpoint, HostPtr, Memory, MemoryKind, Place};
pub use module::{Convention, Image, ImageFormat, KernelHandle, KernelInfo, Module};
pub use properties::{DeviceClass, Properties};
pub use queue::{Callback, Queue};
#[doc(hidden)]
pub use sync::{lock, try_lock};
pub use ticket::{QueueId, Seq, Ticket};
pub use worker::{as_worker, in_worker, run_user_code};
