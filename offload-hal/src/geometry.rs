//! The shape of a launch.

/// A grid of blocks of threads, and the memory that each block's threads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Geometry {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of one block along x, y and z.
    pub block: [u32; 3],
    /// Bytes of dynamic block memory.
    pub block_memory: u32,
}

impl Geometry {
    /// A three-dimensional launch.
    pub const fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, block_memory: 0 }
    }

    /// A one-dimensional launch.
    pub const fn linear(blocks: u32, threads_per_block: u32) -> Self {
        Self::new([blocks, 1, 1], [threads_per_block, 1, 1])
    }

    /// The same shape with `bytes` of dynamic block memory.
    #[must_use]
    pub const fn with_block_memory(mut self, bytes: u32) -> Self {
        self.block_memory = bytes;
        self
    }

    /// Blocks in the grid, saturating.
    #[inline]
    pub fn blocks(&self) -> u64 {
        volume(self.grid)
    }

    /// Threads in one block, saturating.
    #[inline]
    pub fn block_threads(&self) -> u64 {
        volume(self.block)
    }

    /// Threads in the grid, saturating.
    #[inline]
    pub fn threads(&self) -> u64 {
        self.blocks().saturating_mul(self.block_threads())
    }
}

#[inline]
fn volume([x, y, z]: [u32; 3]) -> u64 {
    (u64::from(x) * u64::from(y)).saturating_mul(z.into())
}
