//! Counting a pool's bytes.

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

/// Changes to the counts. Each thread keeps its own, so that no cache line is shared.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub(super) live: i64,
    pub(super) peak_live: i64,
    pub(super) blocks: i64,
    pub(super) pending: i64,
}

/// A step in a block's life, with its requested size.
#[derive(Clone, Copy)]
pub(super) enum Change {
    Issued(u64),
    Freed(u64),
    Retired(u64),
    Released(u64),
}

impl Tally {
    #[inline(always)]
    pub(super) fn count(&mut self, change: Change) {
        match change {
            Change::Issued(size) => {
                self.live += size as i64;
                self.peak_live = self.peak_live.max(self.live);
                self.blocks += 1;
            }
            Change::Freed(size) => {
                self.live -= size as i64;
                self.blocks -= 1;
            }
            Change::Retired(size) => {
                self.live -= size as i64;
                self.blocks -= 1;
                self.pending += size as i64;
            }
            Change::Released(size) => self.pending -= size as i64,
        }
    }

    /// Moves the changes in `later` to this tally.
    #[inline]
    pub(super) fn absorb(&mut self, later: &mut Tally) {
        let later = std::mem::take(later);
        self.peak_live = self.peak_live.max(self.live + later.peak_live);
        self.live += later.live;
        self.blocks += later.blocks;
        self.pending += later.pending;
    }
}
