//! The reserve's zone, whose chunks are spans that the other zones lend it.

use super::placing::Placed;
use crate::arena::{FreeRange, Placement};
use crate::pool::central::Central;
use crate::pool::lookup::Slot;
use crate::pool::size_class::{Shape, Span};
use crate::pool::zone::ZoneId;

impl Central {
    pub(crate) fn reserve_bytes(&self) -> u64 {
        self.zones[ZoneId::Reserve].arena.capacity()
    }

    pub(crate) fn take_reserved(&mut self, shape: Shape) -> Option<Slot> {
        shape.class().and_then(|class| self.reserve.take_from_slab(class)).or_else(|| {
            let (zone, Span { bytes, align }) = (&mut self.zones[ZoneId::Reserve], shape.span());
            let (range, offset) = zone.arena.find(bytes, align, Placement::Anywhere)?;
            let span = zone.allocate(range, offset, bytes);
            self.reserve.open(shape.class(), zone, span, &mut self.map)
        })
    }

    pub(crate) fn add_to_reserve(&mut self, Placed { zone, span, .. }: Placed) -> Option<u64> {
        let lender = &self.zones[zone].arena;
        let (address, chunk) = (lender.address(&span), *lender.chunk(&span)?);
        let reserve = &mut self.zones[ZoneId::Reserve];
        let whole = reserve.arena.add_taken_chunk(chunk, address, span.size(), 0).ok()?;
        reserve.release(whole);
        self.lent.insert(address, (zone, span));
        Some(self.reserve_bytes())
    }

    /// A part of the reserve goes back whole, so it may go below `wanted`, as far as `least`.
    pub(crate) fn shrink_reserve(&mut self, wanted: u64, least: u64) -> u64 {
        while self.reserve_bytes() > wanted {
            let reserve = &mut self.zones[ZoneId::Reserve];
            let spare = reserve.arena.capacity() - least;
            let can_go = |range: &FreeRange| reserve.is_idle_chunk(*range) && range.size <= spare;
            let Some(idle) = reserve.arena.free_ranges(1).find(can_go) else { break };
            let lent = self.lent.remove(&reserve.arena.range_address(idle));
            let whole = reserve.claim(idle, 0, idle.size);
            reserve.arena.remove_taken_chunk(whole);
            let (lender, span) = lent.expect("every chunk of the reserve is lent");
            self.zones[lender].free(span);
        }
        self.reserve_bytes()
    }
}
