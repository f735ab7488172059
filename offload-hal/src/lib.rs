//! The traits that a back end implements, and the plain values that cross them.
//!
//! # Design
//!
//! - **A back end only translates calls.** Validation, pooling, staging and lifetimes are written
//!   once, above it. So each `unsafe` method may assume the conditions that it lists.
//! - **An operation is a value.** A queue takes every copy, fill, launch, replay and callback as a
//!   [`Command`]. Whoever keeps commands for later keeps them in a [`CommandList`].
//! - **The traits are object-safe,** so one program can drive several back ends, yours among them.
//!   An optional ability is a provided method or a flag of [`Properties`].
//! - **Work makes no event of its own.** The runtime numbers each queue's operations with a
//!   [`Seq`], and records an [`Event`] only when someone needs to know how far the queue has come.
//! - **Objects are released by `destroy`,** children first, and `Drop` never reaches a driver. So a
//!   teardown can report errors, and neither exit nor fork needs a path of its own.
//! - **A call that fails has taken nothing,** and none of its work runs.
//!
//! # A tour of the traits
//!
//! 1. A [`Backend`] is one driver API. It loads the driver in [`discover`](Backend::discover),
//!    lists each device's [`Properties`], and opens a device.
//! 2. A [`Device`] allocates [`Memory`], which the runtime's pool divides into buffers. Commands
//!    name a byte of it as a [`Place`]. It may offer [`VirtualMemory`] and [`HostRegistration`].
//! 3. [`Device::load`] turns an [`Image`] into a [`Module`], which finds kernels and globals.
//! 4. A [`Queue`] runs commands in order. It also records events, and waits for other queues' events.
//! 5. An [`Event`] is polled or waited for. Memory is reused on the strength of its answer.
//! 6. [`Device::compile`] may turn a list of commands into a [`Graph`], which one command replays.
//!
//! This is how a back end might hold a launch back, and pass it on later:
//!
//! ```
//! use offload_hal::{ArgumentPack, Command, CommandList, Geometry, KernelHandle};
//!
//! let mut pack = ArgumentPack::new();
//! pack.push(&2.0f32.to_ne_bytes(), 4).push_word(1000u64);
//! let (kernel, geometry) = (KernelHandle(1), Geometry::linear(4, 256));
//!
//! let mut held = CommandList::new();
//! held.push(Command::Launch { kernel, geometry: &geometry, arguments: pack.arguments() });
//! drop(pack);
//!
//! while let Some(popped) = held.pop_front() {
//!     match popped.command() {
//!         // The arguments are laid out like a C struct.
//!         Command::Launch { arguments, .. } => assert_eq!(arguments.bytes().len(), 16),
//!         other => return Err(other.unsupported()),
//!     }
//! }
//! # Ok::<(), offload_hal::Error>(())
//! ```

// The layers, lowest first. A file uses only those before it.
//
// 1. Plain values: `error`, `sync_point`, `memory`, `extent`, `pitched`, `geometry`, `arguments`,
//    `host_kernel`.
// 2. Help with threads, forks and C strings, for back ends and the runtime alike: `sync`, `thread`,
//    `worker`, `dependant`, `backlog`, `fork`, `c_text`.
// 3. Code and operations: `module`, `properties`, `command`, `command_list`.
// 4. The other traits: `event`, `queue`, `graph`, `device`, `backend`.

mod arguments;
mod backend;
mod backlog;
mod c_text;
mod command;
mod command_list;
mod dependant;
mod device;
mod error;
mod event;
mod extent;
mod fork;
mod geometry;
mod graph;
mod host_kernel;
mod memory;
mod module;
mod pitched;
mod properties;
mod queue;
#[doc(hidden)]
pub mod sync;
mod sync_point;
#[doc(hidden)]
pub mod thread;
mod worker;

pub use arguments::{ArgumentPack, Arguments, Field};
pub use backend::{Backend, Unavailable};
#[doc(hidden)]
pub use backlog::{Backlog, Reservation};
#[doc(hidden)]
pub use c_text::c_text;
pub use command::{Callback, Command, GraphHandle, Peer, Summary};
pub use command_list::{CommandList, PoppedCommand};
pub use dependant::{Dependant, holding_up};
#[doc(hidden)]
pub use dependant::{HoldUp, hold_ups, is_holding_up};
pub use device::{Device, HostRegistration, Limit, VirtualMemory};
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventKind, Progress};
pub use extent::{Extent, Pitch, boxes_overlap};
pub use fork::Process;
pub use geometry::Geometry;
pub use graph::Graph;
pub use host_kernel::{BlockRange, HostKernel};
pub use memory::{DevicePtr, Endpoint, HostPtr, Memory, MemoryKind, Place};
pub use module::{Convention, Image, ImageFormat, KernelHandle, KernelInfo, Module};
pub use pitched::{PitchedCopy, PitchedFill};
pub use properties::{DeviceClass, FloatModes, Properties};
pub use queue::Queue;
#[doc(hidden)]
pub use sync::{lock, try_lock};
pub use sync_point::{QueueId, Seq, SyncPoint};
pub use worker::{as_worker, in_worker, run_user_code};
