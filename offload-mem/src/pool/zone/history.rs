//! What a zone remembers of its workload, which the policy for growth and rebuilds reads.

/// How often a zone may start afresh, and how often it may merge, so that every workload ends up making no calls.
pub(crate) const MAX_REBUILDS: usize = 8;

#[derive(Default)]
pub(crate) struct History {
    /// The most that the zone has used and held since memory was last given back on request.
    pub(crate) peak_used: u64,
    pub(crate) peak_held: u64,
    /// The size of every span since the zone was last empty, or 0 if they have differed.
    pub(super) only_size: u64,
    /// The sizes that have been asked of an empty pool. Only a new one may start afresh.
    pub(crate) first_sizes: Vec<u64>,
    /// The next request rebuilds the zone before it takes a span.
    pub(crate) starts_afresh: bool,
    /// Chunks have proved to be of the wrong sizes since the last merge.
    pub(crate) is_fragmented: bool,
    /// What the zone held after the last merge.
    pub(crate) merged_bytes: u64,
    pub(crate) merges: usize,
    /// After a rebuild, the next growth brings the zone to this many bytes.
    pub(crate) refill_to: u64,
}

impl History {
    #[inline]
    pub(super) fn note_span(&mut self, used: u64, bytes: u64) {
        self.peak_used = self.peak_used.max(used + bytes);
        self.only_size = if used == 0 || self.only_size == bytes { bytes } else { 0 };
    }

    pub(crate) fn has_merged(&self) -> bool {
        self.merged_bytes > 0
    }

    /// The budget or the backing has refused a request, so a large chunk is unlikely to be had.
    pub(crate) fn stop_merging(&mut self) {
        (self.merges, self.refill_to) = (MAX_REBUILDS, 0);
    }
}
