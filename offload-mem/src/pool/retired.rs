//! Blocks that have been freed while work may still touch them.

use super::record::{MAX_SLACK, Origin, Phase, Sighting, State};
use super::stats::Change;
use super::{Address, FreeError, Holder, Pool};

/// A block that is no longer live, and not yet free. Lookups miss it, and freeing it is an error.
#[derive(Debug)]
#[must_use = "the block stays pending until it is released or reissued"]
pub struct Retired {
    pool: usize,
    address: Address,
    size: u64,
    capacity: u64,
    state: State,
    /// It must return to the reserve, where a kernel may be waiting for it.
    is_reserved: bool,
}

impl Retired {
    /// The block's address.
    pub fn address(&self) -> Address {
        self.address
    }

    /// The size that was requested for it.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether it can be [reissued](Pool::reissue) for a request, wasting a quarter at most.
    #[inline]
    pub fn suits(&self, size: u64, align: u64) -> bool {
        let tolerated = (size / 4).clamp(256, MAX_SLACK);
        let slack = self.capacity.checked_sub(size);
        slack.is_some_and(|slack| slack <= tolerated || size == self.size)
            && !self.is_reserved
            && align.is_power_of_two()
            && self.address.0 & (align - 1) == 0
    }
}

/// The two halves of a deferred free.
impl Pool {
    /// Ends the life of the block at `address`, with the checks of [`free`](Self::free), but keeps
    /// its memory from reuse. It never calls the backing.
    #[inline]
    pub fn retire(&self, address: Address) -> Result<Retired, FreeError> {
        self.retire_as(Holder::User, address)
    }

    /// Like [`retire`](Self::retire), for a block of `holder`'s.
    #[inline]
    pub fn retire_as(&self, holder: Holder, address: Address) -> Result<Retired, FreeError> {
        let block = self.end_life(holder, address, Phase::Pending);
        let block = block.ok_or_else(|| self.why_not_freed(holder, address))?;
        self.count(Change::Retired(block.size()));
        let (size, capacity) = (block.size(), block.slot.capacity);
        let state = block.state.with(Phase::Pending);
        let is_reserved = block.slot.record.origin == Origin::Reserve;
        Ok(Retired { pool: self.identity(), address, size, capacity, state, is_reserved })
    }

    /// Frees a retired block. One that belongs to another pool comes back as the error.
    #[inline]
    pub fn release(&self, block: Retired) -> Result<(), Retired> {
        let Some(found) = self.leave_pending(&block, block.state.with(Phase::Free)) else {
            return Err(block);
        };
        self.recycle(self.own_cache(), found.slot, Change::Released(block.size));
        Ok(())
    }

    /// Makes a retired block live again, for a caller who knows that its next use is ordered after
    /// its last. One that does not [suit](Retired::suits) comes back as the error.
    #[inline]
    pub fn reissue(&self, block: Retired, size: u64, align: u64) -> Result<Address, Retired> {
        self.reissue_as(Holder::User, block, size, align)
    }

    /// Like [`reissue`](Self::reissue), for a block that only `holder` can free.
    #[inline]
    pub fn reissue_as(
        &self,
        holder: Holder,
        block: Retired,
        size: u64,
        align: u64,
    ) -> Result<Address, Retired> {
        if !block.suits(size, align)
            || self
                .leave_pending(&block, block.state.reissued(holder, block.capacity - size))
                .is_none()
        {
            return Err(block);
        }
        self.count(Change::Released(block.size));
        self.count(Change::Issued(size));
        Ok(block.address)
    }

    #[inline]
    fn leave_pending(&self, block: &Retired, next: State) -> Option<Sighting> {
        let found = self.map.find(block.address.0).filter(|_| block.pool == self.identity())?;
        let same = found.base() == block.address && found.state == block.state;
        (same && found.slot.capacity == block.capacity && found.change_to(next)).then_some(found)
    }

    fn identity(&self) -> usize {
        std::sync::Arc::as_ptr(&self.map).addr()
    }
}
