//! Finding the chunks and extents that can go back to the backing.

use crate::arena::{Allocation, FreeRange};
use crate::pool::central::{Central, SleepState};
use crate::pool::interface::Chunk;
use crate::pool::pending::PendingFrees;
use crate::pool::zone::{Extent, Zone, ZoneId};

/// A chunk or an extent that holds no block.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub(crate) address: u64,
    pub(crate) size: u64,
    /// The number of the free range that it lies in.
    span: u32,
}

/// Memory taken out of a zone to be given back.
pub(crate) enum Idle {
    Chunk(Chunk),
    Extent(ZoneId, Extent, Allocation),
}

impl Idle {
    pub(crate) fn size(&self) -> u64 {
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
    pub(crate) fn take_idle(&mut self, wanted: u64) -> Vec<Idle> {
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
        let wanted = if self.sleep_state == SleepState::Changing { 0 } else { wanted };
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
    pub(crate) fn idle_pieces(&mut self, id: ZoneId) -> Vec<Piece> {
        let (zone, mut pieces) = (&self.zones[id], Vec::new());
        for range in zone.arena.free_ranges(1) {
            pieces.extend(zone.pieces_in(range, &mut self.pending));
        }
        pieces
    }

    /// The pieces of one range must be withdrawn from the top down.
    pub(crate) fn withdraw(&mut self, id: ZoneId, piece: Piece) -> Idle {
        let zone = &mut self.zones[id];
        let range = zone.arena.free_range(piece.span).expect("the range's front is still free");
        let block = zone.claim(range, zone.offset_in(range, piece.address), piece.size);
        zone.held -= piece.size;
        match zone.space.as_mut().and_then(|space| space.extents.remove(&piece.address)) {
            Some(extent) => Idle::Extent(id, extent, block),
            None => Idle::Chunk(self.remove_chunk(id, block)),
        }
    }

    pub(crate) fn idle_past_threshold(&self) -> u64 {
        let idle = self.held() - self.used();
        idle.saturating_sub(self.options.release_threshold.unwrap_or(u64::MAX))
    }

    /// Whether recent frees may have left memory that should go back.
    #[inline]
    pub(crate) fn has_excess(&self) -> bool {
        self.options.release_threshold.is_some()
            && self.idle_past_threshold() > 0
            && ZoneId::BACKED.iter().any(|id| !self.zones[*id].idle.is_empty())
    }
}
