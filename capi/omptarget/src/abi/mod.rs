//! What clang and flang pass to this library, and what their device runtimes expect of it.
//!
//! [`layouts`] has what LLVM 21, 22 and 23 share. [`versions`] has all that differs, so no other
//! module asks which compiler it serves.

mod layouts;
mod versions;

pub(crate) use layouts::{Descriptor, Entry, KernelArguments, Lists, MapType, Mapper};
pub(crate) use versions::{
    BlockMemoryFallback, CallingConvention, KernelEnvironment, LaunchEnvironment, PortAddresses,
    RpcClient, SectionEnd, SectionRecord, container_payload, heap_descriptor, refuse_version,
};
