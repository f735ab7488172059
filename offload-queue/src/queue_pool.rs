//! A pool whose frees wait for queues.

use crate::pending::{Cargo, Pending, UPKEEP_BYTES, UPKEEP_COUNT, defer};
use crate::{BlockStep, Fence, Fences, PoolWatcher, Timeline, Timelines};
use offload_hal::{Error, ErrorKind, Result, Seq, in_worker};
use offload_mem::{Address, AllocError, BackingError, BackingFailures, FreeError, Pool, Retired};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

/// How many of a queue's newest pending frees an allocation looks through, short of running out.
const REUSE_DEPTH: usize = 32;

/// A [`Pool`] whose frees take effect when the queues that use a block are done with it.
#[derive(Debug)]
pub struct QueuePool {
    shared: Arc<Shared>,
    timelines: Arc<Timelines>,
    pending_limit: u64,
}

/// What a pending block holds. It does not lead back to the timelines, so there is no cycle.
#[derive(Debug)]
struct Shared {
    pool: Pool,
    /// Only compared with limits, hence Relaxed.
    pending_bytes: AtomicU64,
    /// Lowered with Release after a block is back in the pool, to pair with `pending_blocks()`.
    pending_blocks: AtomicU64,
    watcher: Option<Arc<dyn PoolWatcher>>,
}

pub(crate) struct PendingBlock {
    shared: Arc<Shared>,
    retired: Retired,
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
    size: u64,
    align: u64,
    queue: Option<&'a Arc<Timeline>>,
}

impl Shared {
    #[inline]
    fn note(&self, address: Address, step: BlockStep) {
        if let Some(watcher) = &self.watcher {
            std::hint::cold_path();
            watcher.note(address, step);
        }
    }

    #[inline]
    fn settle(&self, size: u64) {
        self.pending_bytes.fetch_sub(size, Relaxed);
        self.pending_blocks.fetch_sub(1, Release);
    }
}

impl PendingBlock {
    #[inline]
    pub(crate) fn size(&self) -> u64 {
        self.retired.size()
    }

    #[inline]
    pub(crate) fn release(self) {
        let size = self.size();
        self.shared.note(self.retired.address(), BlockStep::Releasing);
        self.shared.pool.release(self.retired).expect("the block was retired from this pool");
        self.shared.settle(size);
    }
}

impl QueuePool {
    /// Wraps `pool`. While more than `pending_limit` bytes are pending, an allocation waits for
    /// them before it grows the pool.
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
        let shared = Shared { pool, pending_bytes: 0.into(), pending_blocks: 0.into(), watcher };
        Self { shared: Arc::new(shared), timelines: Arc::clone(timelines), pending_limit }
    }

    /// The pool itself, for lookups and statistics.
    #[inline]
    pub fn pool(&self) -> &Pool {
        &self.shared.pool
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
        let granted = self.grant(Request { size, align, queue })?;
        let (Granted::Idle(address) | Granted::InQueueOrder(address)) = granted;
        self.shared.note(address, BlockStep::Issued(size));
        Ok(granted)
    }

    /// The usual case of [`allocate`](Self::allocate), in few instructions: nothing is pending or
    /// watching, and the pool need not grow.
    #[inline(always)]
    pub fn try_allocate(&self, size: u64, align: u64) -> Option<Address> {
        if self.pending_blocks() > 0 || self.shared.watcher.is_some() {
            return None;
        }
        self.pool().try_allocate(size, align).ok().flatten()
    }

    #[inline(always)]
    fn grant(&self, request @ Request { queue, .. }: Request<'_>) -> Result<Granted> {
        let pending = self.pending_blocks();
        if pending > 0 {
            if let Some(granted) = queue.and_then(|queue| self.reuse(queue, queue, request)) {
                return Ok(granted);
            }
            if pending >= UPKEEP_COUNT as u64 || self.pending_bytes() >= UPKEEP_BYTES {
                self.timelines.snapshot().iter().for_each(|timeline| timeline.upkeep_if_needed());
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
        if fences.0.iter().all(Fence::has_passed) {
            self.shared.note(address, BlockStep::Freeing);
            return self.pool().free(address);
        }
        self.shared.note(address, BlockStep::Retiring);
        let retired = self.pool().retire(address)?;
        self.shared.pending_bytes.fetch_add(retired.size(), Relaxed);
        self.shared.pending_blocks.fetch_add(1, Relaxed);
        defer(fences, Cargo::Block(PendingBlock { shared: Arc::clone(&self.shared), retired }));
        Ok(())
    }

    /// Gives idle memory back to the backing, and says how many bytes.
    pub fn trim(&self) -> Result<u64> {
        self.pool().trim().map_err(|failures| backing_error("trim", failures))
    }

    /// See [`Pool::grow_reserve`]. Pending frees are waited for before it fails.
    pub fn grow_reserve(&self, bytes: u64) -> Result<()> {
        if self.pool().grow_reserve(bytes).is_ok() {
            return Ok(());
        }
        self.drain()?;
        self.pool().grow_reserve(bytes).map(drop).map_err(allocation_error)
    }

    /// Waits for the frees that are pending now. In a callback it does nothing.
    pub fn drain(&self) -> Result<()> {
        self.wait_until(|| Ok(None::<()>)).map(drop)
    }

    #[inline]
    fn pending_blocks(&self) -> u64 {
        self.shared.pending_blocks.load(Acquire)
    }

    #[inline]
    fn pending_bytes(&self) -> u64 {
        self.shared.pending_bytes.load(Relaxed)
    }

    #[inline]
    fn without_growing(&self, request: Request<'_>) -> Result<Option<Granted>> {
        let address = self.pool().try_allocate(request.size, request.align);
        Ok(address.map_err(allocation_error)?.map(Granted::Idle))
    }

    #[cold]
    fn allocate_slowly(&self, request: Request<'_>) -> Result<Granted> {
        if self.pending_blocks() > 0 {
            self.timelines.reclaim();
            let holders = self.timelines.snapshot();
            let ordered = |queue| holders.iter().find_map(|held| self.reuse(held, queue, request));
            if let Some(granted) =
                self.without_growing(request)?.or_else(|| ordered(request.queue?))
            {
                return Ok(granted);
            }
            let smallest = self.shared.pool.smallest_block();
            let within_limit =
                || self.pending_bytes().max(self.pending_blocks() * smallest) <= self.pending_limit;
            let granted = self.wait_until(|| {
                let granted = self.without_growing(request)?;
                Ok((granted.is_some() || within_limit()).then_some(granted))
            })?;
            if let Some(granted) = granted.flatten() {
                return Ok(granted);
            }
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
                let address = self.pool().allocate(request.size, request.align);
                address.map(Granted::Idle).map_err(allocation_error)
            }
        }
    }

    /// `None` if it runs out of memory while pending frees may yet make room.
    fn by_growing(&self, request: Request<'_>) -> Result<Option<Granted>> {
        let may_make_room = self.pending_blocks() > 0;
        match self.pool().allocate(request.size, request.align) {
            Err(AllocError::OutOfMemory(_)) if may_make_room => Ok(None),
            address => {
                address.map(|address| Some(Granted::Idle(address))).map_err(allocation_error)
            }
        }
    }

    #[inline]
    fn suits(&self, pending: &Pending, request: Request<'_>) -> bool {
        self.own_block(pending)
            .is_some_and(|block| block.retired.suits(request.size, request.align))
    }

    #[inline]
    fn own_block<'a>(&self, pending: &'a Pending) -> Option<&'a PendingBlock> {
        pending.block().filter(|block| Arc::ptr_eq(&block.shared, &self.shared))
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
        Some(self.reissue(pending.cargo, request))
    }

    fn reuse_behind_a_wait(&self, request: Request<'_>) -> Result<Option<Granted>> {
        let Some(queue) = request.queue else { return Ok(None) };
        for holder in self.timelines.snapshot() {
            let suits = |_, pending: &Pending| self.suits(pending, request);
            let Some((until, Pending { cargo, mut rest })) =
                holder.with_pending(|list| list.take_newest(usize::MAX, suits))
            else {
                continue;
            };
            rest.0.push(Fence::new(&holder, Seq(until)));
            return match rest.0.iter().try_for_each(|fence| queue.order_after(fence)) {
                Ok(()) => Ok(Some(self.reissue(cargo, request))),
                Err(error) => {
                    defer(rest, cargo);
                    Err(error)
                }
            };
        }
        Ok(None)
    }

    #[inline]
    fn reissue(&self, cargo: Cargo, request: Request<'_>) -> Granted {
        let Cargo::Block(block) = cargo else { unreachable!("only blocks suit a request") };
        let size = block.size();
        self.shared.note(block.retired.address(), BlockStep::Releasing);
        let address = self.pool().reissue(block.retired, request.size, request.align);
        self.shared.settle(size);
        Granted::InQueueOrder(address.expect("the block is this pool's, and suits"))
    }

    /// Waits for the frees that are pending now, trying `attempt` first and after each progress.
    fn wait_until<T>(&self, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        /// Queues take turns, since any one of them may be blocked for long.
        const TURN: Duration = Duration::from_millis(1);
        /// A block that another thread is reclaiming is in no list, for as long as that thread is
        /// off its core. The limit is for blocks that a failed queue has leaked.
        const TURNS_FOR_STRAGGLERS: u32 = 2000;
        /// Blocks that were freed behind later work get only a short while.
        const TURNS_FOR_LATECOMERS: u32 = 20;

        let first = attempt()?;
        if first.is_some() || in_worker() {
            return Ok(first);
        }
        let horizon: SmallVec<[Fence; 8]> =
            self.timelines.snapshot().iter().map(Timeline::tail).collect();
        let (mut for_stragglers, mut for_latecomers) = (TURNS_FOR_STRAGGLERS, TURNS_FOR_LATECOMERS);
        let (mut tried_at, mut tried) = (u64::MAX, Instant::now());
        while for_stragglers > 0 && for_latecomers > 0 && tried_at > 0 {
            let mut waited = false;
            for tail in &horizon {
                if let Some(oldest) = self.oldest_on(tail) {
                    tail.timeline().outlast(oldest, Some(TURN))?;
                    waited = true;
                }
            }
            let pending = self.pending_blocks();
            // Now and then also without progress: another thread may have freed an idle block.
            if pending != tried_at || tried.elapsed() > 10 * TURN {
                (tried_at, tried) = (pending, Instant::now());
                if let Some(done) = attempt()? {
                    return Ok(Some(done));
                }
            }
            if !waited && pending > 0 {
                if self.listed_blocks() < pending {
                    for_stragglers -= 1;
                } else {
                    for_latecomers -= 1;
                }
                std::thread::sleep(TURN);
            }
        }
        Ok(None)
    }

    /// The first operation up to `tail` that a block of this pool waits for.
    fn oldest_on(&self, tail: &Fence) -> Option<Seq> {
        tail.timeline().with_pending(|pending| {
            let mut due = pending.list().iter().take_while(|(until, _)| *until <= tail.seq().0);
            due.find(|(_, pending)| self.own_block(pending).is_some()).map(|(until, _)| Seq(until))
        })
    }

    /// How many of this pool's blocks wait on a timeline.
    fn listed_blocks(&self) -> u64 {
        let on = |timeline: &Arc<Timeline>| {
            timeline.with_pending(|pending| {
                pending.list().iter().filter_map(|(_, pending)| self.own_block(pending)).count()
            })
        };
        self.timelines.snapshot().iter().map(on).sum::<usize>() as u64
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
