//! Mapped slabs set aside for requests that must not reach the backing.

use super::central::Central;
use super::placing::Placed;
use super::record::{Origin, Phase, Sighting, Slot};
use super::size_class::{Shape, Span};
use super::sleep::Wakefulness;
use super::stats::Change;
use super::zone::ZoneId;
use super::{Address, AllocError, FreeError, Holder, Pool};
use crate::arena::{FreeRange, Placement, SLAB_BYTES};

/// The reserve: memory for a request that something is waiting on, such as a running kernel.
impl Pool {
    /// Grows the reserve to `bytes`, rounded up to 2 MiB slabs, or shrinks it towards that as far as
    /// its blocks allow. Returns its size. Neither ordinary allocation nor trimming touches it.
    pub fn set_reserve(&self, bytes: u64) -> Result<u64, AllocError> {
        Shape::of(bytes, 1)?;
        self.central().shrink_reserve(bytes.next_multiple_of(SLAB_BYTES), 0);
        self.grow_reserve(bytes)
    }

    /// The half of [`set_reserve`](Self::set_reserve) that never calls the backing. Returns the
    /// reserve's size, which is `bytes` at least if it was before.
    pub fn shrink_reserve(&self, bytes: u64) -> u64 {
        self.central().shrink_reserve(bytes, bytes)
    }

    /// The half of [`set_reserve`](Self::set_reserve) that never shrinks.
    pub fn grow_reserve(&self, bytes: u64) -> Result<u64, AllocError> {
        Shape::of(bytes, 1)?;
        let wanted = bytes.next_multiple_of(SLAB_BYTES);
        let held = self.central().reserve_bytes();
        if held >= wanted {
            return Ok(held);
        }
        let span = Span::new(wanted - held, 1);
        self.grow_or_report(Shape::Large(span), span.bytes, |central, reach| {
            // Another thread may have grown it meanwhile.
            if central.reserve_bytes() >= wanted {
                return Some(central.reserve_bytes());
            }
            let placed = central.place(span, &[], reach)?;
            central.add_to_reserve(placed)
        })
    }

    /// Allocates from the reserve. It neither calls the backing nor waits for a thread that does.
    /// Freeing the block refills the reserve at once.
    pub fn allocate_reserved(&self, size: u64, align: u64) -> Result<Address, AllocError> {
        let shape = Shape::of(size, align)?;
        let mut central = self.central();
        if central.wakefulness != Wakefulness::Awake {
            return Err(AllocError::Asleep);
        }
        let slot = central.take_reserved(shape);
        drop(central);
        let slot = slot.ok_or_else(|| self.out_of_memory(size))?;
        self.count(Change::Issued(size));
        Ok(slot.issue(Holder::User, size).base())
    }

    /// Like [`free`](Self::free), for blocks of the reserve alone. It never calls the backing.
    pub fn free_reserved(&self, address: Address) -> Result<(), FreeError> {
        let is_reserved = |found: &Sighting| found.slot.record.origin == Origin::Reserve;
        let found = self.find_live(address).filter(|found| found.base() == address);
        match found
            .filter(is_reserved)
            .filter(|found| found.change_to(found.state.with(Phase::Free)))
        {
            Some(block) => {
                self.recycle(None, block.slot, Change::Freed(block.size()));
                Ok(())
            }
            None => Err(self.why_not_a_block(address)),
        }
    }
}

impl Central {
    fn reserve_bytes(&self) -> u64 {
        self.zones[ZoneId::Reserve].arena.capacity()
    }

    fn take_reserved(&mut self, shape: Shape) -> Option<Slot> {
        shape.class().and_then(|class| self.reserve.take_from_slab(class)).or_else(|| {
            let (zone, Span { bytes, align }) = (&mut self.zones[ZoneId::Reserve], shape.span());
            let (range, offset) = zone.arena.find(bytes, align, Placement::Anywhere)?;
            let span = zone.allocate(range, offset, bytes);
            self.reserve.open(shape.class(), zone, span, &mut self.map)
        })
    }

    fn add_to_reserve(&mut self, Placed { zone, span, .. }: Placed) -> Option<u64> {
        let lender = &self.zones[zone].arena;
        let (address, chunk) = (lender.address(&span), *lender.chunk(&span)?);
        let reserve = &mut self.zones[ZoneId::Reserve];
        let whole = reserve.arena.add_taken_chunk(chunk, address, span.size(), 0).ok()?;
        reserve.release(whole);
        self.lent.insert(address, (zone, span));
        Some(self.reserve_bytes())
    }

    /// A part of the reserve goes back whole, so it may go below `wanted`, as far as `least`.
    fn shrink_reserve(&mut self, wanted: u64, least: u64) -> u64 {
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
