//! What waits on a timeline for its work to end.

use crate::allowance::Allowance;
use crate::marker::Marker;
use crate::queue_pool::PendingBlock;
use crate::{DeferredList, Fences};
use offload_hal::{Dependant, holding_up, run_user_code};
use smallvec::SmallVec;

/// The timeline is marked and polled each time that this many more values or bytes wait on it.
pub(crate) const UPKEEP_COUNT: usize = 64;
pub(crate) const UPKEEP_BYTES: u64 = 16 << 20;

/// Tells one pool's blocks from another's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PoolId(pub(crate) usize);

impl PoolId {
    /// Stands for everything that is no pool's block.
    pub(crate) const NONE: Self = Self(0);
}

pub(crate) enum Cargo {
    Block(PendingBlock),
    /// Another queue's event, which must not be recorded again while this queue waits for it.
    Marker(Marker),
    /// A value, and the bytes that it holds.
    Owned(Box<dyn Send>, u64),
}

/// Cargo waits on one timeline at a time, and moves on to the next of its fences.
pub(crate) struct Pending {
    pub(crate) cargo: Cargo,
    pub(crate) rest: Fences,
}

impl Pending {
    #[inline]
    pub(crate) fn block(&self) -> Option<&PendingBlock> {
        match &self.cargo {
            Cargo::Block(block) => Some(block),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn pool(&self) -> PoolId {
        self.block().map_or(PoolId::NONE, PendingBlock::pool)
    }

    #[inline]
    fn bytes(&self) -> u64 {
        match &self.cargo {
            Cargo::Block(block) => block.footprint(),
            Cargo::Marker(_) => 0,
            Cargo::Owned(_, bytes) => *bytes,
        }
    }
}

/// Releases `cargo` once every fence has passed, which may be now. An owned value runs a destructor,
/// so pass one with no lock held.
#[inline]
pub(crate) fn defer(rest: Fences, cargo: Cargo) {
    let mut pending = Pending { cargo, rest };
    while let Some(fence) = pending.rest.pop_unpassed() {
        match fence.timeline().hold(fence.seq(), pending) {
            Some(passed_meanwhile) => pending = passed_meanwhile,
            None => return,
        }
    }
    match pending.cargo {
        Cargo::Block(block) => block.release(),
        Cargo::Marker(marker) => drop(marker),
        // A destructor must not unwind through a caller who has yet to track what it submitted.
        Cargo::Owned(value, _) => {
            _ = holding_up(Dependant::Shutdown, || run_user_code("drop", || drop(value)));
        }
    }
}

#[derive(Default)]
pub(crate) struct PendingList {
    list: DeferredList<Pending>,
    bytes: u64,
    /// The lowest that the count and the bytes have been since the last upkeep.
    floor: (usize, u64),
    shares: SmallVec<[Share; 4]>,
    allowance: Allowance,
}

/// How much of one pool waits in a list.
struct Share {
    pool: PoolId,
    bytes: u64,
    /// With this many bytes here, the pool once had to grow for another queue, or for none.
    ceiling: Option<u64>,
}

impl PendingList {
    #[inline]
    pub(crate) fn push(&mut self, until: u64, pending: Pending) {
        let bytes = pending.bytes();
        self.bytes += bytes;
        self.share_of(pending.pool()).bytes += bytes;
        self.list.push(until, pending);
    }

    #[inline]
    pub(crate) fn pop(&mut self, completed: u64) -> Option<Pending> {
        let pending = self.list.reclaim(completed).next()?;
        self.removed(&pending);
        self.allowance.note_progress(self.bytes);
        Some(pending)
    }

    #[inline]
    pub(crate) fn take_newest(
        &mut self,
        depth: usize,
        wanted: impl FnMut(u64, &Pending) -> bool,
    ) -> Option<(u64, Pending)> {
        self.list.take_newest(depth, wanted).inspect(|(_, pending)| self.removed(pending))
    }

    pub(crate) fn list(&self) -> &DeferredList<Pending> {
        &self.list
    }

    #[inline]
    pub(crate) fn needs_upkeep(&self) -> bool {
        self.list.len() >= self.floor.0 + UPKEEP_COUNT || self.bytes >= self.floor.1 + UPKEEP_BYTES
    }

    pub(crate) fn upkeep_done(&mut self) {
        self.floor = (self.list.len(), self.bytes);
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
            self.shares.push(Share { pool, bytes: 0, ceiling: None });
            self.shares.len() - 1
        });
        &mut self.shares[index]
    }

    #[inline]
    fn removed(&mut self, pending: &Pending) {
        let bytes = pending.bytes();
        self.bytes -= bytes;
        self.share_of(pending.pool()).bytes -= bytes;
        self.floor = (self.floor.0.min(self.list.len()), self.floor.1.min(self.bytes));
    }
}

impl Drop for PendingList {
    /// Whatever is still here was never seen to be out of use.
    fn drop(&mut self) {
        self.list.reclaim(u64::MAX).for_each(std::mem::forget);
    }
}
