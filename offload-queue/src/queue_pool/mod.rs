//! A pool whose frees wait for queues.

mod backlog;
mod shortage;

pub(crate) use backlog::PendingBlock;

use crate::pending::{Cargo, Pending, UPKEEP_BYTES, UPKEEP_COUNT, defer};
use crate::{BlockStep, Fence, Fences, PoolWatcher, Timeline, Timelines};
use backlog::Backlog;
use offload_hal::{Error, ErrorKind, Result, Seq};
use offload_mem::{
    Address, AllocError, BackingError, BackingFailures, FreeError, Holder, Pool, Sweep,
};
use std::sync::Arc;

/// How many of a queue's newest pending frees an allocation looks through, short of running out.
const REUSE_DEPTH: usize = 32;

/// A [`Pool`] whose frees take effect when the queues that use a block are done with it.
#[derive(Debug)]
pub struct QueuePool {
    backlog: Arc<Backlog>,
    timelines: Arc<Timelines>,
    pending_limit: u64,
}

/// A newly allocated block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Granted {
    /// No work touches it.
    Idle(Address),
    /// Work ahead of it in the asking queue may still touch it. Count that as its first write.
    InQueueOrder(Address),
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

    /// Likewise, and tells `watcher` of its blocks.
    pub fn watched(
        pool: Pool,
        timelines: &Arc<Timelines>,
        pending_limit: u64,
        watcher: Option<Arc<dyn PoolWatcher>>,
    ) -> Self {
        let backlog = Backlog::new(pool, watcher);
        Self { backlog, timelines: Arc::clone(timelines), pending_limit }
    }

    /// The pool itself, for lookups and statistics.
    #[inline]
    pub fn pool(&self) -> &Pool {
        &self.backlog.pool
    }

    /// How many bytes of frees a thread may get ahead of a queue.
    pub fn pending_limit(&self) -> u64 {
        self.pending_limit
    }

    /// Allocates a block. With a `queue`, it may be one whose last use is merely ordered before
    /// that queue, so give none for memory that the CPU will touch.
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
        let (Granted::Idle(address) | Granted::InQueueOrder(address)) = granted;
        self.backlog.note(address, BlockStep::Issued(size));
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
        if self.backlog.blocks() > 0 || self.backlog.watcher.is_some() {
            return None;
        }
        self.pool().try_allocate_as(holder, size, align).ok().flatten()
    }

    #[inline(always)]
    fn grant(&self, request @ Request { queue, .. }: Request<'_>) -> Result<Granted> {
        let pending = self.backlog.blocks();
        if pending > 0 {
            if let Some(granted) = queue.and_then(|queue| self.reuse(queue, queue, request)) {
                return Ok(granted);
            }
            if pending >= UPKEEP_COUNT as u64 || self.backlog.bytes() >= UPKEEP_BYTES {
                self.timelines.busy().iter().for_each(|timeline| timeline.upkeep_if_needed());
            }
        }
        match self.without_growing(request)? {
            Some(granted) => Ok(granted),
            None => self.allocate_slowly(request),
        }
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
        fences: Fences,
    ) -> Result<(), FreeError> {
        if fences.0.iter().all(Fence::has_passed) {
            self.backlog.note(address, BlockStep::Freeing);
            return self.pool().free_as(holder, address).inspect(|()| self.backlog.wake_sleepers());
        }
        self.backlog.note(address, BlockStep::Retiring);
        let retired = self.pool().retire_as(holder, address)?;
        let is_awaitable = fences.0.iter().all(|fence| fence.timeline().is_in(&self.timelines));
        defer(fences, Cargo::Block(self.backlog.add(retired, is_awaitable)));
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
        self.wait_until(|| Ok(None::<()>)).map(drop)
    }

    #[inline]
    fn without_growing(&self, request: Request<'_>) -> Result<Option<Granted>> {
        let address = self.pool().try_allocate_as(request.holder, request.size, request.align);
        Ok(address.map_err(allocation_error)?.map(Granted::Idle))
    }

    #[cold]
    fn allocate_slowly(&self, request: Request<'_>) -> Result<Granted> {
        if self.backlog.blocks() > 0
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
        match self.wait_until(|| self.by_growing(request))? {
            Some(granted) => Ok(granted),
            None => {
                let address = self.pool().allocate_as(request.holder, request.size, request.align);
                address.map(Granted::Idle).map_err(allocation_error)
            }
        }
    }

    /// Looks among the pending frees. It waits only for the asking queue, if that is far behind.
    fn instead_of_growing(&self, request: Request<'_>) -> Result<Option<Granted>> {
        self.timelines.reclaim();
        let (holders, pool) = (self.timelines.busy(), self.backlog.id());
        if let Some(granted) = self.without_growing(request)? {
            return Ok(Some(granted));
        }
        if let Some(queue) = request.queue {
            if let Some(granted) = holders.iter().find_map(|it| self.reuse(it, queue, request)) {
                return Ok(Some(granted));
            }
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
            holder.with_pending(|pending| pending.set_ceiling(pool, self.pending_limit));
        }
        self.timelines.abandoned.set_ceiling(self.pending_limit);
        Ok(None)
    }

    /// `None` if it runs out of memory while pending frees may yet make room.
    fn by_growing(&self, request: Request<'_>) -> Result<Option<Granted>> {
        let may_make_room = self.backlog.blocks() > 0;
        match self.pool().allocate_as(request.holder, request.size, request.align) {
            Err(AllocError::OutOfMemory(_)) if may_make_room => Ok(None),
            address => {
                address.map(|address| Some(Granted::Idle(address))).map_err(allocation_error)
            }
        }
    }

    #[inline]
    fn suits(&self, pending: &Pending, request: Request<'_>) -> bool {
        pending.block().is_some_and(|block| {
            block.pool() == self.backlog.id() && block.retired.suits(request.size, request.align)
        })
    }

    /// Takes a block pending on `holder` whose every use comes before what `queue` runs next.
    #[inline]
    fn reuse(&self, holder: &Timeline, queue: &Timeline, request: Request<'_>) -> Option<Granted> {
        let follows = |fence: &Fence| queue.follows(fence.timeline(), fence.seq());
        let (_, pending) = holder.with_pending(|list| {
            list.take_newest(REUSE_DEPTH, |until, pending| {
                self.suits(pending, request)
                    && queue.follows(holder, Seq(until))
                    && pending.rest.0.iter().all(follows)
            })
        })?;
        Some(Self::reissue(pending.cargo, request))
    }

    fn reuse_behind_a_wait(&self, request: Request<'_>) -> Result<Option<Granted>> {
        let Some(queue) = request.queue else { return Ok(None) };
        for holder in self.timelines.busy() {
            let suits = |_, pending: &Pending| self.suits(pending, request);
            let Some((until, Pending { cargo, mut rest })) =
                holder.with_pending(|list| list.take_newest(usize::MAX, suits))
            else {
                continue;
            };
            rest.0.push(Fence::new(&holder, Seq(until)));
            return match rest.0.iter().try_for_each(|fence| queue.order_after(fence)) {
                Ok(()) => Ok(Some(Self::reissue(cargo, request))),
                Err(error) => {
                    defer(rest, cargo);
                    Err(error)
                }
            };
        }
        Ok(None)
    }

    #[inline]
    fn reissue(cargo: Cargo, request: Request<'_>) -> Granted {
        let Cargo::Block(block) = cargo else { unreachable!("only blocks suit a request") };
        Granted::InQueueOrder(block.reissue(request.holder, request.size, request.align))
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
