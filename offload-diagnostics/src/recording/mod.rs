//! One recorded launch, and its file.
//!
//! The file is little-endian: `OFFLDREC`, the version (4 bytes), the CRC-32 of the body (4), the
//! body's length (8), and the body as `body.rs` writes it. Version 2 adds the calling convention 2,
//! for a function that takes an array. A file without that is written as version 1.

mod body;
mod file;
mod launch;

pub use file::RecordingError;
pub use launch::{Argument, Recording, Region};
