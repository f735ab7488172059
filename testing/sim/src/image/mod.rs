//! Readers for the vendors' code images.

mod amd;
mod elf;
mod nvidia;
mod ptx;
mod raw;

pub use amd::read_amd;
pub use nvidia::read_nvidia;
pub use ptx::read_ptx;

use crate::Code;
use std::ops::Range;
use std::sync::Arc;

/// What a module holds.
#[derive(Debug, Default)]
pub struct Image {
    /// Its entry points.
    pub kernels: Vec<Kernel>,
    /// Its variables.
    pub globals: Vec<Global>,
    /// What executes it. Machine code has none.
    pub code: Option<Arc<dyn Code>>,
}

/// An entry point.
#[derive(Debug, Default)]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// Where each explicit argument lies among the arguments.
    pub parameters: Vec<Range<usize>>,
    /// Its static block memory, in bytes.
    pub block_memory: u64,
    /// Its own bound on the threads in a block.
    pub most_threads: Option<u32>,
}

impl Kernel {
    /// Where the last argument ends.
    pub fn argument_bytes(&self) -> usize {
        self.parameters.iter().map(|parameter| parameter.end).max().unwrap_or(0)
    }
}

/// A variable in device memory.
#[derive(Debug)]
pub struct Global {
    /// Its symbol.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    /// Its first bytes. The rest are zero.
    pub initial: Vec<u8>,
}
