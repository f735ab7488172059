//! Allocating: from the thread's cache, then from the central state, and then by growing.

use super::state::Pool;
use crate::pool::central::Change;
use crate::pool::interface::{Address, AllocError, Holder};
use crate::pool::policy::Effort;
use crate::pool::size_class::{Shape, Span};

/// Allocating.
impl Pool {
    /// Allocates `size` bytes at a multiple of `align`. Even zero bytes get an address of their own.
    #[inline]
    pub fn allocate(&self, size: u64, align: u64) -> Result<Address, AllocError> {
        self.allocate_as(Holder::User, size, align)
    }

    /// Like [`allocate`](Self::allocate), for a block that only `holder` can free.
    #[inline]
    pub fn allocate_as(
        &self,
        holder: Holder,
        size: u64,
        align: u64,
    ) -> Result<Address, AllocError> {
        match self.take_cached(holder, size, align) {
            Some(address) => Ok(address),
            None => self.allocate_uncached(holder, size, align),
        }
    }

    /// Like [`allocate`](Self::allocate), but gives `None` where that would turn to other threads'
    /// caches and then to the backing.
    #[inline(always)]
    pub fn try_allocate(&self, size: u64, align: u64) -> Result<Option<Address>, AllocError> {
        self.try_allocate_as(Holder::User, size, align)
    }

    /// Like [`try_allocate`](Self::try_allocate), for a block that only `holder` can free.
    #[inline(always)]
    pub fn try_allocate_as(
        &self,
        holder: Holder,
        size: u64,
        align: u64,
    ) -> Result<Option<Address>, AllocError> {
        match self.take_cached(holder, size, align) {
            None => Ok(self.take_slowly(holder, self.shape(size, align)?, size, align)),
            cached => Ok(cached),
        }
    }

    #[inline(always)]
    pub(super) fn shape(&self, size: u64, align: u64) -> Result<Shape, AllocError> {
        Ok(match Shape::of(size, align)? {
            Shape::Small(_) if self.options.chunk_for_each_block => {
                Shape::Large(Span::new(size, align))
            }
            shape => shape,
        })
    }

    #[inline(always)]
    fn take_cached(&self, holder: Holder, size: u64, align: u64) -> Option<Address> {
        self.caches.own_if_biased()?.get_mut().allocate(holder, size, align)
    }

    #[inline(never)]
    fn take_slowly(&self, holder: Holder, shape: Shape, size: u64, align: u64) -> Option<Address> {
        let mut cache = self.caches.own();
        if let Some(cache) = &mut cache {
            if let Some(address) = cache.allocate(holder, size, align) {
                return Some(address);
            }
            if let Shape::Large(span) = shape
                && let Some(slot) = cache.search(span)
            {
                return Some(cache.issue(slot, holder, size, align));
            }
        }
        let mut central = self.central();
        if let Some(cache) = &mut cache {
            cache.report(&mut central);
            if central.tally.blocks == 0 && central.note_first_request(shape) {
                cache.drain(&mut central);
            }
        }
        let slot = central.take(shape, Effort::Usual)?;
        if let (Some(cache), Shape::Small(class)) = (&mut cache, shape) {
            cache.refill(class, &mut central);
        }
        central.tally.count(Change::Issued(size));
        let block = slot.issue(holder, size);
        if let Some(cache) = &mut cache {
            cache.remember(block, size, align);
        }
        Some(block.base())
    }

    #[inline(never)]
    fn allocate_uncached(
        &self,
        holder: Holder,
        size: u64,
        align: u64,
    ) -> Result<Address, AllocError> {
        let shape = self.shape(size, align)?;
        if let Some(address) = self.take_slowly(holder, shape, size, align) {
            return Ok(address);
        }
        self.grow_or_report(shape, size, |central, effort| {
            let slot = central.take(shape, effort)?;
            central.tally.count(Change::Issued(size));
            Some(slot.issue(holder, size).base())
        })
    }
}
