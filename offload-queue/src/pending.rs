//! What waits on a timeline for its work to end.

use crate::DeferredList;
use crate::allowance::Allowance;
use crate::marker::Marker;
use crate::shared_pool::{PoolId, SharedPool};
use offload_hal::{QueueId, Seq};
use smallvec::SmallVec;
use std::sync::Arc;

/// The timeline is marked and polled each time that this many more values or bytes wait on it.
pub(crate) const UPKEEP_COUNT: usize = 64;
pub(crate) const UPKEEP_BYTES: u64 = 16 << 20;

/// What is kept from being dropped while work may use it.
pub(crate) enum Retained {
    /// Another queue's event, which must not be recorded again while this queue waits for it.
    Marker(Marker),
    /// A value, and the bytes that it holds.
    Owned(Box<dyn Send>, u64),
}

/// Something that is retained until several fences have passed. It waits on one timeline at a time,
/// and `rest` has the fences that it moves on to afterwards.
pub(crate) struct Pending<Rest> {
    pub(crate) retained: Retained,
    pub(crate) rest: Rest,
}

impl<Rest> Pending<Rest> {
    #[inline]
    fn bytes(&self) -> u64 {
        match &self.retained {
            Retained::Marker(_) => 0,
            Retained::Owned(_, bytes) => *bytes,
        }
    }
}

/// The values that wait for one queue, and a count of each pool's blocks that do.
///
/// The pools keep the blocks. When one reuses a block, the count here stays too high until the next
/// [`recount`](Self::recount), which therefore comes before every decision.
pub(crate) struct PendingList<Rest> {
    queue: QueueId,
    list: DeferredList<Pending<Rest>>,
    /// Values and blocks together.
    count: usize,
    bytes: u64,
    /// The lowest that the count and the bytes have been since the last upkeep.
    floor: (usize, u64),
    shares: SmallVec<[Share; 4]>,
    allowance: Allowance,
}

/// How much of one pool waits for the queue.
#[derive(Default)]
struct Share {
    pool: PoolId,
    bytes: u64,
    /// With this many bytes here, the pool once had to grow for another queue, or for none.
    ceiling: Option<u64>,
    /// The pool, until it has been told that this work is over.
    awaits: Option<(Arc<SharedPool>, Seq)>,
    /// The first work that a block waited for at the last recount.
    oldest: Option<u64>,
}

impl<Rest> PendingList<Rest> {
    pub(crate) fn new(queue: QueueId) -> Self {
        let (list, shares, allowance) = Default::default();
        Self { queue, list, count: 0, bytes: 0, floor: (0, 0), shares, allowance }
    }

    #[inline]
    pub(crate) fn push(&mut self, until: u64, pending: Pending<Rest>) {
        self.add(PoolId::NONE, pending.bytes());
        self.list.push(until, pending);
    }

    /// Counts a block of `bytes` whose free in `pool` waits for `until`.
    #[inline]
    pub(crate) fn push_block(&mut self, until: Seq, pool: &Arc<SharedPool>, bytes: u64) {
        let share = self.add(pool.id(), bytes);
        let (_, newest) = share.awaits.get_or_insert_with(|| (Arc::clone(pool), until));
        *newest = until.max(*newest);
    }

    #[inline]
    pub(crate) fn pop(&mut self, completed: u64) -> Option<Pending<Rest>> {
        let pending = self.list.reclaim(completed).next()?;
        self.count -= 1;
        self.bytes -= pending.bytes();
        self.share_of(PoolId::NONE).bytes -= pending.bytes();
        self.lower_floor();
        self.allowance.note_progress(self.bytes);
        Some(pending)
    }

    /// The pools that want to hear of the queue's progress.
    #[inline]
    pub(crate) fn pools(&self) -> SmallVec<[Arc<SharedPool>; 3]> {
        self.shares.iter().filter_map(|share| Some(Arc::clone(&share.awaits.as_ref()?.0))).collect()
    }

    /// Notes that those pools have heard that work up to `passed` is over.
    pub(crate) fn pools_reclaimed(&mut self, passed: Seq) {
        let earlier_count = self.count;
        for share in &mut self.shares {
            if share.awaits.take_if(|(_, newest)| *newest <= passed).is_some() {
                (share.bytes, share.oldest) = (0, None);
            }
        }
        self.recount();
        if self.count < earlier_count {
            self.allowance.note_progress(self.bytes);
        }
    }

    /// Asks the pools how much still waits.
    pub(crate) fn recount(&mut self) -> &mut Self {
        (self.count, self.bytes) = (self.list.len(), 0);
        for share in &mut self.shares {
            if let Some((shared, _)) = &share.awaits {
                let backlog = shared.pool.backlog(self.queue.number());
                (share.bytes, share.oldest) = (backlog.bytes, backlog.oldest);
                self.count += backlog.blocks as usize;
            }
            self.bytes += share.bytes;
        }
        self.lower_floor();
        self
    }

    /// Whether there is a value to release or a pool to tell.
    pub(crate) fn holds_anything(&self) -> bool {
        !self.list.is_empty() || self.shares.iter().any(|share| share.awaits.is_some())
    }

    /// The first work that a value or a block waits for.
    pub(crate) fn oldest(&self) -> Option<u64> {
        self.shares.iter().filter_map(|share| share.oldest).chain(self.list.oldest()).min()
    }

    #[inline]
    pub(crate) fn needs_upkeep(&self) -> bool {
        self.count >= self.floor.0 + UPKEEP_COUNT || self.bytes >= self.floor.1 + UPKEEP_BYTES
    }

    pub(crate) fn upkeep_done(&mut self) {
        self.floor = (self.count, self.bytes);
    }

    /// Whether more than `limit` bytes of `pool` wait here, allowing for stalls.
    pub(crate) fn is_over(&self, pool: PoolId, limit: u64) -> bool {
        self.shares
            .iter()
            .any(|share| share.pool == pool && share.bytes > self.allowance.raise(limit))
    }

    /// If more than `limit` bytes of `pool` wait here, makes their number a ceiling.
    pub(crate) fn set_ceiling(&mut self, pool: PoolId, limit: u64) {
        let share = self.share_of(pool);
        if share.bytes > limit {
            share.ceiling = Some(share.bytes.min(share.ceiling.unwrap_or(u64::MAX)));
        }
    }

    #[inline]
    pub(crate) fn is_at_a_ceiling(&self) -> bool {
        let reaches =
            |share: &Share| share.ceiling.is_some_and(|it| share.bytes >= self.allowance.raise(it));
        self.shares.iter().any(reaches)
    }

    pub(crate) fn note_stall(&mut self) {
        self.allowance.note_stall(self.bytes);
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    #[inline]
    fn share_of(&mut self, pool: PoolId) -> &mut Share {
        let index = self.shares.iter().position(|share| share.pool == pool).unwrap_or_else(|| {
            self.shares.push(Share { pool, ..Share::default() });
            self.shares.len() - 1
        });
        &mut self.shares[index]
    }

    #[inline]
    fn add(&mut self, pool: PoolId, bytes: u64) -> &mut Share {
        self.count += 1;
        self.bytes += bytes;
        let share = self.share_of(pool);
        share.bytes += bytes;
        share
    }

    #[inline]
    fn lower_floor(&mut self) {
        self.floor = (self.floor.0.min(self.count), self.floor.1.min(self.bytes));
    }
}

impl<Rest> Drop for PendingList<Rest> {
    /// Whatever is still here was never seen to be out of use.
    fn drop(&mut self) {
        self.list.reclaim(u64::MAX).for_each(std::mem::forget);
        self.recount();
        self.shares.drain(..).filter(|share| share.oldest.is_some()).for_each(std::mem::forget);
    }
}
