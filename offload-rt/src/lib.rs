//! One safe API over accelerators and the CPU.
//!
//! A [`Device`] makes [`Queue`]s, which allocate [`Buffer`]s, launch [`Kernel`]s and replay
//! [`Graph`]s. Buffers remember which queues use them, so queues order themselves, and a buffer can
//! be dropped while work on it is in flight. [`raw`] has the same runtime with bare pointers, and
//! `lang` the language that kernels are written in.
//!
//! ```
//! use offload_rt::{Device, lang::kernel};
//!
//! #[kernel]
//! fn saxpy(a: f32, x: &f32, y: &mut f32) {
//!     *y += a * *x;
//! }
//!
//! let device = Device::best()?;
//! let saxpy = saxpy(&device)?;
//! let queue = device.queue()?;
//! let x = queue.upload(&[1.0, 2.0, 3.0])?;
//! let mut y = queue.upload(&[10.0, 20.0, 30.0])?;
//! queue.launch(&saxpy, x.len(), (2.0, &x, &mut y))?;
//! drop(x); // freed once the launch is over
//! assert_eq!(queue.download(&y)?.wait()?, [12.0, 24.0, 36.0]);
//! # Ok::<(), offload_rt::Error>(())
//! ```

// The layers, lowest first. A file uses only those before it.
//
// 1. `settings` and `diagnostics`.
// 2. `raw`: the whole runtime, on bare pointers. Its `mod.rs` lists its own layers.
// 3. Memory that remembers its users: `storage`, `slice`, `buffer`.
// 4. Typed handles: `kernel`, `device`, `context`, `queue`. (`kernel/per_item` needs a device.)
// 5. Operations on buffers: `transfer`, `pitched`, `download`, `scope`, `launch`.
// 6. `graph`, which records such operations and replays them.
// 7. `lang`, which loads kernels that are written in Rust.

mod buffer;
mod context;
mod device;
mod diagnostics;
mod download;
mod graph;
mod kernel;
#[cfg(feature = "kernels")]
pub mod lang;
mod launch;
mod pitched;
mod queue;
pub mod raw;
mod scope;
mod settings;
mod slice;
mod storage;
mod transfer;

pub use buffer::{Buffer, HostVisible, Kind, OnDevice, Pinned, PinnedBuffer, Shared, SharedBuffer};
pub use context::Context;
pub use device::Device;
#[doc(hidden)]
pub use diagnostics::say;
pub use diagnostics::{Diagnostics, DiagnosticsBuilder};
pub use download::Download;
pub use graph::{
    Graph, GraphArgument, GraphArguments, GraphBuffer, GraphBuilder, GraphScalar, Loan,
};
pub use kernel::{
    Argument, Arguments, ItemCount, Kernel, Launch, Len, Module, Parameter, Parameters, Reads,
    Scalar, Signature, Writes,
};
pub use pitched::Pitch;
pub use queue::Queue;
pub use raw::{
    BackendReport, Coverage, Environment, Event, Growth, Mailbox, MailboxBuilder, Options,
    Overflow, Program, Variant,
};
pub use scope::Scope;
#[doc(hidden)]
pub use settings::{local_rank, parse_switch};
pub use slice::{Slice, SliceMut};
pub use storage::BufferUse;

pub use bytemuck::Pod;
pub use offload_hal as hal;
pub use offload_hal::{
    BlockRange, DeviceClass, Error, ErrorKind, FloatModes, Geometry, HostKernel, Image,
    ImageFormat, MemoryKind, Progress, Properties, Result, Unavailable,
};
pub use offload_host::HostBackend;
#[doc(hidden)]
pub use offload_host::own_stack;
pub use offload_mem::{OutOfMemory, Stats};
pub use offload_queue::Timestamp;

#[cfg(feature = "amdgpu")]
pub use offload_amdgpu as amdgpu;
#[cfg(feature = "cuda")]
pub use offload_cuda as cuda;
#[cfg(feature = "l0")]
pub use offload_l0 as l0;
#[cfg(feature = "vulkan")]
pub use offload_vulkan as vulkan;
