//! What a zone remembers of its workload, and the two cases in which it replaces idle memory that
//! would serve a request, because memory of another shape will serve the following ones better.

use super::central::Central;
use super::idle::Idle;
use super::size_class::{Shape, Span};
use super::zone::{Zone, ZoneId};
use crate::arena::SLAB_BYTES;

/// How often a zone may do each of these, so that every workload ends up making no calls.
const MAX_REBUILDS: u8 = 8;
/// Without a budget, a larger pool is too costly to start afresh on the chance of equal blocks.
const FRESH_START_BYTES: u64 = 4 * SLAB_BYTES;

#[derive(Default)]
pub(super) struct Layout {
    /// The most that the zone has used and held since memory was last given back on request.
    pub(super) peak_used: u64,
    pub(super) peak_held: u64,
    /// The size of every span since the zone was last empty, or 0 if they have differed.
    only_size: u64,
    /// Chunks have proved to be of the wrong sizes since the last merge.
    pub(super) is_fragmented: bool,
    /// What the zone held after the last merge.
    merged_bytes: u64,
    /// After a merge, the next chunk brings the zone to this many bytes.
    pub(super) refill_to: u64,
    merges: u8,
    fresh_starts: u8,
    drains: u8,
}

impl Layout {
    #[inline]
    pub(super) fn note_span(&mut self, used: u64, bytes: u64) {
        self.peak_used = self.peak_used.max(used + bytes);
        self.only_size = if used == 0 || self.only_size == bytes { bytes } else { 0 };
    }

    /// The budget or the backing has refused a request, so a large chunk is unlikely to be had.
    pub(super) fn stop_merging(&mut self) {
        (self.merges, self.refill_to) = (MAX_REBUILDS, 0);
    }
}

impl Zone {
    /// Whether `span` and all spans in use have one size. Memory is then obtained in multiples of
    /// that size, so that equal blocks fill a budget or a device to the last byte.
    pub(super) fn holds_only(&self, span: Span) -> bool {
        self.used == 0 || self.layout.only_size == span.bytes
    }

    /// Forgets the workload that the zone's memory was obtained for.
    pub(super) fn forget_peaks(&mut self) {
        let Layout { only_size, fresh_starts, drains, .. } = self.layout;
        let (peak_used, peak_held) = (self.used, self.held);
        self.layout =
            Layout { peak_used, peak_held, only_size, fresh_starts, drains, ..Layout::default() };
    }
}

impl Central {
    /// Whether the asking thread should empty its cache first. In a pool with no live block, cached
    /// blocks of another size would leave gaps among the equal blocks that may follow.
    #[inline]
    pub(super) fn asks_for_cache(&mut self, shape: Shape) -> bool {
        if self.tally.blocks != 0 {
            return false;
        }
        let zone = &mut self.zones[ZoneId::of(shape.span())];
        let asks = !zone.holds_only(shape.span()) && zone.layout.drains < MAX_REBUILDS;
        zone.layout.drains += u8::from(asks);
        asks
    }

    /// Whether a request should go to [`rebuild`](Self::rebuild) before it takes a span.
    #[inline]
    pub(super) fn wants_rebuild(&self, shape: Shape) -> bool {
        let zone = &self.zones[ZoneId::of(shape.span())];
        self.tally.blocks == 0 && self.wants_fresh_start(zone, shape)
            || zone.layout.is_fragmented && self.wants_merge(zone, shape.span())
    }

    /// An empty pool may be about to be filled with blocks of this size. Part of a chunk or range
    /// that the size does not divide would then be lost to them.
    fn wants_fresh_start(&self, zone: &Zone, shape: Shape) -> bool {
        let (bytes, capacity) = (shape.span().bytes, zone.arena.capacity());
        let unit = if shape.class().is_some() { SLAB_BYTES } else { bytes };
        zone.layout.fresh_starts < MAX_REBUILDS
            && (zone.held <= FRESH_START_BYTES || self.options.budget.is_some())
            && zone.layout.only_size != bytes
            && !capacity.is_multiple_of(unit)
            && (zone.space.is_none() || common_multiple(unit) <= capacity)
            && !self.options.chunk_for_each_block
            && self.pending.is_empty()
    }

    /// Chunks that were sized for one pass of a workload fit the next one badly. One chunk in their
    /// place fits any order of requests as well as virtual memory does.
    fn wants_merge(&self, zone: &Zone, span: Span) -> bool {
        zone.layout.merges < MAX_REBUILDS
            && zone.idle_chunk_bytes >= span.bytes.max(zone.held / 2)
            && zone.idle_chunk_bytes > zone.arena.largest_free()
            && self.options.release_threshold.is_none()
            && !self.options.chunk_for_each_block
            && !self.pending.has_loose()
    }

    /// Takes the idle memory that should be replaced. Afterwards the request wants no rebuild.
    pub(super) fn rebuild(&mut self, shape: Shape) -> Vec<Idle> {
        let (span, id) = (shape.span(), ZoneId::of(shape.span()));
        if self.tally.blocks == 0 && self.wants_fresh_start(&self.zones[id], shape) {
            let zone = &mut self.zones[id];
            zone.layout.fresh_starts += 1;
            // Blocks that are retired or in the reserve keep their memory, and must not cause a loop.
            zone.layout.only_size = span.bytes;
        } else {
            let layout = &mut self.zones[id].layout;
            // A merged chunk that proved too small is followed by a larger one.
            layout.refill_to = layout.peak_held.max(layout.merged_bytes + layout.merged_bytes / 32);
            layout.merged_bytes = layout.refill_to;
            layout.merges += 1;
        }
        self.zones[id].layout.is_fragmented = false;
        self.take_idle_from(&[id], u64::MAX, [None; 2])
    }
}

/// The least multiple of `bytes` that is a whole number of slabs.
pub(super) fn common_multiple(bytes: u64) -> u64 {
    bytes << SLAB_BYTES.trailing_zeros().saturating_sub(bytes.trailing_zeros())
}
