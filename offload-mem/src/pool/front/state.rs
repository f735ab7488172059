//! The pool's parts, its locks, and its creation and end.

use crate::pool::cache::{ThreadCache, ThreadCaches};
use crate::pool::central::{Central, Change};
use crate::pool::interface::{
    AllocError, Backing, BackingFailures, ChunkBacking, Counters, OutOfMemory, PoolOptions, Stats,
    VirtualBacking,
};
use crate::pool::lookup::{Labels, PageMap};
use crate::pool::pending::Totals;
use crate::pool::session::BackingSession;
use crate::pool::sync::{Condvar, Mutex, MutexGuard};
use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, PoisonError};

/// A thread-safe pool of memory that it never touches.
///
/// Dropping it is [`close`](Self::close) with its failures ignored.
pub struct Pool {
    pub(super) map: Arc<PageMap>,
    pub(super) caches: ThreadCaches,
    /// The settings at the start. The central state has the budget of now.
    pub(super) options: PoolOptions,
    pub(super) backing: Backing,
    pub(super) counters: Option<Box<dyn Counters>>,
    pending_totals: Arc<Totals>,
    backing_call_ended: Condvar,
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
            caches: ThreadCaches::new(),
            options,
            backing,
            counters: None,
            pending_totals: Arc::clone(&central.pending.totals),
            backing_call_ended: Condvar::new(),
            labels: Mutex::new(Labels::default()),
            central: Box::new(Mutex::new(central)),
        }
    }

    /// Gives all memory back, live blocks included, going on past failures.
    pub fn close(self) -> Result<(), BackingFailures> {
        self.session().give_back_everything()
    }

    /// The current counts.
    pub fn stats(&self) -> Stats {
        let mut thread_cached_bytes = 0;
        self.for_each_cache(|cache, _| thread_cached_bytes += cache.bytes);
        self.central().stats(thread_cached_bytes)
    }

    /// The most bytes that the pool may hold from its backing.
    pub fn budget(&self) -> Option<u64> {
        self.central().options.budget
    }

    /// Changes the [budget](PoolOptions::budget). A pool that holds more already does not grow until
    /// it is back within the budget; [`trim`](Self::trim) gives its idle memory back at once.
    pub fn set_budget(&self, bytes: Option<u64>) {
        self.central().options.budget = bytes;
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

    /// A report on the pool as it is now, for an embedder that refuses a request itself.
    pub fn shortage(&self, requested: u64) -> OutOfMemory {
        OutOfMemory { requested, budget: self.budget(), stats: self.stats() }
    }

    pub(super) fn out_of_memory(&self, requested: u64) -> AllocError {
        AllocError::OutOfMemory(Box::new(self.shortage(requested)))
    }

    #[inline]
    pub(super) fn count(&self, change: Change) {
        match self.caches.own() {
            Some(mut cache) => cache.tally.count(change),
            None => self.central().tally.count(change),
        }
    }

    pub(super) fn for_each_cache(&self, mut action: impl FnMut(&mut ThreadCache, &mut Central)) {
        for mut cache in self.caches.each() {
            let mut central = self.central();
            cache.report(&mut central);
            action(&mut cache, &mut central);
        }
    }

    pub(super) fn drain_caches(&self) {
        self.for_each_cache(ThreadCache::drain);
    }

    /// The central state, once it knows what this thread's cache has counted.
    #[inline]
    pub(super) fn central_after_report(&self) -> MutexGuard<'_, Central> {
        let cache = self.caches.own();
        let mut central = self.central();
        if let Some(mut cache) = cache {
            cache.report(&mut central);
        }
        central
    }

    pub(super) fn session(&self) -> BackingSession<'_> {
        BackingSession::new(&self.backing, &self.central, &self.backing_call_ended)
    }

    #[inline]
    pub(super) fn central(&self) -> MutexGuard<'_, Central> {
        self.central.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let _ = self.session().give_back_everything();
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("options", &self.options).finish_non_exhaustive()
    }
}
