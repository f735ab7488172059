//! Deferred frees, and reuse in the order of an embedder's streams.

use super::backing::guarded;
use super::central::Central;
use super::placing::{Reach, Taken};
use super::record::{Origin, Phase, Sighting, Slot};
use super::size_class::Shape;
use super::stats::Change;
use super::{
    Address, AllocError, BackingError, BackingFailures, Backlog, Counters, DeferredFree, FreeError,
    Holder, Point, Pool,
};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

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
    pub fn free_after(&self, address: Address, waits: &[Point]) -> Result<(), FreeError> {
        self.free_after_as(Holder::User, address, waits).map(drop)
    }

    /// Like [`free_after`](Self::free_after), for a block of `holder`'s. Returns the bytes that the
    /// block occupies.
    pub fn free_after_as(
        &self,
        holder: Holder,
        address: Address,
        waits: &[Point],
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
        central.reclaim(Point::new(counter, completed));
        self.shed_if_needed(central);
    }

    /// Asks the pool's [counters](Self::with_counters) how far they are, and ends the frees that
    /// waited for that. It goes on past failures.
    pub fn poll(&self) -> Result<(), BackingFailures> {
        let polled = self.poll_counters();
        self.shed_if_needed(self.central());
        polled
    }

    /// Allocates a block for work on the stream of `counter`. It may take memory whose free waits
    /// for that counter alone, so any other use must be ordered after the stream's work so far.
    #[inline]
    pub fn allocate_on(&self, size: u64, align: u64, counter: u64) -> Result<Address, AllocError> {
        self.allocate_after(Holder::User, size, align, &[Point::end_of(counter)])
            .map(Granted::address)
    }

    /// Like [`allocate_on`](Self::allocate_on), for work that runs after all of `follows`, and for a
    /// block that only `holder` can free.
    pub fn allocate_after(
        &self,
        holder: Holder,
        size: u64,
        align: u64,
        follows: &[Point],
    ) -> Result<Granted, AllocError> {
        if let Some(granted) = self.try_allocate_after(holder, size, align, follows)? {
            return Ok(granted);
        }
        let shape = self.shape(size, align)?;
        self.grow_or_report(shape, size, |central, reach| {
            issue_after(central, holder, shape, size, follows, reach)
        })
    }

    /// Like [`allocate_after`](Self::allocate_after), but gives `None` where that would turn to other
    /// threads' caches and then to the backing.
    pub fn try_allocate_after(
        &self,
        holder: Holder,
        size: u64,
        align: u64,
        follows: &[Point],
    ) -> Result<Option<Granted>, AllocError> {
        if follows.is_empty() || self.pending_blocks() == 0 {
            return Ok(self.try_allocate_as(holder, size, align)?.map(Granted::Idle));
        }
        let shape = self.shape(size, align)?;
        let mut central = self.central_after_report();
        Ok(issue_after(&mut central, holder, shape, size, follows, Reach::Usual))
    }

    /// The work that may still touch the memory of the live block at `address`, from before the
    /// block was allocated. Any free of the block waits for that work too.
    pub fn inherited_waits(&self, address: Address) -> Vec<Point> {
        self.central()
            .pending
            .inherited_by(address)
            .into_iter()
            .flat_map(|free| free.waits())
            .collect()
    }

    /// How many deferred frees have memory pending. It takes no lock.
    #[inline]
    pub fn pending_blocks(&self) -> u64 {
        // Acquire pairs with the Release in `publish`, so zero means that the memory is back.
        self.pending_totals.blocks.load(Acquire)
    }

    /// The requested bytes of those frees. It takes no lock.
    #[inline]
    pub fn pending_bytes(&self) -> u64 {
        self.pending_totals.bytes.load(Relaxed)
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

    /// Ends the life of `holder`'s block at `address`. The caller alone holds it afterwards.
    #[inline]
    pub(super) fn make_pending(&self, holder: Holder, address: Address) -> Option<Sighting> {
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

    pub(super) fn defer(&self, slot: Slot, size: u64, change: Change, waits: &[Point]) {
        let mut central = self.central_after_report();
        central.tally.count(change);
        if central.pending.add(slot, size, waits) {
            return central.pending.publish();
        }
        slot.set_free();
        central.put(slot);
        // A kernel may be waiting for the free of a block of the reserve.
        if slot.record.origin == Origin::Main {
            self.shed_if_needed(central);
        }
    }

    /// Reclaims what the counters say has passed, going on past those that fail.
    pub(super) fn poll_counters(&self) -> Result<(), BackingFailures> {
        let Some(counters) = &self.counters else { return Ok(()) };
        let (awaited, mut failures) = (self.central().pending.newest_points(), Vec::new());
        for Point { counter, .. } in awaited {
            match guarded(|| counters.completed(counter)) {
                Ok(Some(completed)) => self.central().reclaim(Point::new(counter, completed)),
                Ok(None) => {}
                Err(failure) => failures.push(failure),
            }
        }
        BackingFailures::check(failures)
    }

    /// Waits for `point` and reclaims, or returns false if the pool has no way to wait.
    pub(super) fn wait_for(&self, point: Point) -> Result<bool, BackingError> {
        let Some(counters) = &self.counters else { return Ok(false) };
        let has_passed = guarded(|| counters.wait(point))?;
        if has_passed {
            self.central().reclaim(point);
        }
        Ok(has_passed)
    }

    /// The first wait of the oldest deferred free that has one within `limits`.
    pub(super) fn oldest_wait(&self, limits: &[Point]) -> Option<Point> {
        let mut central = self.central();
        let firsts = limits.iter().filter_map(|limit| {
            let (value, number) = central.pending.oldest(limit.counter)?;
            (value <= limit.value).then_some((number, Point::new(limit.counter, value)))
        });
        firsts.min_by_key(|(number, _)| *number).map(|(_, point)| point)
    }
}

#[inline]
fn issue_after(
    central: &mut Central,
    holder: Holder,
    shape: Shape,
    size: u64,
    follows: &[Point],
    reach: Reach,
) -> Option<Granted> {
    let Taken { slot, inherits } = central.take_after(shape, follows, reach)?;
    central.tally.count(Change::Issued(size));
    if inherits {
        slot.issue_inheriting(holder, size);
        return Some(Granted::InQueueOrder(slot.address));
    }
    Some(Granted::Idle(slot.issue(holder, size).base()))
}
