//! The pool as callers see it: allocate, free and look up.

use super::backing::Backing;
use super::central::Central;
use super::page_map::PageMap;
use super::pending::Totals;
use super::placing::Reach;
use super::record::{Origin, Phase, Record, Sighting, Slot};
use super::size_class::{Shape, Span};
use super::sleep::Wakefulness;
use super::snapshot::Labels;
use super::stats::Change;
use super::store::{Link, Stored};
use super::sync::{Condvar, Mutex, MutexGuard, OwnerGuard, OwnerLock};
use super::thread_cache::ThreadCache;
use super::thread_slot::{self, SLOTS};
use super::visit::Visit;
use super::{
    Address, AllocError, BackingFailures, Block, Chunk, ChunkBacking, Counters, FreeError, Holder,
    PoolOptions, Stats, VirtualBacking,
};
use std::fmt;
use std::sync::{Arc, PoisonError};

/// A thread-safe pool of memory that it never touches.
///
/// Dropping it is [`close`](Self::close) with nobody to hear of failures.
pub struct Pool {
    pub(super) map: Arc<PageMap>,
    caches: Box<[Link<OwnerLock<ThreadCache>>; SLOTS]>,
    pub(super) options: PoolOptions,
    pub(super) backing: Backing,
    pub(super) counters: Option<Box<dyn Counters>>,
    pub(super) pending_totals: Arc<Totals>,
    /// Also notified when the pool has gone to sleep or woken.
    pub(super) backing_call_ended: Condvar,
    pub(super) labels: Mutex<Labels>,
    /// Boxed apart from the fields above, which every thread reads all the time.
    central: Box<Mutex<Central>>,
}

impl Pool {
    /// A pool that grows by separate chunks.
    pub fn with_chunks(backing: impl ChunkBacking, options: PoolOptions) -> Self {
        Self::new(Backing::Chunks(Box::new(backing)), options)
    }

    /// A pool that maps extents into ranges of addresses. It wastes less than one on chunks, since
    /// a block can span extents, and it can [sleep](Self::sleep).
    pub fn with_virtual_memory(backing: impl VirtualBacking, options: PoolOptions) -> Self {
        let options = PoolOptions { chunk_for_each_block: false, ..options };
        Self::new(Backing::Virtual(Box::new(backing)), options)
    }

    fn new(backing: Backing, options: PoolOptions) -> Self {
        let central = Central::new(options, &backing);
        Self {
            map: central.map.map(),
            caches: Box::new(std::array::from_fn(|_| Link::default())),
            options,
            backing,
            counters: None,
            pending_totals: Arc::clone(&central.pending.totals),
            backing_call_ended: Condvar::new(),
            labels: Mutex::new(Labels::default()),
            central: Box::new(Mutex::new(central)),
        }
    }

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
            None => Ok(self.take_from_central(holder, self.shape(size, align)?, size)),
            cached => Ok(cached),
        }
    }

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
        let cache = self.own_cache();
        if let Some(block) = cache.as_ref().and_then(|cache| cache.newest)
            && block.base() == address
            && block.state.is(Phase::live_for(holder))
            && block.change_to(block.state.with(Phase::Free))
        {
            self.recycle(cache, block.slot, Change::Freed(block.size()));
            return Some(block.size());
        }
        let Some(block) = self.end_life(holder, address) else {
            drop(cache);
            // Returning the `Option` as it is would make callers test the quick paths' results too.
            let size = self.free_inheriting(holder, address)?;
            return Some(size);
        };
        self.recycle(cache, block.slot, Change::Freed(block.size()));
        Some(block.size())
    }

    /// The live block whose requested bytes include `address`. It takes no lock.
    #[inline(always)]
    pub fn lookup(&self, address: Address) -> Option<Block> {
        let found = self.find_live(address)?;
        found.confirm().then(|| self.block(&found))
    }

    /// Like [`lookup`](Self::lookup), with the chunk or range around the block. It serves memory
    /// that is named by a handle and an offset.
    #[inline(always)]
    pub fn locate(&self, address: Address) -> Option<(Block, Chunk)> {
        let found = self.find_live(address)?;
        let chunk = found.chunk()?;
        found.confirm().then(|| (self.block(&found), chunk))
    }

    /// Empties every thread's cache, gives all idle chunks and extents back, and says how many
    /// bytes that was. It goes on past failures, and reports those of earlier frees too.
    pub fn trim(&self) -> Result<u64, BackingFailures> {
        let mut visit = self.gather_idle_memory();
        let bytes = visit.shrink(u64::MAX);
        visit.release_empty_ranges();
        visit.finish().map(|()| bytes)
    }

    /// Polls the counters and empties the caches. The visit starts with the poll's failures.
    pub(super) fn gather_idle_memory(&self) -> Visit<'_> {
        let polled = self.poll_counters();
        self.drain_caches();
        let mut visit = Visit::new(self);
        visit.failures.extend(polled.err().into_iter().flat_map(BackingFailures::into_vec));
        visit
    }

    /// Gives all memory back, live blocks included, going on past failures.
    pub fn close(self) -> Result<(), BackingFailures> {
        self.give_back_everything()
    }

    /// The current counts.
    pub fn stats(&self) -> Stats {
        let mut thread_cached_bytes = 0;
        self.for_each_cache(|cache, _| thread_cached_bytes += cache.bytes);
        self.central().stats(thread_cached_bytes)
    }

    pub(super) fn block(&self, found: &Sighting) -> Block {
        let PoolOptions { kind, owner, .. } = self.options;
        Block { base: found.base(), size: found.size(), kind, owner, holder: found.state.holder() }
    }

    #[inline(always)]
    pub(super) fn find_live(&self, address: Address) -> Option<Sighting> {
        let found = self.map.find(address.0)?;
        (found.state.is_live() && found.holds(address)).then_some(found)
    }

    /// Makes `holder`'s live block at `address` free, unless it inherits. The caller alone holds it
    /// afterwards.
    #[inline(always)]
    fn end_life(&self, holder: Holder, address: Address) -> Option<Sighting> {
        let found = self.map.find(address.0)?;
        let is_live = found.base() == address && found.state.is(Phase::live_for(holder));
        (is_live && found.change_to(found.state.with(Phase::Free))).then_some(found)
    }

    #[cold]
    pub(super) fn why_not_freed(&self, holder: Holder, address: Address) -> FreeError {
        match self.lookup(address) {
            Some(block) if block.holder != holder => FreeError::OtherHolder(address),
            _ => self.why_not_a_block(address),
        }
    }

    #[cold]
    pub(super) fn why_not_a_block(&self, address: Address) -> FreeError {
        match self.lookup(address) {
            Some(Block { base, .. }) if base != address => FreeError::Interior { address, base },
            _ => FreeError::NotAllocated(address),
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
        let mut cache = self.own_cache()?;
        let slot = cache.take(size, align)?;
        Some(cache.issue(slot, holder, size))
    }

    #[inline(never)]
    fn take_from_central(&self, holder: Holder, shape: Shape, size: u64) -> Option<Address> {
        let mut cache = self.own_cache();
        if let (Some(cache), Shape::Large(span)) = (&mut cache, shape)
            && let Some(slot) = cache.take_large(span)
        {
            return Some(cache.issue(slot, holder, size));
        }
        let mut central = self.central();
        if let Some(cache) = &mut cache {
            cache.report(&mut central);
            if central.tally.blocks == 0 && central.note_first_request(shape) {
                cache.drain(&mut central);
            }
        }
        let slot = central.take(shape, Reach::Usual)?;
        if let (Some(cache), Shape::Small(class)) = (&mut cache, shape) {
            cache.refill(class, &mut central);
        }
        central.tally.count(Change::Issued(size));
        let block = slot.issue(holder, size);
        if let Some(cache) = &mut cache {
            cache.newest = Some(block);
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
        if let Some(address) = self.take_from_central(holder, shape, size) {
            return Ok(address);
        }
        self.grow_or_report(shape, size, |central, reach| {
            let slot = central.take(shape, reach)?;
            central.tally.count(Change::Issued(size));
            Some(slot.issue(holder, size).base())
        })
    }

    pub(super) fn out_of_memory(&self, requested: u64) -> AllocError {
        AllocError::OutOfMemory(Box::new(self.shortage(requested)))
    }

    /// Takes back a block that has just become free.
    #[inline(always)]
    pub(super) fn recycle(
        &self,
        mut cache: Option<OwnerGuard<'_, ThreadCache>>,
        slot: Slot,
        change: Change,
    ) {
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
        mut cache: Option<OwnerGuard<'_, ThreadCache>>,
        record: Stored<Record>,
        address: Address,
        change: Change,
    ) {
        let slot = Slot::at(record, address);
        if let Some(cache) = &mut cache
            && record.origin == Origin::Main
            && cache.keep_large(slot)
        {
            return cache.tally.count(change);
        }
        let mut central = self.central();
        if let Some(cache) = &mut cache {
            cache.report(&mut central);
        }
        central.tally.count(change);
        match (&mut cache, slot.record.origin) {
            (Some(cache), Origin::Main) if central.wakefulness == Wakefulness::Awake => {
                cache.overflow(slot, &mut central);
            }
            (_, Origin::Main) => central.put(slot),
            // A kernel may be waiting for this free, so it must not reach the backing.
            (_, Origin::Reserve) => return central.put(slot),
        }
        if central.should_shed() {
            drop((central, cache));
            self.shed();
        }
    }

    /// Gives back idle memory past the release threshold.
    #[inline]
    pub(super) fn shed_if_needed(&self, central: MutexGuard<'_, Central>) {
        if central.should_shed() {
            drop(central);
            self.shed();
        }
    }

    #[cold]
    fn shed(&self) {
        self.drain_caches();
        let mut visit = Visit::new(self);
        let excess = visit.central().idle_past_threshold();
        visit.shrink(excess);
        let first_failure = visit.failures.drain(..).next();
        let unreported = &mut visit.central().unreported;
        *unreported = unreported.take().or(first_failure);
    }

    #[inline]
    pub(super) fn count(&self, change: Change) {
        match self.own_cache() {
            Some(mut cache) => cache.tally.count(change),
            None => self.central().tally.count(change),
        }
    }

    /// `None` while another thread is using the cache, or this one is exiting.
    #[inline(always)]
    pub(super) fn own_cache(&self) -> Option<OwnerGuard<'_, ThreadCache>> {
        let link = &self.caches[thread_slot::current()?];
        link.get_ref().or_else(|| self.create_cache(link))?.try_lock()
    }

    #[cold]
    fn create_cache<'a>(
        &self,
        link: &'a Link<OwnerLock<ThreadCache>>,
    ) -> Option<&'a OwnerLock<ThreadCache>> {
        let mut central = self.central();
        if link.get().is_none() {
            link.set(Some(central.caches.add(OwnerLock::new(ThreadCache::new()))));
        }
        link.get_ref()
    }

    pub(super) fn for_each_cache(&self, mut visit: impl FnMut(&mut ThreadCache, &mut Central)) {
        for cache in self.caches.iter().filter_map(Link::get_ref) {
            let mut cache = cache.lock();
            let mut central = self.central();
            cache.report(&mut central);
            visit(&mut cache, &mut central);
        }
    }

    pub(super) fn drain_caches(&self) {
        self.for_each_cache(ThreadCache::drain);
    }

    /// The central state, once it knows what this thread's cache has counted.
    #[inline]
    pub(super) fn central_after_report(&self) -> MutexGuard<'_, Central> {
        let cache = self.own_cache();
        let mut central = self.central();
        if let Some(mut cache) = cache {
            cache.report(&mut central);
        }
        central
    }

    #[inline]
    pub(super) fn central(&self) -> MutexGuard<'_, Central> {
        self.central.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let _ = self.give_back_everything();
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("options", &self.options).finish_non_exhaustive()
    }
}
