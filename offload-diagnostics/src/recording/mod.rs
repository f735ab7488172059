//! One recorded launch, and its file.
//!
//! Version 1 is little-endian: `OFFLDREC`, the version (4 bytes), the CRC-32 of the body (4), the
//! body's length (8), and the body as `body.rs` writes it.

mod body;
mod file;
mod launch;

pub use file::RecordingError;
pub use launch::{Argument, Recording, Region};
