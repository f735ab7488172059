//! The intermediate form of kernels that are written in Rust, and its translation for each kind of GPU.
//!
//! A [`Kernel`] is what one thread runs. It has five types, no calls and no pointers. Whatever makes a
//! kernel safe, such as a bounds check or a barrier, is already spelled out in it, so an emitter only
//! translates.

mod builder;
mod constants;
#[cfg(feature = "hip")]
pub mod hip;
mod kernel;
mod operation;
#[cfg(feature = "ptx")]
pub mod ptx;
#[cfg(feature = "spirv")]
pub mod spirv;
pub mod stored;

pub use builder::{Arm, Builder};
pub use kernel::{
    Access, Address, Array, ArrayId, Expr, Kernel, Label, Parameter, Place, Space, Statement, Type,
    Value, Variable, Width,
};
pub use operation::{Atomic, Binary, Conversion, Unary};
