//! A loaded image, and its functions.

use crate::image::Kernel;
use crate::lease::Lease;
use crate::{Code, Geometry, Handle, Limits, Result, require};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A kernel's description and code.
#[derive(Debug)]
pub struct Program {
    /// What the image says.
    pub kernel: Kernel,
    pub(crate) code: Arc<dyn Code>,
}

/// A kernel in a loaded module.
#[derive(Debug)]
pub struct Function {
    /// Whose module it is in.
    pub device: usize,
    /// What it is.
    pub program: Arc<Program>,
    /// The dynamic block memory that the client has opted into, in place of the default.
    pub dynamic_memory_limit: Option<u64>,
    pub(crate) module: Handle,
}

#[derive(Debug)]
pub(crate) struct Module {
    pub(crate) device: usize,
    /// Each queued launch holds a clone.
    pub(crate) in_use: Lease,
    pub(crate) functions: BTreeMap<String, Handle>,
    pub(crate) globals: BTreeMap<String, u64>,
}

fn volume(shape: [u32; 3]) -> u64 {
    shape.map(u64::from).iter().product()
}

impl Function {
    /// The most threads in one of its blocks.
    pub fn most_threads(&self, limits: &Limits) -> u32 {
        self.program.kernel.most_threads.unwrap_or(u32::MAX).min(limits.block_threads)
    }

    /// The most dynamic block memory that a launch may ask for now.
    pub fn most_dynamic_memory(&self, limits: &Limits) -> u64 {
        let default = limits.block_memory.saturating_sub(self.program.kernel.block_memory);
        self.dynamic_memory_limit.unwrap_or(default)
    }

    pub(crate) fn check(
        &self,
        Geometry { grid, block, dynamic_memory }: Geometry,
        limits: &Limits,
    ) -> Result {
        for axis in 0..3 {
            require((1..=limits.grid[axis]).contains(&grid[axis]), "the grid is out of range")?;
            require((1..=limits.block[axis]).contains(&block[axis]), "the block is out of range")?;
            let threads = u64::from(grid[axis]) * u64::from(block[axis]);
            require(threads <= limits.dimension_threads, "grid times block is too large")?;
        }
        require(volume(block) <= self.most_threads(limits).into(), "too many threads in a block")?;
        require(dynamic_memory <= self.most_dynamic_memory(limits), "too much dynamic memory")
    }
}
