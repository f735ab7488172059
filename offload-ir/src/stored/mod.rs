//! A kernel as a recording from the CPU holds it, and the interpreter that replays it.
//!
//! There a kernel is part of its program's own machine code, which no other process can load. So a
//! recording holds its intermediate form. That gives the same results, many times more slowly.
//!
//! Version 1 is `OFFLDKRN` and then little-endian numbers: the version, and the fields of [`Stored`].
//! A list starts with its length, and an enum with the number that `encoding.rs` gives its variant.

mod encoding;
mod image;
mod interpreter;

pub use image::{Stored, StoredError};
