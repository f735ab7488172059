//! A pool's pending blocks, and the threads that sleep until some have come back.

use crate::alarm::Alarm;
use crate::pending::PoolId;
use crate::{BlockStep, PoolWatcher};
use offload_hal::lock;
use offload_hal::sync::{AtomicBool, AtomicU64, Mutex};
use offload_mem::{Address, Holder, Pool, Retired};
use slab::Slab;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// What a pending block holds. It does not lead back to the timelines, so there is no cycle.
#[derive(Debug)]
pub(super) struct Backlog {
    pub(super) pool: Pool,
    pub(super) watcher: Option<Arc<dyn PoolWatcher>>,
    /// The atomics change only under this lock.
    tally: Mutex<Tally>,
    /// Only compared with a limit, hence Relaxed.
    bytes: AtomicU64,
    /// Lowered with Release after a block is back in the pool, to pair with `blocks()`.
    blocks: AtomicU64,
    /// Relaxed: a sleeper looks into the pool after setting it, and a free reads it after changing
    /// the pool, so the pool's own locks order the two.
    has_sleepers: AtomicBool,
}

#[derive(Debug, Default)]
struct Tally {
    next_number: u64,
    /// How many pending blocks have a number.
    numbered: u64,
    sleepers: Slab<Sleeper>,
}

#[derive(Debug)]
struct Sleeper {
    /// It waits only for the blocks with lower numbers, or other threads could keep it for ever.
    first_ignored: u64,
    remaining: u64,
    alarm: Arc<Alarm>,
}

pub(crate) struct PendingBlock {
    backlog: Arc<Backlog>,
    pub(super) retired: Retired,
    /// `None` if it waits for a queue of another set, which no sleeper would ever poll.
    number: Option<u64>,
}

/// A thread's entry among the sleepers.
pub(super) struct Subscription<'a> {
    backlog: &'a Backlog,
    key: usize,
}

impl Backlog {
    pub(super) fn new(pool: Pool, watcher: Option<Arc<dyn PoolWatcher>>) -> Arc<Self> {
        Arc::new(Self {
            pool,
            watcher,
            tally: Mutex::default(),
            bytes: AtomicU64::new(0),
            blocks: AtomicU64::new(0),
            has_sleepers: AtomicBool::new(false),
        })
    }

    #[inline]
    pub(super) fn id(&self) -> PoolId {
        PoolId(std::ptr::from_ref(self).addr())
    }

    #[inline]
    pub(super) fn blocks(&self) -> u64 {
        self.blocks.load(Acquire)
    }

    #[inline]
    pub(super) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    #[inline]
    pub(super) fn note(&self, address: Address, step: BlockStep) {
        if let Some(watcher) = &self.watcher {
            std::hint::cold_path();
            watcher.note(address, step);
        }
    }

    /// Counts a block as pending. Sleepers wait for it only if it `is_awaitable`.
    #[inline]
    pub(super) fn add(self: &Arc<Self>, retired: Retired, is_awaitable: bool) -> PendingBlock {
        let mut tally = lock(&self.tally);
        self.bytes.store(self.bytes() + retired.size(), Relaxed);
        self.blocks.store(self.blocks() + 1, Release);
        let number = is_awaitable.then_some(tally.next_number);
        tally.next_number += 1;
        tally.numbered += u64::from(is_awaitable);
        PendingBlock { backlog: Arc::clone(self), retired, number }
    }

    #[inline]
    fn remove(&self, size: u64, number: Option<u64>) {
        let mut tally = lock(&self.tally);
        self.bytes.store(self.bytes() - size, Relaxed);
        self.blocks.store(self.blocks() - 1, Release);
        tally.numbered -= u64::from(number.is_some());
        for (_, sleeper) in &mut tally.sleepers {
            if number.is_some_and(|number| number < sleeper.first_ignored) {
                sleeper.remaining -= 1;
            }
            sleeper.alarm.ring();
        }
    }

    /// Follows the free of a block that was never pending, which may also make room.
    #[inline]
    pub(super) fn wake_sleepers(&self) {
        if self.has_sleepers.load(Relaxed) {
            std::hint::cold_path();
            lock(&self.tally).sleepers.iter().for_each(|(_, sleeper)| sleeper.alarm.ring());
        }
    }

    /// Has `alarm` rung whenever a block comes back.
    pub(super) fn subscribe(&self, alarm: &Arc<Alarm>) -> Subscription<'_> {
        let mut tally = lock(&self.tally);
        let (first_ignored, remaining) = (tally.next_number, tally.numbered);
        let sleeper = Sleeper { first_ignored, remaining, alarm: Arc::clone(alarm) };
        self.has_sleepers.store(true, Relaxed);
        Subscription { backlog: self, key: tally.sleepers.insert(sleeper) }
    }
}

impl Subscription<'_> {
    /// Whether every block that was pending when it began has come back.
    pub(super) fn is_fulfilled(&self) -> bool {
        lock(&self.backlog.tally).sleepers[self.key].remaining == 0
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let mut tally = lock(&self.backlog.tally);
        tally.sleepers.remove(self.key);
        self.backlog.has_sleepers.store(!tally.sleepers.is_empty(), Relaxed);
    }
}

impl PendingBlock {
    #[inline]
    pub(crate) fn pool(&self) -> PoolId {
        self.backlog.id()
    }

    /// The bytes that it keeps from other uses.
    #[inline]
    pub(crate) fn footprint(&self) -> u64 {
        self.retired.size().max(self.backlog.pool.smallest_block())
    }

    #[inline]
    pub(crate) fn release(self) {
        let Self { backlog, retired, number } = self;
        let size = retired.size();
        backlog.note(retired.address(), BlockStep::Releasing);
        backlog.pool.release(retired).expect("the block was retired from this pool");
        backlog.remove(size, number);
    }

    /// Makes it a live block again. It must suit the size and the alignment.
    #[inline]
    pub(super) fn reissue(self, holder: Holder, new_size: u64, align: u64) -> Address {
        let Self { backlog, retired, number } = self;
        let size = retired.size();
        backlog.note(retired.address(), BlockStep::Releasing);
        let address = backlog.pool.reissue_as(holder, retired, new_size, align);
        backlog.remove(size, number);
        address.expect("the block is this pool's, and suits")
    }
}
