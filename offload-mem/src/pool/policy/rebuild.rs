//! The two cases in which a zone replaces idle memory that would serve a request, because memory
//! of another shape will serve the following requests better.
//!
//! - A *fresh start*. An empty pool may be about to be filled with blocks of one size, and must
//!   then lose no byte at the end of a chunk or range.
//! - A *merge*. Chunks that were sized for one pass of a workload fit the next one badly. One chunk
//!   in their place fits any order of requests as well as virtual memory does.

use super::idle::Idle;
use crate::arena::SLAB_BYTES;
use crate::pool::central::Central;
use crate::pool::size_class::{Shape, Span};
use crate::pool::zone::{MAX_REBUILDS, Zone, ZoneId};

/// Without a budget, a larger zone is too costly to start afresh on the chance of equal blocks.
const FRESH_START_BYTES: u64 = 4 * SLAB_BYTES;

impl Central {
    /// Notes a request to a pool with no live block. If it returns true, the caller empties its
    /// cache, whose blocks would leave gaps among equal ones.
    #[cold]
    pub(crate) fn note_first_request(&mut self, shape: Shape) -> bool {
        let Span { bytes, .. } = shape.span();
        let zone = &mut self.zones[ZoneId::of(shape.span())];
        let known = &mut zone.history.first_sizes;
        if known.len() == MAX_REBUILDS || known.contains(&bytes) {
            return false;
        }
        known.push(bytes);
        let unit = if shape.class().is_some() { SLAB_BYTES } else { bytes };
        let capacity = zone.arena.capacity();
        zone.history.starts_afresh = !capacity.is_multiple_of(unit)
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
        zone.history.starts_afresh || zone.history.is_fragmented && self.wants_merge(zone, span)
    }

    fn wants_merge(&self, zone: &Zone, span: Span) -> bool {
        zone.history.merges < MAX_REBUILDS
            && zone.idle_chunk_bytes >= span.bytes.max(zone.held / 2)
            && self.options.release_threshold.is_none()
            && !self.options.chunk_for_each_block
            && !self.pending.has_loose()
            && zone.idle_chunk_bytes > zone.arena.largest_free()
    }

    /// Takes the idle memory that should be replaced. Afterwards the request wants no rebuild.
    pub(super) fn rebuild(&mut self, id: ZoneId) -> Vec<Idle> {
        let Zone { history, held, .. } = &mut self.zones[id];
        if std::mem::take(&mut history.starts_afresh) {
            // A loop over a few sizes then finds all that it needs in its second round.
            history.refill_to = *held;
        } else {
            // A merged chunk that proved too small is followed by a larger one.
            history.refill_to =
                history.peak_held.max(history.merged_bytes + history.merged_bytes / 32);
            history.merged_bytes = history.refill_to;
            history.merges += 1;
        }
        history.is_fragmented = false;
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
