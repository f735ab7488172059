//! A pool whose frees wait for queues.

mod shortage;

use crate::pending::{UPKEEP_BYTES, UPKEEP_COUNT};
use crate::shared_pool::SharedPool;
use crate::{BlockStep, Fence, Fences, PoolWatcher, Timeline, Timelines};
use offload_hal::{Error, ErrorKind, Result};
use offload_mem::{
    Address, AllocError, BackingError, BackingFailures, DeferredFree, FreeError, Granted, Holder,
    Pool, Sweep, SyncPoint,
};
use shortage::fence_at;
use smallvec::SmallVec;
use std::sync::Arc;

/// How many pending blocks an allocation tries to take behind a wait. A block of the right size
/// may still have the wrong alignment.
const REUSE_ATTEMPTS: usize = 32;

/// A [`Pool`] whose frees take effect when the queues that use a block are done with it.
#[derive(Debug)]
pub struct QueuePool {
    shared: Arc<SharedPool>,
    timelines: Arc<Timelines>,
    pending_limit: u64,
}

#[derive(Clone, Copy)]
struct Request<'a> {
    holder: Holder,
    size: u64,
    align: u64,
    queue: Option<&'a Arc<Timeline>>,
}

impl QueuePool {
    /// Wraps `pool`. A thread that gets more than `pending_limit` bytes of frees ahead of a queue
    /// is slowed to that queue's pace, so that the pool stops growing.
    pub fn new(pool: Pool, timelines: &Arc<Timelines>, pending_limit: u64) -> Self {
        Self::watched(pool, timelines, pending_limit, None)
    }

    /// Like [`new`](Self::new), and tells `watcher` of its blocks.
    pub fn watched(
        pool: Pool,
        timelines: &Arc<Timelines>,
        pending_limit: u64,
        watcher: Option<Arc<dyn PoolWatcher>>,
    ) -> Self {
        let shared = SharedPool::new(pool, watcher);
        Self { shared, timelines: Arc::clone(timelines), pending_limit }
    }

    /// The pool itself, for lookups and statistics.
    #[inline]
    pub fn pool(&self) -> &Pool {
        &self.shared.pool
    }

    /// How many bytes of frees a thread may get ahead of a queue.
    pub fn pending_limit(&self) -> u64 {
        self.pending_limit
    }

    /// Allocates a block. With a `queue`, it may be one whose last use is merely ordered before
    /// that queue: count that as its first write, and give no queue for memory that the CPU will touch.
    #[inline]
    pub fn allocate(
        &self,
        size: u64,
        align: u64,
        queue: Option<&Arc<Timeline>>,
    ) -> Result<Granted> {
        self.allocate_as(Holder::User, size, align, queue)
    }

    /// Like [`allocate`](Self::allocate), for a block that only `holder` can free.
    #[inline]
    pub fn allocate_as(
        &self,
        holder: Holder,
        size: u64,
        align: u64,
        queue: Option<&Arc<Timeline>>,
    ) -> Result<Granted> {
        let granted = self.grant(Request { holder, size, align, queue })?;
        self.shared.note(granted.address(), BlockStep::Issued(size));
        Ok(granted)
    }

    /// The usual case of [`allocate`](Self::allocate), in few instructions: nothing is pending or
    /// watching, and the pool need not grow.
    #[inline(always)]
    pub fn try_allocate(&self, size: u64, align: u64) -> Option<Address> {
        self.try_allocate_as(Holder::User, size, align)
    }

    /// Like [`try_allocate`](Self::try_allocate), for a block that only `holder` can free.
    #[inline(always)]
    pub fn try_allocate_as(&self, holder: Holder, size: u64, align: u64) -> Option<Address> {
        if self.pool().pending_blocks() > 0 || self.shared.watcher.is_some() {
            return None;
        }
        self.pool().try_allocate_as(holder, size, align).ok().flatten()
    }

    #[inline(always)]
    fn grant(&self, request: Request<'_>) -> Result<Granted> {
        let Some(granted) = self.without_growing(request)? else {
            return self.allocate_slowly(request);
        };
        let is_piling_up = || {
            self.pool().pending_blocks() >= UPKEEP_COUNT as u64
                || self.pool().pending_bytes() >= UPKEEP_BYTES
        };
        if matches!(granted, Granted::Idle(_)) && is_piling_up() {
            for timeline in self.timelines.busy().iter() {
                timeline.upkeep_if_needed();
            }
        }
        Ok(granted)
    }

    /// Frees the block at `address` once every fence has passed.
    #[inline]
    pub fn free_after(&self, address: Address, fences: Fences) -> Result<(), FreeError> {
        self.free_after_as(Holder::User, address, fences)
    }

    /// Like [`free_after`](Self::free_after), for a block of `holder`'s.
    #[inline]
    pub fn free_after_as(
        &self,
        holder: Holder,
        address: Address,
        mut fences: Fences,
    ) -> Result<(), FreeError> {
        fences.0.retain(|fence| !fence.has_passed());
        if fences.0.is_empty() {
            self.shared.note(address, BlockStep::Freeing);
            self.pool().free_as(holder, address)?;
            self.shared.wake_sleepers();
            return Ok(());
        }
        self.shared.note(address, BlockStep::Retiring);
        let waits = SmallVec::<[SyncPoint; 2]>::from_iter(fences.0.iter().map(Fence::point));
        let bytes = self.pool().free_after_as(holder, address, &waits)?;
        for fence in &fences.0 {
            fence.timeline().hold_block(fence.seq(), &self.shared, bytes);
        }
        Ok(())
    }

    /// Gives idle memory back to the backing, and says how many bytes.
    pub fn trim(&self) -> Result<u64> {
        self.pool().trim().map_err(|failures| backing_error("trim", failures))
    }

    /// See [`Pool::sweep`].
    pub fn sweep(&self, patience: u32) -> Result<Sweep> {
        self.pool().sweep(patience).map_err(|failures| backing_error("sweep", failures))
    }

    /// See [`Pool::grow_reserve`]. Pending frees are waited for before it fails.
    pub fn grow_reserve(&self, bytes: u64) -> Result<()> {
        if self.pool().grow_reserve(bytes).is_ok() {
            return Ok(());
        }
        self.drain()?;
        self.pool().grow_reserve(bytes).map(drop).map_err(allocation_error)
    }

    /// Waits for the frees that are pending now, except those that wait for the calling code.
    pub fn drain(&self) -> Result<()> {
        shortage::wait_until(&self.shared, &self.timelines, || Ok(None::<()>)).map(drop)
    }

    /// The work that is over before the block's first use, where that can matter.
    #[inline]
    fn followed(&self, request: Request<'_>) -> SmallVec<[SyncPoint; 4]> {
        let queue = request.queue.filter(|_| self.pool().pending_blocks() > 0);
        queue.map(|queue| queue.followed()).unwrap_or_default()
    }

    #[inline]
    fn without_growing(
        &self,
        request @ Request { holder, size, align, .. }: Request<'_>,
    ) -> Result<Option<Granted>> {
        let follows = self.followed(request);
        self.pool().try_allocate_after(holder, size, align, &follows).map_err(allocation_error)
    }

    fn growing(&self, request: Request<'_>) -> Result<Granted, AllocError> {
        self.pool().allocate_after(
            request.holder,
            request.size,
            request.align,
            &self.followed(request),
        )
    }

    #[cold]
    fn allocate_slowly(&self, request: Request<'_>) -> Result<Granted> {
        if self.pool().pending_blocks() > 0
            && let Some(granted) = self.instead_of_growing(request)?
        {
            return Ok(granted);
        }
        if let Some(granted) = self.by_growing(request)? {
            return Ok(granted);
        }
        if let Some(granted) = self.reuse_behind_a_wait(request)? {
            return Ok(granted);
        }
        match shortage::wait_until(&self.shared, &self.timelines, || self.by_growing(request))? {
            Some(granted) => Ok(granted),
            None => self.growing(request).map_err(allocation_error),
        }
    }

    /// Polls the queues. It waits only for the asking queue, if that is far behind.
    fn instead_of_growing(&self, request: Request<'_>) -> Result<Option<Granted>> {
        self.timelines.reclaim();
        let (holders, pool) = (self.timelines.busy(), self.shared.id());
        if let Some(granted) = self.without_growing(request)? {
            return Ok(Some(granted));
        }
        if let Some(queue) = request.queue {
            while queue.wait_if_over(pool, self.pending_limit)? {
                if let Some(granted) = self.without_growing(request)? {
                    return Ok(Some(granted));
                }
            }
        }
        // The pool is about to grow. Whoever feeds another queue that is far behind pays for that,
        // by waiting when they submit.
        for holder in
            holders.iter().filter(|it| request.queue.is_none_or(|own| own.id() != it.id()))
        {
            holder.with_pending(|pending| pending.recount().set_ceiling(pool, self.pending_limit));
        }
        self.timelines.abandoned.set_ceiling(self.pending_limit);
        Ok(None)
    }

    /// `None` if it runs out of memory while pending frees may yet make room.
    fn by_growing(&self, request: Request<'_>) -> Result<Option<Granted>> {
        let may_make_room = self.pool().pending_blocks() > 0;
        match self.growing(request) {
            Err(AllocError::OutOfMemory(_)) if may_make_room => Ok(None),
            granted => granted.map(Some).map_err(allocation_error),
        }
    }

    /// Takes a pending block of about the right size, and makes the asking queue wait for its work.
    /// With no such block it is better to wait for whichever queue makes room first, since the one
    /// chosen here may be blocked for long.
    fn reuse_behind_a_wait(
        &self,
        Request { holder, size, align, queue }: Request<'_>,
    ) -> Result<Option<Granted>> {
        let Some(queue) = queue else { return Ok(None) };
        let (busy, mut frees) = (self.timelines.busy(), self.pool().deferred_frees());
        frees.retain(|free| {
            free.bytes.checked_sub(size).is_some_and(|spare| spare <= (size / 4).max(256))
                && free.waits.iter().all(|wait| fence_at(&busy, *wait).is_some())
        });
        let take = |free: &DeferredFree| {
            self.pool().try_allocate_after(holder, size, align, &free.waits).transpose()
        };
        let granted = frees.iter().rev().take(REUSE_ATTEMPTS).find_map(take).transpose();
        let Some(granted) = granted.map_err(allocation_error)? else { return Ok(None) };
        let waits = self.pool().inherited_waits(granted.address());
        let mut fences = waits.iter().filter_map(|wait| fence_at(&busy, *wait));
        if let Err(error) = fences.try_for_each(|fence| queue.order_after(&fence)) {
            // The block keeps what it inherited, so it becomes pending again.
            self.pool().try_free_as(holder, granted.address());
            return Err(error);
        }
        Ok(Some(granted))
    }
}

#[cold]
fn allocation_error(error: AllocError) -> Error {
    const CALL: &str = "allocate";
    match error {
        AllocError::OutOfMemory(report) => Error::caused_by(ErrorKind::OutOfMemory, CALL, *report),
        AllocError::TooLarge(_) => Error::caused_by(ErrorKind::OutOfMemory, CALL, error),
        AllocError::Backing(failures) => backing_error(CALL, failures),
        _ => Error::caused_by(ErrorKind::InvalidArgument, CALL, error),
    }
}

/// Gives the device's own errors back, where the backing wrapped some.
fn backing_error(call: &'static str, failures: BackingFailures) -> Error {
    let errors = failures.into_vec().into_iter().map(|failure| match failure {
        BackingError::Failed(cause) => match cause.downcast::<Error>() {
            Ok(error) => *error,
            Err(cause) => Error::new(ErrorKind::Driver, call, cause.to_string()),
        },
        _ => Error::caused_by(ErrorKind::OutOfMemory, call, failure),
    });
    Error::collect(errors.map(Err)).expect_err("there is at least one failure")
}
