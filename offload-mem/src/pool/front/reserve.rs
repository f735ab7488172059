//! Allocating from mapped slabs that are set aside for requests that must not reach the backing.

use super::state::Pool;
use crate::arena::SLAB_BYTES;
use crate::pool::central::{Change, SleepState};
use crate::pool::interface::{Address, AllocError, FreeError, Holder};
use crate::pool::lookup::{ObservedBlock, Origin, Phase};
use crate::pool::size_class::{Shape, Span};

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
        self.grow_or_report(Shape::Large(span), span.bytes, |central, effort| {
            // Another thread may have grown it meanwhile.
            if central.reserve_bytes() >= wanted {
                return Some(central.reserve_bytes());
            }
            let placed = central.place(span, &[], effort)?;
            central.add_to_reserve(placed)
        })
    }

    /// Allocates from the reserve. It neither calls the backing nor waits for a thread that does.
    /// Freeing the block refills the reserve at once.
    pub fn allocate_reserved(&self, size: u64, align: u64) -> Result<Address, AllocError> {
        let shape = Shape::of(size, align)?;
        let mut central = self.central_after_report();
        if central.sleep_state != SleepState::Awake {
            return Err(AllocError::Asleep);
        }
        let slot = central.take_reserved(shape);
        if slot.is_some() {
            central.tally.count(Change::Issued(size));
        }
        drop(central);
        let slot = slot.ok_or_else(|| self.out_of_memory(size))?;
        Ok(slot.issue(Holder::User, size).base())
    }

    /// Like [`free`](Self::free), for blocks of the reserve alone. It never calls the backing.
    pub fn free_reserved(&self, address: Address) -> Result<(), FreeError> {
        let is_reserved = |found: &ObservedBlock| found.slot.record.origin == Origin::Reserve;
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
