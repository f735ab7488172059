//! The free blocks that each thread keeps, so that most calls need not take the central lock.

mod caches;
mod thread_cache;
mod thread_slot;

pub(crate) use caches::{CacheGuard, LockedCaches, QuickGuard, ThreadCaches};
pub(crate) use thread_cache::ThreadCache;
