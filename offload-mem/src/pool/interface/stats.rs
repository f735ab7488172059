//! A pool's statistics.

/// A pool's counts. They are exact while no other thread is using the pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Requested bytes of the blocks that are allocated.
    pub live_bytes: u64,
    /// How many blocks are allocated.
    pub live_blocks: u64,
    /// Requested bytes of [deferred frees](crate::Pool::free_after) and [retired](crate::Pool::retire)
    /// blocks, less those that new blocks have taken over.
    pub pending_bytes: u64,
    /// Reserved bytes that are neither live nor pending.
    pub cached_bytes: u64,
    /// The part of `cached_bytes` that is in threads' own caches.
    pub thread_cached_bytes: u64,
    /// Bytes held from the backing.
    pub reserved_bytes: u64,
    /// The most that `live_bytes` has been. With several threads it may be off by what their
    /// caches hold.
    pub peak_live_bytes: u64,
    /// The most that `reserved_bytes` has been.
    pub peak_reserved_bytes: u64,
    /// The largest free run of reserved bytes, outside caches and slabs of small blocks.
    pub largest_free_block: u64,
    /// Chunks and extents obtained or given back.
    pub backing_calls: u64,
}
