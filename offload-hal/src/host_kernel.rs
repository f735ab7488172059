//! Kernels that run on the CPU, a range of blocks to a call.

use crate::{Geometry, Result};
use std::{fmt, ops::Range, sync::Arc};

/// The blocks that one call of a CPU kernel runs. The calls of one launch cover the grid once.
///
/// C kernels see this layout as `offload_block_range`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BlockRange {
    first: u64,
    end: u64,
    grid: [u32; 3],
    block: [u32; 3],
    block_memory: *mut u8,
    block_memory_bytes: u64,
}

impl BlockRange {
    /// The part `blocks` of a launch, with `block_memory` as the call's scratch space.
    #[inline]
    pub fn new(geometry: &Geometry, blocks: Range<u64>, block_memory: *mut u8) -> Self {
        Self {
            first: blocks.start,
            end: blocks.end,
            grid: geometry.grid,
            block: geometry.block,
            block_memory,
            block_memory_bytes: geometry.block_memory.into(),
        }
    }

    /// The shape of the whole launch.
    #[inline]
    pub fn geometry(&self) -> Geometry {
        Geometry::new(self.grid, self.block).with_block_memory(self.block_memory_bytes as u32)
    }

    /// This call's blocks, numbered with x varying fastest.
    #[inline]
    pub fn blocks(&self) -> Range<u64> {
        self.first..self.end
    }

    /// The x, y and z of a block from [`blocks`](Self::blocks).
    #[inline]
    pub fn position(&self, block: u64) -> [u32; 3] {
        let [width, height, _] = self.grid.map(u64::from);
        [block % width, block / width % height, block / (width * height)].map(|at| at as u32)
    }

    /// This call's contiguous share of `count` items, whatever the geometry.
    #[inline]
    pub fn items(&self, count: usize) -> Range<usize> {
        let blocks = self.geometry().blocks();
        let boundary = |block: u64| match block {
            0 => 0,
            _ if block >= blocks => count,
            _ => (u128::from(block) * count as u128 / u128::from(blocks)) as usize,
        };
        boundary(self.first)..boundary(self.end)
    }

    /// The dynamic block memory: 64-byte aligned, this call's alone, with unspecified contents.
    #[inline]
    pub fn block_memory(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.block_memory, self.block_memory_bytes as usize)
    }
}

type Body = dyn Fn(&BlockRange, &[u8]) -> Result<()> + Send + Sync;

/// A Rust function as a CPU kernel.
#[derive(Clone)]
pub struct HostKernel {
    name: String,
    parameter_sizes: Vec<usize>,
    body: Arc<Body>,
    is_self_contained: bool,
}

impl HostKernel {
    /// A kernel with parameters of the given sizes. `body` gets its blocks, and the arguments laid
    /// out like a C struct at a 64-byte boundary.
    pub fn new(
        name: impl Into<String>,
        parameter_sizes: &[usize],
        body: impl Fn(&BlockRange, &[u8]) + Send + Sync + 'static,
    ) -> Self {
        let infallible = move |range: &BlockRange, arguments: &[u8]| {
            body(range, arguments);
            Ok(())
        };
        Self { is_self_contained: false, ..Self::self_contained(name, parameter_sizes, infallible) }
    }

    /// Like [`new`](Self::new), for code that only computes: it uses no thread pool, executor or
    /// thread-local state. So any thread may run it, as for a compiled kernel. Its error is a fault.
    pub fn self_contained(
        name: impl Into<String>,
        parameter_sizes: &[usize],
        body: impl Fn(&BlockRange, &[u8]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (name, parameter_sizes) = (name.into(), parameter_sizes.into());
        Self { name, parameter_sizes, body: Arc::new(body), is_self_contained: true }
    }

    /// Whether it was made by [`self_contained`](Self::self_contained).
    #[inline]
    pub fn is_self_contained(&self) -> bool {
        self.is_self_contained
    }

    /// The name that finds this kernel in its module.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size of each parameter.
    pub fn parameter_sizes(&self) -> &[usize] {
        &self.parameter_sizes
    }

    /// Runs some blocks.
    ///
    /// # Safety
    /// `range` and `arguments` belong to a launch that meets the kernel's own conditions.
    #[inline]
    pub unsafe fn call(&self, range: &BlockRange, arguments: &[u8]) -> Result<()> {
        (self.body)(range, arguments)
    }
}

impl fmt::Debug for HostKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HostKernel").field(&self.name).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_cover_every_item_once() {
        let geometry = Geometry::new([7, 3, 2], [4, 1, 1]);
        for count in [0, 1, 41, 42, 43, 100_003, usize::MAX] {
            let mut next = 0;
            for blocks in [0..1, 1..20, 20..41, 41..42] {
                let share = BlockRange::new(&geometry, blocks, std::ptr::null_mut()).items(count);
                assert_eq!(share.start, next);
                next = share.end;
            }
            assert_eq!(next, count);
        }
    }
}
