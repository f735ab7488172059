//! What a zone remembers of its workload, and the two cases in which it replaces idle memory that
//! would serve a request, because memory of another shape will serve the following ones better.
//!
//! - A *fresh start*. An empty pool may be about to be filled with blocks of one size, and must
//!   then lose no byte at the end of a chunk or range.
//! - A *merge*. Chunks that were sized for one pass of a workload fit the next one badly. One chunk
//!   in their place fits any order of requests as well as virtual memory does.

use super::central::Central;
use super::idle::Idle;
use super::size_class::{Shape, Span};
use super::zone::{Zone, ZoneId};
use crate::arena::SLAB_BYTES;

/// How often a zone may do each, so that every workload ends up making no calls.
const MAX_REBUILDS: usize = 8;
/// Without a budget, a larger zone is too costly to start afresh on the chance of equal blocks.
const FRESH_START_BYTES: u64 = 4 * SLAB_BYTES;

#[derive(Default)]
pub(super) struct Layout {
    /// The most that the zone has used and held since memory was last given back on request.
    pub(super) peak_used: u64,
    pub(super) peak_held: u64,
    /// The size of every span since the zone was last empty, or 0 if they have differed.
    only_size: u64,
    /// The sizes that have been asked of an empty pool. Only a new one may start afresh.
    first_sizes: Vec<u64>,
    /// The next request rebuilds the zone before it takes a span.
    starts_afresh: bool,
    /// Chunks have proved to be of the wrong sizes since the last merge.
    pub(super) is_fragmented: bool,
    /// What the zone held after the last merge.
    merged_bytes: u64,
    merges: usize,
    /// After a rebuild, the next growth brings the zone to this many bytes.
    refill_to: u64,
}

impl Layout {
    #[inline]
    pub(super) fn note_span(&mut self, used: u64, bytes: u64) {
        self.peak_used = self.peak_used.max(used + bytes);
        self.only_size = if used == 0 || self.only_size == bytes { bytes } else { 0 };
    }

    pub(super) fn has_merged(&self) -> bool {
        self.merged_bytes > 0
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

    /// The bytes that a rebuild has left to be obtained.
    pub(super) fn take_refill(&mut self) -> u64 {
        std::mem::take(&mut self.layout.refill_to).saturating_sub(self.held)
    }

    /// Forgets the workload that the zone's memory was obtained for.
    pub(super) fn forget_peaks(&mut self) {
        let Layout { only_size, first_sizes, .. } = std::mem::take(&mut self.layout);
        let (peak_used, peak_held) = (self.used, self.held);
        self.layout = Layout { peak_used, peak_held, only_size, first_sizes, ..Layout::default() };
    }
}

impl Central {
    /// Notes a request to a pool with no live block. If it returns true, the caller empties its
    /// cache, whose blocks would leave gaps among equal ones.
    #[cold]
    pub(super) fn note_first_request(&mut self, shape: Shape) -> bool {
        let Span { bytes, .. } = shape.span();
        let zone = &mut self.zones[ZoneId::of(shape.span())];
        let known = &mut zone.layout.first_sizes;
        if known.len() == MAX_REBUILDS || known.contains(&bytes) {
            return false;
        }
        known.push(bytes);
        let unit = if shape.class().is_some() { SLAB_BYTES } else { bytes };
        let capacity = zone.arena.capacity();
        zone.layout.starts_afresh = !capacity.is_multiple_of(unit)
            && (zone.held <= FRESH_START_BYTES || self.options.budget.is_some())
            && (zone.space.is_none() || range_unit(unit, capacity, self.options.budget).is_some())
            && !self.options.chunk_for_each_block
            && self.pending.is_empty();
        true
    }

    /// Whether a request should go to [`rebuild`](Self::rebuild) before it takes a span.
    #[inline]
    pub(super) fn wants_rebuild(&self, span: Span) -> bool {
        let zone = &self.zones[ZoneId::of(span)];
        zone.layout.starts_afresh || zone.layout.is_fragmented && self.wants_merge(zone, span)
    }

    fn wants_merge(&self, zone: &Zone, span: Span) -> bool {
        zone.layout.merges < MAX_REBUILDS
            && zone.idle_chunk_bytes >= span.bytes.max(zone.held / 2)
            && self.options.release_threshold.is_none()
            && !self.options.chunk_for_each_block
            && !self.pending.has_loose()
            && zone.idle_chunk_bytes > zone.arena.largest_free()
    }

    /// Takes the idle memory that should be replaced. Afterwards the request wants no rebuild.
    pub(super) fn rebuild(&mut self, id: ZoneId) -> Vec<Idle> {
        let Zone { layout, held, .. } = &mut self.zones[id];
        if std::mem::take(&mut layout.starts_afresh) {
            // A loop over a few sizes then finds all that it needs in its second round.
            layout.refill_to = *held;
        } else {
            // A merged chunk that proved too small is followed by a larger one.
            layout.refill_to = layout.peak_held.max(layout.merged_bytes + layout.merged_bytes / 32);
            layout.merged_bytes = layout.refill_to;
            layout.merges += 1;
        }
        layout.is_fragmented = false;
        self.take_idle_from(&[id], u64::MAX, [None; 2])
    }
}

/// The least multiple of `block_bytes` that is a whole number of slabs. A range that is a multiple
/// of it wastes nothing on equal blocks. `None` if that would take far more addresses than
/// `range_bytes`, unless such blocks fill the budget exactly.
pub(super) fn range_unit(block_bytes: u64, range_bytes: u64, budget: Option<u64>) -> Option<u64> {
    let unit =
        block_bytes << SLAB_BYTES.trailing_zeros().saturating_sub(block_bytes.trailing_zeros());
    (unit / 2 <= range_bytes || budget.is_some_and(|budget| budget.is_multiple_of(unit)))
        .then_some(unit)
}
