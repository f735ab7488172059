//! Which queues last read and wrote each range of a piece of memory.

use crate::{Fence, Fences, Timeline};
use offload_hal::sync::AtomicU64;
use offload_hal::{Error, Result, Seq};
use offload_mem::biased::BiasedMutex;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// When a queue has used twice this many ranges, the nearest are joined until this many are left.
const RANGES_PER_QUEUE: usize = 8;

/// Values of [`Usage::only_queue`] that are no queue's number.
const NO_QUEUE: u64 = 0;
const SEVERAL_QUEUES: u64 = u64::MAX;

/// What an operation does with a piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads, so it may run beside other readers.
    Read,
    /// It writes, and may read too.
    Write,
}

/// Some bytes of a piece of memory, counted from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteRange {
    /// The first of them.
    pub start: u64,
    /// The one after the last.
    pub end: u64,
}

impl ByteRange {
    /// `size` bytes from `start` on.
    #[inline]
    pub fn new(start: u64, size: u64) -> Self {
        Self { start, end: start + size }
    }

    /// How many they are.
    #[inline]
    pub fn size(self) -> u64 {
        self.end - self.start
    }

    /// Some of them, given by their positions within this range.
    #[must_use]
    #[inline]
    pub fn part(self, within: Self) -> Self {
        Self { start: self.start + within.start, end: self.start + within.end }
    }

    /// Whether the two share a byte.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }

    /// The least range that holds both.
    #[must_use]
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// The last uses of a piece of memory, by queue and by range. A failed write is never forgotten, so
/// that nobody reads what it left.
///
/// The record keeps at most 16 ranges for a queue, so it may order more work than it must. Calls
/// for uses that conflict must not race, which a caller's borrows usually see to.
#[derive(Debug)]
pub struct Usage {
    uses: BiasedMutex<Uses>,
    /// The number of the queue that has all of `uses`, so that admitting it takes no lock. It is
    /// written under the lock. Release pairs with the Acquire in `admit`, whose caller must come
    /// after any work that was seen to end and then forgotten.
    only_queue: AtomicU64,
}

type Uses = SmallVec<[Use; 1]>;

#[derive(Clone, Debug)]
struct Use {
    timeline: Arc<Timeline>,
    bytes: ByteRange,
    last_write: Seq,
    last_use: Seq,
}

impl Use {
    /// The operation that a new access must come after.
    #[inline]
    fn conflict(&self, access: Access) -> Seq {
        if access == Access::Read { self.last_write } else { self.last_use }
    }

    #[inline]
    fn is_settled(&self, access: Access) -> bool {
        self.timeline.has_passed(self.conflict(access))
            && !self.timeline.has_failed(self.last_write)
    }

    #[inline]
    fn holds_up(&self, bytes: ByteRange, access: Access) -> bool {
        self.bytes.overlaps(bytes) && !self.is_settled(access)
    }

    #[inline]
    fn is_of(&self, queue: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.timeline, queue)
    }

    #[inline]
    fn extend_to(&mut self, last_write: Seq, last_use: Seq) {
        self.last_write = self.last_write.max(last_write);
        self.last_use = self.last_use.max(last_use);
    }
}

impl Default for Usage {
    #[inline]
    fn default() -> Self {
        Self { uses: BiasedMutex::default(), only_queue: AtomicU64::new(NO_QUEUE) }
    }
}

impl Usage {
    /// Orders `queue` after the work of other queues that conflicts with this access to `bytes`.
    #[inline]
    pub fn admit(&self, queue: &Arc<Timeline>, bytes: ByteRange, access: Access) -> Result<()> {
        let only_queue = self.only_queue.load(Acquire);
        if only_queue == queue.id().number() || only_queue == NO_QUEUE {
            return Ok(());
        }
        self.admit_among_others(queue, bytes, access)
    }

    #[inline(never)]
    fn admit_among_others(
        &self,
        queue: &Arc<Timeline>,
        bytes: ByteRange,
        access: Access,
    ) -> Result<()> {
        self.unsettled(bytes, access).iter().try_for_each(|last| {
            queue.order_after(&Fence::new(&last.timeline, last.conflict(access)))?;
            queue.depend_on(&Fence::new(&last.timeline, last.last_write))
        })
    }

    /// Notes that operation `seq` of `queue` uses `bytes`.
    #[inline(always)]
    pub fn record(&self, queue: &Arc<Timeline>, seq: Seq, bytes: ByteRange, access: Access) {
        let last_write = if access == Access::Write { seq } else { Seq(0) };
        let mut uses = self.uses.lock();
        match uses.first_mut() {
            Some(last) if last.is_of(queue) && last.bytes == bytes => {
                last.extend_to(last_write, seq)
            }
            Some(_) => self.record_among_others(&mut uses, queue, bytes, last_write, seq),
            None => {
                uses.push(Use { timeline: Arc::clone(queue), bytes, last_write, last_use: seq });
                self.only_queue.store(queue.id().number(), Release);
            }
        }
    }

    /// The use ends up first, where a repeat of it is found at once.
    #[inline(never)]
    fn record_among_others(
        &self,
        uses: &mut Uses,
        queue: &Arc<Timeline>,
        bytes: ByteRange,
        last_write: Seq,
        last_use: Seq,
    ) {
        let mut ranges = 0;
        for (index, last) in uses.iter_mut().enumerate().filter(|(_, last)| last.is_of(queue)) {
            if last.bytes == bytes {
                last.extend_to(last_write, last_use);
                return uses.swap(0, index);
            }
            ranges += 1;
        }
        uses.push(Use { timeline: Arc::clone(queue), bytes, last_write, last_use });
        let newest = uses.len() - 1;
        uses.swap(0, newest);
        if ranges == 0 {
            self.forget_settled(uses);
        } else if ranges >= 2 * RANGES_PER_QUEUE {
            self.forget_settled(uses);
            join_nearest(uses, queue);
        }
    }

    fn forget_settled(&self, uses: &mut Uses) {
        uses.retain(|last| !last.is_settled(Access::Write));
        let only_queue = match uses.first() {
            None => NO_QUEUE,
            Some(first) if uses.iter().all(|last| last.is_of(&first.timeline)) => {
                first.timeline.id().number()
            }
            Some(_) => SEVERAL_QUEUES,
        };
        self.only_queue.store(only_queue, Release);
    }

    /// Sets a marker after the unfinished work of `queue` that uses `bytes` and more. Another queue
    /// can then wait for that work, and take the other bytes, without also waiting for what `queue`
    /// is about to do with these.
    pub fn mark_wider_uses(&self, queue: &Arc<Timeline>, bytes: ByteRange) {
        let is_wider = |last: &&Use| {
            last.is_of(queue) && last.bytes.overlaps(bytes) && last.bytes.hull(bytes) != bytes
        };
        let newest = self.uses.lock().iter().filter(is_wider).map(|last| last.last_use).max();
        if let Some(seq) = newest.filter(|seq| !queue.has_passed(*seq)) {
            queue.mark_through(seq);
        }
    }

    /// Whether the CPU may make this access to `bytes` now. It asks no driver.
    #[inline]
    pub fn is_settled(&self, bytes: ByteRange, access: Access) -> bool {
        !self.uses.lock().iter().any(|last| last.holds_up(bytes, access))
    }

    /// Blocks until the CPU may make this access to `bytes`.
    #[inline]
    pub fn wait(&self, bytes: ByteRange, access: Access) -> Result<()> {
        if self.is_settled(bytes, access) {
            return Ok(());
        }
        self.wait_for_unsettled(bytes, access)
    }

    fn wait_for_unsettled(&self, bytes: ByteRange, access: Access) -> Result<()> {
        Error::collect(self.unsettled(bytes, access).iter().map(|last| {
            last.timeline.wait_until_passed(last.conflict(access), None)?;
            last.timeline.outcome(last.last_write)
        }))
    }

    /// Empties the record into the fences that the memory must outlive.
    #[inline]
    pub fn take_fences(&mut self) -> Fences {
        let uses = self.uses.get_mut();
        if uses.len() > 1 {
            join_by_queue(uses);
        }
        uses.drain(..).map(|last| Fence::new(&last.timeline, last.last_use)).collect()
    }

    /// One use for each queue that holds this access up.
    fn unsettled(&self, bytes: ByteRange, access: Access) -> SmallVec<[Use; 4]> {
        let mut uses = self.uses.lock();
        if self.only_queue.load(Relaxed) == SEVERAL_QUEUES {
            self.forget_settled(&mut uses);
        }
        let mut found = uses.iter().filter(|last| last.holds_up(bytes, access)).cloned().collect();
        drop(uses);
        join_by_queue(&mut found);
        found
    }
}

fn join(kept: &mut Use, other: &Use) {
    kept.bytes = kept.bytes.hull(other.bytes);
    kept.extend_to(other.last_write, other.last_use);
}

/// Leaves one use for each queue.
fn join_by_queue<A: smallvec::Array<Item = Use>>(uses: &mut SmallVec<A>) {
    uses.sort_unstable_by_key(|last| last.timeline.id());
    uses.dedup_by(|next, kept| {
        let is_joined = next.is_of(&kept.timeline);
        if is_joined {
            join(kept, next);
        }
        is_joined
    });
}

/// Joins the ranges of `queue` across its narrowest gaps, until few are left. A wide gap is the more
/// likely to be another queue's.
fn join_nearest(uses: &mut Uses, queue: &Arc<Timeline>) {
    uses.sort_unstable_by_key(|last| (!last.is_of(queue), last.bytes.start));
    let own = uses.partition_point(|last| last.is_of(queue));
    if own <= RANGES_PER_QUEUE {
        return;
    }
    // Each gap, with the index of the range after it.
    let mut gaps = SmallVec::<[(u64, usize); 2 * RANGES_PER_QUEUE]>::new();
    let mut end = uses[0].bytes.end;
    for (index, last) in uses[..own].iter().enumerate().skip(1) {
        gaps.push((last.bytes.start.saturating_sub(end), index));
        end = end.max(last.bytes.end);
    }
    let (_, widest_closed, _) = gaps.select_nth_unstable(own - RANGES_PER_QUEUE - 1);
    let (widest_closed, mut index) = (*widest_closed, 0);
    uses.dedup_by(|next, kept| {
        index += 1;
        let gap = next.bytes.start.saturating_sub(kept.bytes.end);
        let is_joined = index < own && (gap, index) <= widest_closed;
        if is_joined {
            join(kept, next);
        }
        is_joined
    });
}
