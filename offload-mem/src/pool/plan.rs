//! The policy: how much to obtain, and what to give back first.

use super::Chunk;
use super::address_space::{Claim, Extent};
use super::central::Central;
use super::size_class::{GRANULE, Span};
use crate::arena::{Allocation, FreeRange, SLAB_BYTES, chunk_step};
use std::cmp::Reverse;

/// The least that a range of addresses has, unless the backing refuses that many.
const FIRST_RANGE_BYTES: u64 = 64 << 20;

/// Whether the budget or the backing has already refused this request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pressure {
    None,
    Refused,
}

/// The next backing call for a span that does not fit.
pub(super) enum Step {
    GiveBack(Vec<Idle>),
    AllocateChunk { bytes: u64, align: u64 },
    ReleaseEmptyRanges,
    ReserveRange { bytes: u64, least: u64 },
    Map { claim: Claim, extent_bytes: u64 },
    OverBudget,
}

/// A chunk or an extent that holds no block, and the free range that it lies in.
pub(super) struct Piece {
    pub(super) address: u64,
    pub(super) size: u64,
    range: FreeRange,
    extent: Option<Extent>,
}

/// Memory taken out of the arena to be given back.
pub(super) enum Idle {
    Chunk(Chunk),
    Extent(Extent, Allocation),
}

impl Idle {
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Chunk(chunk) => chunk.size,
            Self::Extent(extent, _) => extent.size,
        }
    }
}

impl Central {
    pub(super) fn plan(&mut self, span: Span, pressure: Pressure) -> Step {
        match self.space {
            Some(_) => self.plan_mapping(span, pressure),
            None => self.plan_chunk(span, pressure),
        }
    }

    fn plan_chunk(&mut self, span: Span, pressure: Pressure) -> Step {
        let padding = if self.misaligns { span.align.next_multiple_of(GRANULE) } else { 0 };
        let exact = span.bytes + padding;
        let bytes = match pressure {
            Pressure::None if !self.options.chunk_for_each_block => {
                exact.max(chunk_step(self.ledger.reserved)).next_multiple_of(SLAB_BYTES)
            }
            _ => exact,
        };
        self.make_room(span, bytes, pressure, [None; 2])
            .unwrap_or(Step::AllocateChunk { bytes, align: span.align })
    }

    fn plan_mapping(&mut self, span: Span, pressure: Pressure) -> Step {
        let space = self.space.as_ref().expect("checked by `plan`");
        let Some(site) = space.best_site(&self.main.arena, span) else {
            return self.plan_range(span, pressure);
        };
        let bytes = match pressure {
            Pressure::None => site.least.max(chunk_step(self.ledger.reserved).min(site.most)),
            Pressure::Refused => site.least,
        };
        if let Some(step) = self.make_room(span, bytes, pressure, site.leans_on) {
            return step;
        }
        // One small block pins a whole extent. Large extents save calls; small ones keep a budget.
        let extent_bytes = match self.options.budget {
            Some(budget) => budget / 1024,
            None => (self.expected_peak(span) / 16).max(16 * SLAB_BYTES),
        };
        let extent_bytes = extent_bytes.max(bytes / 4096).max(1).next_multiple_of(SLAB_BYTES);
        let space = self.space.as_mut().expect("checked by `plan`");
        Step::Map { claim: space.claim(&mut self.main.arena, site, bytes), extent_bytes }
    }

    /// Addresses are the program's too, and may be limited. So ranges grow with the pool's use, and
    /// those that are too small go back once they are empty.
    fn plan_range(&mut self, span: Span, pressure: Pressure) -> Step {
        let whole_slabs = span.bytes.next_multiple_of(SLAB_BYTES);
        if let Some(step) = self.make_room(span, whole_slabs, pressure, [None; 2]) {
            return step;
        }
        if self.space.as_ref().is_some_and(|space| space.has_empty_range(&self.main.arena)) {
            return Step::ReleaseEmptyRanges;
        }
        let least = whole_slabs + if span.align > SLAB_BYTES { span.align } else { 0 };
        // The quarter lets a block that keeps growing stay in its range.
        let bytes = (least + least / 4 + self.main.peak_used).next_multiple_of(SLAB_BYTES);
        Step::ReserveRange { bytes: bytes.max(FIRST_RANGE_BYTES), least }
    }

    /// A chunk made for one large span is kept from much smaller ones, any of which would pin it.
    pub(super) fn least_block_for(&self, span: Span) -> u64 {
        if self.options.chunk_for_each_block {
            return span.bytes / 2;
        }
        let is_dedicated = span.bytes > 4 * chunk_step(self.ledger.reserved);
        if is_dedicated { span.bytes / 8 } else { 0 }
    }

    fn expected_peak(&self, span: Span) -> u64 {
        self.main.peak_used.max(self.main.used + span.bytes)
    }

    /// The size up to which the pool simply grows. Past it, idle memory goes back first.
    fn allowance(&self, span: Span) -> u64 {
        let peak = self.expected_peak(span);
        // Each exchange raises it a little, so that a repeating workload ends up making no calls.
        let earned = (self.ledger.exchanged / 64).min(peak);
        peak + peak / 16 + 3 * SLAB_BYTES + earned
    }

    /// What must happen before `bytes` more can be obtained, if anything.
    fn make_room(
        &mut self,
        span: Span,
        bytes: u64,
        pressure: Pressure,
        spared: [Option<FreeRange>; 2],
    ) -> Option<Step> {
        let budget = self.options.budget.unwrap_or(u64::MAX);
        let total = self.ledger.reserved + self.ledger.promised + bytes;
        let excess = match pressure {
            Pressure::None => total.saturating_sub(self.allowance(span).min(budget)),
            Pressure::Refused => u64::MAX,
        };
        let mut idle = self.take_idle(excess, spared);
        if idle.is_empty() && total > budget && pressure == Pressure::Refused {
            // Without the ranges that this site leans on, another site may be the better one.
            idle = self.take_idle(u64::MAX, [None; 2]);
        }
        if !idle.is_empty() {
            self.ledger.exchanged += idle.iter().map(Idle::size).sum::<u64>();
            return Some(Step::GiveBack(idle));
        }
        (total > budget).then_some(Step::OverBudget)
    }

    /// Takes idle chunks or extents outside `spared` until they add up to `wanted` bytes.
    pub(super) fn take_idle(&mut self, wanted: u64, spared: [Option<FreeRange>; 2]) -> Vec<Idle> {
        if wanted == 0 {
            return Vec::new();
        }
        let mut pieces = self.idle_pieces(spared);
        // The largest first, which takes the fewest calls.
        pieces.sort_by_key(|piece| Reverse(piece.size));
        let mut taken = 0;
        pieces.retain(|piece| {
            let needed = taken < wanted;
            taken += piece.size;
            needed
        });
        self.withdraw_all(pieces)
    }

    /// The chunks or extents outside `spared` that hold no block.
    pub(super) fn idle_pieces(&self, spared: [Option<FreeRange>; 2]) -> Vec<Piece> {
        let arena = &self.main.arena;
        let Some(space) = &self.space else {
            let whole = arena.free_ranges(1).filter(|range| arena.is_whole_chunk(*range));
            let piece = |range| Piece {
                address: arena.range_address(range),
                size: range.size,
                range,
                extent: None,
            };
            return whole.map(piece).collect();
        };
        let mut pieces = Vec::new();
        for range in arena.free_ranges(SLAB_BYTES).filter(|range| !spared.contains(&Some(*range))) {
            for extent in space.extents_within(arena.range_address(range), range.size) {
                pieces.push(Piece {
                    address: extent.address,
                    size: extent.size,
                    range,
                    extent: Some(extent),
                });
            }
        }
        pieces
    }

    pub(super) fn withdraw_all(&mut self, mut pieces: Vec<Piece>) -> Vec<Idle> {
        // From the top down, so that what is left of each range is always its front.
        pieces.sort_by_key(|piece| Reverse(piece.extent.map(|extent| extent.address)));
        pieces.into_iter().map(|piece| self.withdraw(piece)).collect()
    }

    fn withdraw(&mut self, Piece { range, extent, .. }: Piece) -> Idle {
        let arena = &mut self.main.arena;
        let range = arena.front_of(range).expect("lower extents of the range are still free");
        let (Some(extent), Some(space)) = (extent, &mut self.space) else {
            let whole = arena.claim(range, 0, range.size);
            return Idle::Chunk(self.remove_chunk(whole));
        };
        space.extents.remove(&extent.address);
        let offset = range.offset + (extent.address - arena.range_address(range));
        Idle::Extent(extent, arena.claim(range, offset, extent.size))
    }

    pub(super) fn idle_past_threshold(&self) -> u64 {
        let idle = self.ledger.reserved - self.main.used;
        idle.saturating_sub(self.options.release_threshold.unwrap_or(u64::MAX))
    }

    /// Whether recent frees may have left memory that should go back.
    #[inline]
    pub(super) fn should_shed(&mut self) -> bool {
        self.options.release_threshold.is_some()
            && self.idle_past_threshold() > 0
            && (std::mem::take(&mut self.main.largest_freed) >= SLAB_BYTES || self.main.used == 0)
    }
}
