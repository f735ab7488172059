//! Deferred frees, and reuse in the order of an embedder's streams.

use super::state::Pool;
use crate::pool::central::{Central, Change};
use crate::pool::interface::{
    Address, AllocError, BackingFailures, Backlog, Counters, DeferredFree, FreeError, Holder,
    SyncPoint,
};
use crate::pool::policy::{Effort, Taken};
use crate::pool::size_class::Shape;

/// A newly allocated block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Granted {
    /// No work touches it.
    Idle(Address),
    /// Work that the request follows may still touch it.
    InQueueOrder(Address),
}

impl Granted {
    /// The block's address.
    #[inline]
    pub fn address(self) -> Address {
        let (Self::Idle(address) | Self::InQueueOrder(address)) = self;
        address
    }
}

/// Streams: frees that wait for completion counters, and allocations that need not wait for them.
impl Pool {
    /// Has the pool poll `counters` before it grows or trims, and wait for them before it fails or
    /// sleeps. Without them, it learns of progress only through [`reclaim`](Self::reclaim).
    #[must_use]
    pub fn with_counters(mut self, counters: impl Counters) -> Self {
        self.counters = Some(Box::new(counters));
        self
    }

    /// Calls `observer` with the address of each deferred free when it ends, or when a new block
    /// first takes some of its memory. It runs under the pool's lock, so it must not use the pool.
    #[must_use]
    pub fn with_pending_observer(self, observer: impl Fn(Address) + Send + Sync + 'static) -> Self {
        self.central().pending.observer = Some(Box::new(observer));
        self
    }

    /// Frees a block, with the checks of [`free`](Self::free), but keeps its memory from other
    /// streams until all of `waits` have passed. Unless `waits` is empty, it never calls the backing.
    #[inline]
    pub fn free_after(&self, address: Address, waits: &[SyncPoint]) -> Result<(), FreeError> {
        self.free_after_as(Holder::User, address, waits).map(drop)
    }

    /// Like [`free_after`](Self::free_after), for a block of `holder`'s. Returns the bytes that the
    /// block occupies.
    pub fn free_after_as(
        &self,
        holder: Holder,
        address: Address,
        waits: &[SyncPoint],
    ) -> Result<u64, FreeError> {
        let block = self
            .make_pending(holder, address)
            .ok_or_else(|| self.why_not_freed(holder, address))?;
        self.defer(block.slot, block.size(), Change::Freed(block.size()), waits);
        Ok(block.slot.capacity)
    }

    /// Says that `counter` has reached `completed`, which ends the frees that waited for that.
    pub fn reclaim(&self, counter: u64, completed: u64) {
        let mut central = self.central();
        central.reclaim(SyncPoint::new(counter, completed));
        self.release_any_excess(central);
    }

    /// Asks the pool's [counters](Self::with_counters) how far they are, and ends the frees that
    /// waited for that. It goes on past failures.
    pub fn poll(&self) -> Result<(), BackingFailures> {
        let polled = self.poll_counters();
        self.release_any_excess(self.central());
        polled
    }

    /// Allocates a block for work on the stream of `counter`. It may take memory whose free waits
    /// for that counter alone, so any other use must be ordered after the stream's work so far.
    #[inline]
    pub fn allocate_on(&self, size: u64, align: u64, counter: u64) -> Result<Address, AllocError> {
        self.allocate_after(Holder::User, size, align, &[SyncPoint::end_of(counter)])
            .map(Granted::address)
    }

    /// Like [`allocate_on`](Self::allocate_on), for work that runs after all of `follows`, and for a
    /// block that only `holder` can free.
    pub fn allocate_after(
        &self,
        holder: Holder,
        size: u64,
        align: u64,
        follows: &[SyncPoint],
    ) -> Result<Granted, AllocError> {
        if let Some(granted) = self.try_allocate_after(holder, size, align, follows)? {
            return Ok(granted);
        }
        let shape = self.shape(size, align)?;
        self.grow_or_report(shape, size, |central, effort| {
            issue_after(central, holder, shape, size, follows, effort)
        })
    }

    /// Like [`allocate_after`](Self::allocate_after), but gives `None` where that would turn to other
    /// threads' caches and then to the backing.
    pub fn try_allocate_after(
        &self,
        holder: Holder,
        size: u64,
        align: u64,
        follows: &[SyncPoint],
    ) -> Result<Option<Granted>, AllocError> {
        if follows.is_empty() || self.pending_blocks() == 0 {
            return Ok(self.try_allocate_as(holder, size, align)?.map(Granted::Idle));
        }
        let shape = self.shape(size, align)?;
        let mut central = self.central_after_report();
        Ok(issue_after(&mut central, holder, shape, size, follows, Effort::Usual))
    }

    /// The work that may still touch the memory of the live block at `address`, from before the
    /// block was allocated. Any free of the block waits for that work too.
    pub fn inherited_waits(&self, address: Address) -> Vec<SyncPoint> {
        match self.central().pending.inherited_by(address) {
            Some(free) => free.waits().collect(),
            None => Vec::new(),
        }
    }

    /// The deferred frees that wait for `counter`.
    pub fn backlog(&self, counter: u64) -> Backlog {
        self.central().pending.backlog(counter)
    }

    /// Every deferred free that has memory pending, oldest first.
    pub fn deferred_frees(&self) -> Vec<DeferredFree> {
        let central = self.central();
        let mut pending =
            Vec::from_iter(central.pending.iter().filter(|free| !free.is_inherited()));
        pending.sort_by_key(|free| free.number);
        pending
            .into_iter()
            .map(|free| DeferredFree { bytes: free.capacity, waits: free.waits().collect() })
            .collect()
    }
}

#[inline]
fn issue_after(
    central: &mut Central,
    holder: Holder,
    shape: Shape,
    size: u64,
    follows: &[SyncPoint],
    effort: Effort,
) -> Option<Granted> {
    let Taken { slot, inherits } = central.take_after(shape, follows, effort)?;
    central.tally.count(Change::Issued(size));
    if inherits {
        slot.issue_inheriting(holder, size);
        return Some(Granted::InQueueOrder(slot.address));
    }
    Some(Granted::Idle(slot.issue(holder, size).base()))
}
