//! A pool as its timelines hold it, and the threads that sleep until some of its blocks come back.

use crate::parker::Parker;
use crate::{BlockStep, PoolWatcher};
use offload_hal::sync::{AtomicBool, Mutex};
use offload_hal::{QueueId, Seq, lock};
use offload_mem::{Address, Pool};
use slab::Slab;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Tells one pool's blocks from another's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct PoolId(pub(crate) usize);

impl PoolId {
    /// Stands for everything that is no pool's block.
    pub(crate) const NONE: Self = Self(0);
}

/// A timeline keeps this alive while blocks wait for it. It does not lead back to the timelines,
/// so there is no cycle. The pool's counters are the numbers of queues.
#[derive(Debug)]
pub(crate) struct SharedPool {
    pub(crate) pool: Pool,
    pub(crate) watcher: Option<Arc<dyn PoolWatcher>>,
    sleepers: Mutex<Slab<Arc<Parker>>>,
    /// Relaxed: a sleeper looks into the pool after setting it, and a free reads it after changing
    /// the pool, so the pool's own locks order the two.
    has_sleepers: AtomicBool,
}

/// A thread's entry among the sleepers.
pub(crate) struct Subscription<'a> {
    shared: &'a SharedPool,
    key: usize,
}

impl SharedPool {
    pub(crate) fn new(mut pool: Pool, watcher: Option<Arc<dyn PoolWatcher>>) -> Arc<Self> {
        if let Some(watcher) = watcher.clone() {
            pool = pool.with_pending_observer(move |at| watcher.note(at, BlockStep::Releasing));
        }
        let (sleepers, has_sleepers) = (Mutex::default(), AtomicBool::new(false));
        Arc::new(Self { pool, watcher, sleepers, has_sleepers })
    }

    #[inline]
    pub(crate) fn id(&self) -> PoolId {
        PoolId(std::ptr::from_ref(self).addr())
    }

    #[inline]
    pub(crate) fn note(&self, address: Address, step: BlockStep) {
        if let Some(watcher) = &self.watcher {
            std::hint::cold_path();
            watcher.note(address, step);
        }
    }

    /// Ends the frees that waited for the work of `queue` up to `passed`. It may call the backing.
    pub(crate) fn reclaim(&self, queue: QueueId, passed: Seq) {
        self.pool.reclaim(queue.number(), passed.0);
        self.wake_sleepers();
    }

    /// Must be called after anything that may have made room.
    #[inline]
    pub(crate) fn wake_sleepers(&self) {
        if self.has_sleepers.load(Relaxed) {
            std::hint::cold_path();
            for (_, parker) in lock(&self.sleepers).iter() {
                parker.unpark();
            }
        }
    }

    /// Has `parker` unparked whenever a block comes back.
    pub(crate) fn subscribe(&self, parker: &Arc<Parker>) -> Subscription<'_> {
        let mut sleepers = lock(&self.sleepers);
        self.has_sleepers.store(true, Relaxed);
        Subscription { shared: self, key: sleepers.insert(Arc::clone(parker)) }
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let mut sleepers = lock(&self.shared.sleepers);
        sleepers.remove(self.key);
        self.shared.has_sleepers.store(!sleepers.is_empty(), Relaxed);
    }
}
