//! Finding the chunks and extents that can go back to the backing.

use super::Chunk;
use super::address_space::Extent;
use super::central::Central;
use super::pending::PendingFrees;
use super::sleep::Wakefulness;
use super::zone::{ChunkArena, Zone, ZoneId};
use crate::arena::{Allocation, FreeRange};
use std::collections::BinaryHeap;

/// The free ranges that may hold an idle chunk or extent. A range that turns out to hold none is
/// not looked at again until it changes, so a search never costs more than the frees before it.
#[derive(Default)]
pub(super) struct IdleRanges {
    /// The numbers of the ranges that have changed since the last search.
    changed: Vec<u32>,
    /// By number, whether it is in `changed`.
    is_changed: Vec<bool>,
    /// Sizes and numbers. An entry is stale unless that range still has that size.
    by_size: BinaryHeap<(u64, u32)>,
}

impl IdleRanges {
    #[inline]
    pub(super) fn note(&mut self, span: u32) {
        if self.is_changed.len() <= span as usize {
            self.is_changed.resize(span as usize + 1, false);
        }
        if !std::mem::replace(&mut self.is_changed[span as usize], true) {
            self.changed.push(span);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.by_size.is_empty()
    }

    /// The largest comes first, since giving that back takes the fewest calls.
    fn pop(&mut self, arena: &ChunkArena) -> Option<FreeRange> {
        let current = |(size, span)| arena.free_range(span).filter(|range| range.size == size);
        for span in self.changed.drain(..) {
            self.is_changed[span as usize] = false;
            self.by_size.extend(arena.free_range(span).map(|range| (range.size, span)));
        }
        if self.by_size.len() > 2 * self.is_changed.len() {
            let mut entries = std::mem::take(&mut self.by_size).into_sorted_vec();
            entries.dedup();
            self.by_size = entries.into_iter().filter(|entry| current(*entry).is_some()).collect();
        }
        std::iter::from_fn(|| self.by_size.pop()).find_map(current)
    }
}

/// A chunk or an extent that holds no block.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) address: u64,
    pub(super) size: u64,
    /// The number of the free range that it lies in.
    span: u32,
}

/// Memory taken out of a zone to be given back.
pub(super) enum Idle {
    Chunk(Chunk),
    Extent(ZoneId, Extent, Allocation),
}

impl Idle {
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Chunk(chunk) => chunk.size,
            Self::Extent(_, extent, _) => extent.size,
        }
    }
}

impl Zone {
    /// The pieces of a free range that no work can touch any more, from the top down.
    fn pieces_in(
        &self,
        range: FreeRange,
        pending: &mut PendingFrees,
    ) -> impl Iterator<Item = Piece> {
        let (address, span) = (self.arena.range_address(range), range.span);
        let chunk = self.is_idle_chunk(range).then_some(Piece { address, size: range.size, span });
        let extents =
            self.space.iter().flat_map(move |space| space.extents_within(address, range.size));
        let extents =
            extents.map(move |Extent { address, size, .. }| Piece { address, size, span });
        let pieces = chunk.into_iter().chain(extents);
        pieces.filter(move |piece| !pending.holds_back(piece.address, piece.size, span))
    }
}

impl Central {
    /// Takes idle chunks or extents until they add up to `wanted` bytes, the large zone's first.
    pub(super) fn take_idle(&mut self, wanted: u64) -> Vec<Idle> {
        self.take_idle_from(&ZoneId::BACKED, wanted, [None; 2])
    }

    /// Likewise from `zones` alone, and not from the free ranges at the `spared` addresses.
    pub(super) fn take_idle_from(
        &mut self,
        zones: &[ZoneId],
        wanted: u64,
        spared: [Option<u64>; 2],
    ) -> Vec<Idle> {
        let (mut idle, mut taken) = (Vec::new(), 0);
        // A thread that puts the pool to sleep or wakes it works through the extents that it saw.
        let wanted = if self.wakefulness == Wakefulness::Changing { 0 } else { wanted };
        for &id in zones {
            let mut passed_over = Vec::new();
            while taken < wanted {
                let zone = &mut self.zones[id];
                let Some(range) = zone.idle.pop(&zone.arena) else { break };
                if spared.contains(&Some(zone.arena.range_address(range))) {
                    passed_over.push(range.span);
                    continue;
                }
                let mut pieces = Vec::new();
                for piece in zone.pieces_in(range, &mut self.pending) {
                    pieces.push(piece);
                    taken += piece.size;
                    if taken >= wanted {
                        break;
                    }
                }
                idle.extend(pieces.into_iter().map(|piece| self.withdraw(id, piece)));
            }
            passed_over.into_iter().for_each(|span| self.zones[id].idle.note(span));
        }
        idle
    }

    /// Every idle chunk or extent of a zone, those of one range from the top down.
    pub(super) fn idle_pieces(&mut self, id: ZoneId) -> Vec<Piece> {
        let (zone, mut pieces) = (&self.zones[id], Vec::new());
        for range in zone.arena.free_ranges(1) {
            pieces.extend(zone.pieces_in(range, &mut self.pending));
        }
        pieces
    }

    /// The pieces of one range must be withdrawn from the top down.
    pub(super) fn withdraw(&mut self, id: ZoneId, piece: Piece) -> Idle {
        let zone = &mut self.zones[id];
        let range = zone.arena.free_range(piece.span).expect("the range's front is still free");
        let block = zone.claim(range, zone.offset_in(range, piece.address), piece.size);
        zone.held -= piece.size;
        match zone.space.as_mut().and_then(|space| space.extents.remove(&piece.address)) {
            Some(extent) => Idle::Extent(id, extent, block),
            None => Idle::Chunk(self.remove_chunk(id, block)),
        }
    }

    pub(super) fn idle_past_threshold(&self) -> u64 {
        let idle = self.held() - self.used();
        idle.saturating_sub(self.options.release_threshold.unwrap_or(u64::MAX))
    }

    /// Whether recent frees may have left memory that should go back.
    #[inline]
    pub(super) fn should_shed(&self) -> bool {
        self.options.release_threshold.is_some()
            && self.idle_past_threshold() > 0
            && ZoneId::BACKED.iter().any(|id| !self.zones[*id].idle.is_empty())
    }
}
