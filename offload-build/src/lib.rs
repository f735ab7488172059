//! Compiles one C source into kernels for every back end.

mod bundle;
mod compiler;
mod error;
mod target;

pub use compiler::Compiler;
pub use error::Error;
pub use target::Target;
