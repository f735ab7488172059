//! Deferred frees whose end the caller decides, block by block.

use super::state::Pool;
use crate::pool::central::Change;
use crate::pool::interface::{Address, FreeError, Holder};
use crate::pool::lookup::{Phase, State};

/// A block that is no longer live, and not yet free. Lookups miss it, and freeing it is an error.
#[derive(Debug)]
#[must_use = "the block stays pending until it is released"]
pub struct Retired {
    pool: usize,
    address: Address,
    size: u64,
    capacity: u64,
    state: State,
    /// It was made of pending memory, whose work its release must still wait for.
    inherits: bool,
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
        let block = self.make_pending(holder, address);
        let block = block.ok_or_else(|| self.why_not_freed(holder, address))?;
        self.count(Change::Retired(block.size()));
        let (size, capacity) = (block.size(), block.slot.capacity);
        let state = block.state.with(Phase::Pending);
        let inherits = block.state.inherits();
        Ok(Retired { pool: self.identity(), address, size, capacity, state, inherits })
    }

    /// Frees a retired block. One that belongs to another pool comes back as the error.
    #[inline]
    pub fn release(&self, block: Retired) -> Result<(), Retired> {
        let found = self.map.find(block.address.0).filter(|found| {
            let is_same = found.state == block.state && found.slot.capacity == block.capacity;
            block.pool == self.identity() && found.base() == block.address && is_same
        });
        let Some(found) = found else { return Err(block) };
        if block.inherits {
            self.defer(found.slot, block.size, Change::Released(block.size), &[]);
        } else {
            found.slot.set_free();
            self.recycle(self.caches.own(), found.slot, Change::Released(block.size));
        }
        Ok(())
    }

    fn identity(&self) -> usize {
        std::sync::Arc::as_ptr(&self.map).addr()
    }
}
