//! The caches of one pool, and how a thread finds its own.

use super::thread_cache::ThreadCache;
use super::thread_slot::{self, SLOTS};
use crate::biased::{BiasedGuard, BiasedMutex, Caller, FavouriteGuard};
use crate::pool::lookup::{Link, Store};
use crate::pool::sync::{Mutex, MutexGuard};
use std::sync::PoisonError;

/// The lock's favourite is whichever thread owns the cache's slot.
type Cache = BiasedMutex<ThreadCache>;
pub(crate) type CacheGuard<'a> = BiasedGuard<'a, ThreadCache>;
pub(crate) type QuickGuard<'a> = FavouriteGuard<'a, ThreadCache>;

pub(crate) struct ThreadCaches {
    by_slot: Box<[Link<Cache>; SLOTS]>,
    /// Owns the caches. Lock order: this, then the caches.
    store: Mutex<Store<Cache>>,
}

/// Every cache's lock, and the one that keeps new caches from being made.
pub(crate) struct LockedCaches<'a> {
    _caches: Vec<CacheGuard<'a>>,
    _store: MutexGuard<'a, Store<Cache>>,
}

impl ThreadCaches {
    pub(crate) fn new() -> Self {
        let by_slot = Box::new(std::array::from_fn(|_| Link::default()));
        Self { by_slot, store: Mutex::new(Store::default()) }
    }

    /// This thread's cache, if that can be had without an atomic instruction or a call.
    #[inline(always)]
    pub(crate) fn own_if_biased(&self) -> Option<QuickGuard<'_>> {
        self.by_slot[thread_slot::owned()?].get_ref()?.lock_if_favourite(Caller::OWNER)
    }

    /// This thread's cache. `None` while another thread is using it, or this one is exiting.
    #[inline(always)]
    pub(crate) fn own(&self) -> Option<CacheGuard<'_>> {
        self.own_if_biased().map(QuickGuard::widen).or_else(|| self.find_own())
    }

    #[inline(never)]
    fn find_own(&self) -> Option<CacheGuard<'_>> {
        let slot = thread_slot::current()?;
        let link = &self.by_slot[slot];
        link.get_ref().or_else(|| self.create(link))?.try_lock_as(caller_at(slot))
    }

    #[cold]
    fn create<'a>(&self, link: &'a Link<Cache>) -> Option<&'a Cache> {
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        if link.get().is_none() {
            link.set(Some(store.add(Cache::new(ThreadCache::new()))));
        }
        link.get_ref()
    }

    /// It revokes this thread's bias too, or a forked child could inherit a revoker's lock.
    pub(crate) fn lock_all(&self) -> LockedCaches<'_> {
        let store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        let caches = self.by_slot.iter().filter_map(Link::get_ref);
        let caches = caches.map(|cache| cache.lock_as(Caller::ANYONE)).collect();
        LockedCaches { _caches: caches, _store: store }
    }

    /// Locks each cache that has been created, as the iterator gets to it.
    pub(crate) fn each(&self) -> impl Iterator<Item = CacheGuard<'_>> {
        let links = self.by_slot.iter().enumerate();
        links.filter_map(|(slot, link)| Some(link.get_ref()?.lock_as(caller_at(slot))))
    }
}

fn caller_at(slot: usize) -> Caller {
    if thread_slot::owned() == Some(slot) { Caller::OWNER } else { Caller::ANYONE }
}
