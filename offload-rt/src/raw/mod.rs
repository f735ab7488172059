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

mod backing;
mod built_in;
mod capture;
mod children;
mod claims;
mod context;
mod device;
mod environment;
mod event;
mod gate;
mod graph;
mod holdings;
mod imports;
mod kernel;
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
mod transfer;

pub use context::{BackendReport, Context};
pub use device::{Allocation, Device};
pub use environment::{Environment, Overflow, Provisions};
pub use event::{Completion, Event};
pub use kernel::{Coverage, Kernel};
pub use mailbox::{Mailbox, MailboxBuilder};
pub use module::Module;
pub use offload_hal::{
    ArgumentPack, Arguments, Convention, DevicePtr, Extent, HostPtr, Memory, Pitch,
};
pub use offload_mem::{Address, AllocError, FreeError, Holder};
pub use options::{Growth, Options};
pub use ordered_copy::Side;
pub use program::{Program, Variant};
pub use queue::Queue;

pub(crate) use environment::EnvironmentLayout;
pub(crate) use graph::CompiledGraph;
pub(crate) use module::KeepLoaded;
pub(crate) use pitched::check_apart;
pub(crate) use platform::Lease;
