//! A whole back end, for a driver that is shaped like CUDA's. A vendor supplies the [`Calls`] that
//! have the same signature everywhere, and implements [`Vendor`] for the rest.

mod backend;
mod calls;
mod device;
mod elf;
mod gpu;
mod memory;
mod module;
mod native;
mod numbers;
mod stream;
mod vendor;

pub use backend::DriverBackend;
pub use calls::{Call, Calls, Code, Function, Handle, VirtualCalls};
pub use elf::whole_elf;
pub use native::{NativeDevice, with_stream};
pub use vendor::{Declarations, Description, Entry, Interface, Passing, Vendor};
