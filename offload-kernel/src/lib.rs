//! offload's kernel language. Programs use it through `offload_rt::lang`, whose page describes it.
//!
//! A kernel exists twice. On the CPU it is its own Rust, which the types here run as loops. For a
//! GPU its syntax tree is lowered to [`offload_ir`], and the same types are built-in there.
//!
//! The layers, lowest first:
//!
//! 1. `value`, `fault` and `syntax` describe data, failures and code, and `definition` joins them.
//! 2. `maths` is written in the language. `number` and `operators` give numbers their meaning.
//! 3. `shape`, `view`, `array`, `atomic`, `total`, `item` and `block` are what kernels work with.
//!    `lanes` has the order of their reductions.
//! 4. `interface` says what a launch passes. `cpu` runs it there, and `lower` makes the other code.
//! 5. `generated` gathers what the attributes' output names.

mod array;
mod atomic;
mod block;
mod cpu;
mod definition;
mod fault;
#[doc(hidden)]
pub mod generated;
mod index;
mod interface;
mod item;
mod lanes;
mod lower;
mod maths;
mod number;
mod operators;
mod receivers;
mod shape;
mod syntax;
mod total;
mod value;
mod view;

/// All that kernels name.
pub mod prelude {
    pub use crate::array::{Array, Array2, Array3, ArrayOf};
    pub use crate::atomic::{Atomic, AtomicNumber, InBlock, InBuffer};
    pub use crate::block::Block;
    pub use crate::definition::{BinaryFunction, UnaryFunction};
    pub use crate::item::Item;
    pub use crate::number::{Float, Integer, Number};
    pub use crate::total::{Max, Min, Sum, Total};
    pub use crate::value::Value;
    pub use crate::view::{Chunk, Row, Tile, Tile2, Tile3, View};
    pub use half::{bf16, f16};
    pub use offload_macros::{Value, function, kernel};
}

pub use cpu::{Parameters, run};
pub use definition::Definition;
pub use fault::{Fault, Site};
pub use interface::{Argument, Division, Grid, Interface, Role};
pub use lower::{LowerError, Lowered, Options, lower};
