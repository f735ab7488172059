//! A host pool as an allocator for collections.

use crate::host::{host_pool, pointer};
use allocator_api2::alloc::{AllocError, Allocator, Layout};
use offload_mem::{Address, BackingFailures, Pool, PoolOptions, Stats};
use std::ptr::NonNull;
use std::sync::Arc;

/// A [host pool](crate::host_pool) that implements `allocator-api2`'s trait. Clones share the pool.
///
/// ```
/// use allocator_api2::vec::Vec;
/// use offload_backings::HostAllocator;
///
/// let allocator = HostAllocator::default();
/// let mut squares = Vec::new_in(&allocator);
/// squares.extend((0..1000u64).map(|n| n * n));
/// assert_eq!(allocator.stats().live_bytes, 8000);
/// ```
// The pool stays private: safe code could otherwise free a collection's memory, or put it to sleep.
#[derive(Clone, Debug)]
pub struct HostAllocator(Arc<Pool>);

impl HostAllocator {
    /// An allocator on a new pool.
    pub fn new(options: PoolOptions) -> Self {
        Self(Arc::new(host_pool(options)))
    }

    /// See [`Pool::stats`].
    pub fn stats(&self) -> Stats {
        self.0.stats()
    }

    /// See [`Pool::trim`].
    pub fn trim(&self) -> Result<u64, BackingFailures> {
        self.0.trim()
    }
}

impl Default for HostAllocator {
    fn default() -> Self {
        Self::new(PoolOptions::new())
    }
}

// SAFETY: a block is mapped and its holder's alone until it is freed, or the last clone is dropped.
unsafe impl Allocator for HostAllocator {
    #[inline]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        if layout.size() == 0 {
            return Ok(NonNull::slice_from_raw_parts(layout.dangling_ptr(), 0));
        }
        let block = self.0.allocate(layout.size() as u64, layout.align() as u64);
        let start = block.ok().and_then(|block| NonNull::new(pointer(block))).ok_or(AllocError)?;
        Ok(NonNull::slice_from_raw_parts(start, layout.size()))
    }

    #[inline]
    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        // Collections also pass pointers of their own making for zero bytes.
        if layout.size() == 0 {
            return;
        }
        let freed = self.0.try_free(Address(start.addr().get() as u64));
        debug_assert!(freed.is_some(), "{start:?} is not a block of this allocator");
    }
}
