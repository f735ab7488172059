//! Typed kernels: a signature is declared once, and every launch is checked against it.

mod arguments;
#[cfg(feature = "kernels")]
mod generated;
mod length;
mod parameters;
mod per_item;
mod signature;
mod typed;

pub use arguments::{Argument, Arguments};
pub use length::Len;
pub use parameters::{Parameter, Parameters, Reads, Scalar, Writes};
pub use signature::{ItemCount, Launch, Signature};
pub use typed::{Kernel, Module};

pub(crate) use arguments::Bound;
#[cfg(feature = "kernels")]
pub(crate) use generated::{Generated, Surroundings};
pub(crate) use parameters::for_tuples;
pub(crate) use signature::UntypedSignature;
pub(crate) use typed::Declaration;
