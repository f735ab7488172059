//! Translates a kernel into PTX, which NVIDIA's driver compiles for the device.
//!
//! `control`, `checks`, `arithmetic` and `memory` have a `selector` pick each `instruction`, over as many
//! registers as it likes. Then `vectors` joins neighbouring accesses, `registers` removes dead code
//! and copies, `flow` shortens the branches, and `text` prints the result.

mod arithmetic;
mod checks;
mod control;
mod emit;
mod flow;
mod instruction;
mod memory;
mod registers;
mod selector;
mod text;
mod vectors;

pub use emit::emit;
