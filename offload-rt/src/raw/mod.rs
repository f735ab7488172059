//! The runtime with bare pointers. Validation, pooling and lifetimes are all here; the safe API and
//! the C libraries add only their own types.
//!
//! ```
//! use offload_rt::{ErrorKind, MemoryKind, raw};
//!
//! let context = raw::Context::new();
//! let device = context.device("host")?;
//! let pointer = device.allocate(MemoryKind::Shared, 1000, 8)?;
//!
//! let found = context.lookup(pointer.offset(999))?;
//! assert_eq!((found.base, found.size, found.kind), (pointer, 1000, MemoryKind::Shared));
//!
//! // SAFETY: no buffer of the safe API owns the pointer.
//! unsafe {
//!     context.free(pointer)?;
//!     assert_eq!(context.free(pointer).unwrap_err().kind(), ErrorKind::InvalidPointer);
//! }
//! # Ok::<(), offload_rt::Error>(())
//! ```

// The layers, lowest first. A file uses only those before it.
//
// 1. Tables and settings: `shutdown_guard`, `children`, `claims`, `driver_allocations`, `imports`,
//    `selector`, `built_in`, `options`.
// 2. A device's pools: `backing`, `memory`, and `mailbox/server`, which allocates for kernels.
// 3. What a back end owns, and its teardown: `device_state`, `pins`, `platform`.
// 4. Handles: `device`, `lease`, `event`, `module`, `program`, `loading`, `kernel`, `queue`.
// 5. Operations: `staging`, `streaming`, `transfer`, `ordered_copy`, `pitched`, `capture`, `launch`, `mailbox`,
//    `environment`, `fault_report`, `graph`.
// 6. `context`, which holds one platform for each back end.

mod backing;
mod built_in;
mod capture;
mod children;
mod claims;
mod context;
mod device;
mod device_state;
mod driver_allocations;
mod environment;
mod event;
#[cfg_attr(not(feature = "kernels"), expect(dead_code))]
mod fault_report;
mod graph;
mod imports;
mod kernel;
mod launch;
mod lease;
mod loading;
mod mailbox;
mod memory;
mod module;
mod options;
mod ordered_copy;
mod pins;
mod pitched;
mod platform;
mod program;
mod queue;
mod selector;
mod shutdown_guard;
mod staging;
mod streaming;
mod transfer;

pub use context::{BackendReport, Context};
pub use device::Device;
pub use device::allocation::Allocation;
pub use environment::{Environment, Overflow, Provisions};
pub use event::{Completion, Event};
pub use kernel::{Coverage, Kernel};
pub use mailbox::{KernelHeap, Launches, Mailbox, MailboxBuilder, Service};
pub use module::Module;
pub use offload_hal::{
    ArgumentPack, Arguments, Convention, DevicePtr, Extent, HostPtr, Limit, Memory, Pitch,
};
#[doc(hidden)]
pub use offload_mem::biased::{BiasedGuard, BiasedMutex};
pub use offload_mem::{Address, AllocError, FreeError, Holder};
pub use options::{Growth, Options};
pub use ordered_copy::Side;
pub use program::{Program, Variant};
pub use queue::Queue;

pub(crate) use environment::EnvironmentLayout;
pub(crate) use fault_report::FaultReport;
#[cfg(feature = "kernels")]
pub(crate) use fault_report::register_faults;
pub(crate) use graph::CompiledGraph;
pub(crate) use lease::Lease;
pub(crate) use module::KeepLoaded;
pub(crate) use pitched::check_apart;
