//! The CPU as a device: asynchronous queues, kernels spread over all cores, and virtual memory.
//!
//! Programs use it through `offload-rt`, where it is always present. Make a [`HostBackend`] yourself
//! to choose its settings:
//!
//! ```
//! use offload_hal::Backend;
//! use offload_host::HostBackend;
//!
//! let backend = HostBackend::new().with_devices(4).with_threads(2);
//! let devices = backend.discover()?;
//! assert_eq!((devices.len(), devices[0].compute_units), (4, 2));
//! # Ok::<(), offload_hal::Unavailable>(())
//! ```

// The layers, lowest first. A file uses only those before it.
//
// 1. The machine: `memory`, `stack`, `team` (the threads that share one piece of work).
// 2. Code: `elf`, `level`, `image_file`, `library`, `plain_call`, `kernel`, `module`.
// 3. Running one command: `transfer`, `execute`.
// 4. Running a queue's commands in order: `batch`, `runner`.
// 5. The HAL's objects: `event`, `queue`, `device`, `backend`.

mod backend;
mod batch;
mod device;
mod elf;
mod event;
mod execute;
mod image_file;
mod kernel;
mod level;
mod library;
mod memory;
mod module;
mod plain_call;
mod queue;
mod runner;
mod stack;
mod team;
mod transfer;

pub use backend::HostBackend;
#[doc(hidden)]
pub use memory::Ram;
#[doc(hidden)]
pub use stack::own_stack;
