//! Readers for the vendors' code images.

mod amd;
mod contents;
mod elf;
mod nvidia;
mod ptx;
mod raw;
mod symbols;

pub use amd::read_amd;
pub use contents::Image;
pub use nvidia::read_nvidia;
pub use ptx::read_ptx;
pub use symbols::{Global, Kernel};
