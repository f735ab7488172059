//! The translation to SPIR-V, in Vulkan's dialect and in OpenCL's, which Level Zero takes.
//!
//! A kernel is first laid out as steps whose only jump is `break`, since Vulkan has none that leaves
//! several constructs. The steps are then written straight out as words. Variables stay variables,
//! because every driver turns them into registers.
//!
//! A module declares only the capabilities that it uses, so a back end can tell from them whether
//! its device has the kernel's types.

mod arithmetic;
mod control;
mod dialect;
mod emitter;
mod entry;
mod memory;
mod module;
mod patterns;
mod structure;

pub use dialect::{Dialect, FloatControls, FloatModes};
pub use entry::emit;
pub use module::disassemble;
