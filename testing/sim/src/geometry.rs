//! The shape of a launch, and the limits on it.

/// What a vendor's device accepts.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    /// Threads of a whole block.
    pub block_threads: u32,
    /// Threads of the whole grid in each dimension.
    pub dimension_threads: u64,
    /// Static and dynamic block memory together.
    pub block_memory: u64,
    /// The same, for a function that has opted into more.
    pub block_memory_opt_in: u64,
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    /// Block memory beyond the kernel's own.
    pub dynamic_memory: u64,
}
