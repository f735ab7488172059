//! Mapped slabs set aside for requests that must not reach the backing.

use super::central::Central;
use super::record::{Origin, Phase, Sighting};
use super::size_class::{Shape, Span};
use super::stats::Change;
use super::{Address, AllocError, FreeError, Holder, Pool};
use crate::arena::{Allocation, SLAB_BYTES};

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
        let held = self.central().reserve.arena.capacity();
        if held >= wanted {
            return Ok(held);
        }
        let span = Span::new(wanted - held, 1);
        self.grow_or_report(Shape::Large(span), span.bytes, |central| {
            // Another thread may have grown it meanwhile.
            if central.reserve.arena.capacity() >= wanted {
                return Some(central.reserve.arena.capacity());
            }
            let block = central.main.allocate_span(span)?;
            central.add_to_reserve(block)
        })
    }

    /// Allocates from the reserve. It neither calls the backing nor waits for a thread that does.
    /// Freeing the block refills the reserve at once.
    pub fn allocate_reserved(&self, size: u64, align: u64) -> Result<Address, AllocError> {
        let shape = Shape::of(size, align)?;
        let slot = {
            let Central { reserve, map, .. } = &mut *self.central();
            reserve.take(shape, map)
        };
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
    fn add_to_reserve(&mut self, block: Allocation) -> Option<u64> {
        let (address, chunk) = (self.main.arena.address(&block), *self.main.arena.chunk(&block)?);
        let whole = self.reserve.arena.add_taken_chunk(chunk, address, block.size()).ok()?;
        self.reserve.arena.release(whole);
        self.lent.insert(address, block);
        Some(self.reserve.arena.capacity())
    }

    /// A part of the reserve goes back whole, so it may go below `wanted`, as far as `least`.
    fn shrink_reserve(&mut self, wanted: u64, least: u64) -> u64 {
        let arena = &mut self.reserve.arena;
        while arena.capacity() > wanted {
            let spare = arena.capacity() - least;
            let mut idle = arena.free_ranges(1).filter(|range| arena.is_whole_chunk(*range));
            let found = idle.find(|range| range.size <= spare);
            drop(idle);
            let Some(idle) = found else { break };
            let block = self.lent.remove(&arena.range_address(idle));
            let whole = arena.claim(idle, 0, idle.size);
            arena.remove_taken_chunk(whole);
            self.main.free_span(block.expect("every chunk of the reserve is lent"));
        }
        arena.capacity()
    }
}
