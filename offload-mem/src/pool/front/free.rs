//! Freeing: into the thread's cache, into the central state, or among the pending frees.

use super::state::Pool;
use crate::pool::cache::{CacheGuard, QuickGuard};
use crate::pool::central::{Change, SleepState};
use crate::pool::interface::{Address, FreeError, Holder, SyncPoint};
use crate::pool::lookup::{ObservedBlock, Origin, Phase, Record, Slot, Stored};

/// Freeing.
impl Pool {
    /// Frees the block that starts at `address`.
    ///
    /// A second free is caught only until the address is handed out again. After that it frees the
    /// new block, unless that has another [holder](Holder).
    #[inline]
    pub fn free(&self, address: Address) -> Result<(), FreeError> {
        self.free_as(Holder::User, address)
    }

    /// Like [`free`](Self::free), for a block of `holder`'s.
    #[inline]
    pub fn free_as(&self, holder: Holder, address: Address) -> Result<(), FreeError> {
        self.try_free_as(holder, address)
            .map(drop)
            .ok_or_else(|| self.why_not_freed(holder, address))
    }

    /// Like [`free`](Self::free), but gives the block's size, and no reason for a refusal.
    #[inline]
    pub fn try_free(&self, address: Address) -> Option<u64> {
        self.try_free_as(Holder::User, address)
    }

    /// Like [`try_free`](Self::try_free), for a block of `holder`'s.
    #[inline]
    pub fn try_free_as(&self, holder: Holder, address: Address) -> Option<u64> {
        let Some(mut cache) = self.caches.own_if_biased() else {
            return self.free_unbiased(holder, address);
        };
        let newest = cache.get_mut().free_newest(holder, address);
        newest.or_else(|| self.free_by_lookup(cache, holder, address))
    }

    /// It is out of line, so that the free of the newest block saves no register for it.
    #[inline(never)]
    fn free_by_lookup(
        &self,
        cache: QuickGuard<'_>,
        holder: Holder,
        address: Address,
    ) -> Option<u64> {
        self.free_into(Some(cache.widen()), holder, address)
    }

    #[inline(never)]
    fn free_unbiased(&self, holder: Holder, address: Address) -> Option<u64> {
        let mut cache = self.caches.own();
        let newest = cache.as_mut().and_then(|cache| cache.free_newest(holder, address));
        newest.or_else(|| self.free_into(cache, holder, address))
    }

    #[inline(always)]
    fn free_into(
        &self,
        cache: Option<CacheGuard<'_>>,
        holder: Holder,
        address: Address,
    ) -> Option<u64> {
        let Some(block) = self.make_free(holder, address) else {
            drop(cache);
            return self.free_inheriting(holder, address);
        };
        self.recycle(cache, block.slot, Change::Freed(block.size()));
        Some(block.size())
    }

    /// Makes `holder`'s live block at `address` free, unless it inherits. The caller alone holds it
    /// afterwards.
    #[inline(always)]
    fn make_free(&self, holder: Holder, address: Address) -> Option<ObservedBlock> {
        let found = self.map.find(address.0)?;
        let is_live = found.base() == address && found.state.is(Phase::live_for(holder));
        (is_live && found.change_to(found.state.with(Phase::Free))).then_some(found)
    }

    /// Ends the life of `holder`'s block at `address`. The caller alone holds it afterwards.
    #[inline]
    pub(super) fn make_pending(&self, holder: Holder, address: Address) -> Option<ObservedBlock> {
        let found = self.map.find(address.0)?;
        let is_live =
            found.base() == address && found.state.is_live() && found.state.holder() == holder;
        (is_live && found.change_to(found.state.with(Phase::Pending))).then_some(found)
    }

    /// The free of a block that was made of pending memory, if that is what lies at `address`.
    #[cold]
    pub(super) fn free_inheriting(&self, holder: Holder, address: Address) -> Option<u64> {
        let block = self.make_pending(holder, address)?;
        self.defer(block.slot, block.size(), Change::Freed(block.size()), &[]);
        Some(block.size())
    }

    /// Takes back a block that has just become free.
    #[inline(always)]
    pub(super) fn recycle(&self, mut cache: Option<CacheGuard<'_>>, slot: Slot, change: Change) {
        if let Some(cache) = &mut cache
            && slot.record.origin == Origin::Main
            && cache.keep(slot)
        {
            return cache.tally.count(change);
        }
        self.recycle_in_central(cache, slot.record, slot.address, change);
    }

    /// It takes no `Slot`, which would have to be built in memory on the quick path too.
    #[inline(never)]
    fn recycle_in_central(
        &self,
        mut cache: Option<CacheGuard<'_>>,
        record: Stored<Record>,
        address: Address,
        change: Change,
    ) {
        let slot = Slot::at(record, address);
        let mut central = self.central();
        if let Some(cache) = &mut cache {
            cache.report(&mut central);
        }
        central.tally.count(change);
        match (&mut cache, slot.record.origin) {
            (Some(cache), Origin::Main) if central.sleep_state == SleepState::Awake => {
                cache.overflow(slot, &mut central);
            }
            (_, Origin::Main) => central.put(slot),
            // A kernel may be waiting for this free, so it must not reach the backing.
            (_, Origin::Reserve) => return central.put(slot),
        }
        if central.has_excess() {
            drop((central, cache));
            self.release_excess();
        }
    }

    /// Keeps a block pending until `waits` and the work that it inherits have passed. If there is
    /// neither, it is free at once.
    pub(super) fn defer(&self, slot: Slot, size: u64, change: Change, waits: &[SyncPoint]) {
        let mut central = self.central_after_report();
        central.tally.count(change);
        if central.pending.add(slot, size, waits) {
            return central.pending.publish();
        }
        slot.set_free();
        central.put(slot);
        // A kernel may be waiting for the free of a block of the reserve.
        if slot.record.origin == Origin::Main {
            self.release_any_excess(central);
        }
    }
}
