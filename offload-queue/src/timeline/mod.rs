//! One queue's numbered operations, and the fences on them.
//!
//! A fence holds its timeline, and a timeline holds fences on the other queues that it waits for, so
//! the two are defined together here. The files below add their operations, lowest first: `release`
//! frees what waited for finished work, `marking` and `timing` record markers, `observe` learns that
//! work has ended, `wait` blocks for that, `back_pressure` slows a submitter, `submit` adds
//! operations, `dependencies` ties them to other queues, and `close` ends the queue.

pub(crate) mod back_pressure;
mod close;
mod dependencies;
mod marking;
mod observe;
mod release;
pub(crate) mod submit;
mod timing;
mod wait;

use crate::QueueDevice;
use crate::history::History;
use crate::marker::Marker;
use crate::pending::{Pending, PendingList};
use crate::shared_pool::SharedPool;
use crate::sleepers::Sleepers;
use crate::stopwatch::Stopwatch;
use crate::watchlist::Watchlist;
use offload_hal::sync::{AtomicBool, AtomicU64, Condvar, Mutex};
use offload_hal::{Device, Error, ErrorKind, Process, Queue, QueueId, Result, Seq, SyncPoint};
use offload_mem::biased::BiasedMutex;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock, Weak};

/// The top bit of `Timeline::submitted`, set while the timeline is on its watchlist as busy. While it
/// is set the word changes only under the history's lock, so that a submit, and a scan that finds the
/// queue idle, cannot miss each other.
const LISTED: u64 = 1 << 63;

/// A queue and what is known of its progress. Made by [`Timelines::open`](crate::Timelines::open).
pub struct Timeline {
    id: QueueId,
    device: Arc<QueueDevice>,
    this: Weak<Timeline>,
    watchlist: Arc<Watchlist<Timeline>>,
    process: Process,
    /// The submit lock. Lock order: this, then the others here; `pending`, then a pool's lock; and the
    /// watchlist's, then `history`. Most are biased, since one thread usually feeds a queue and waits for it.
    submit_state: BiasedMutex<SubmitState>,
    /// The newest operation, and `LISTED`.
    submitted: AtomicU64,
    /// Work up to here is over, whether or not it succeeded.
    passed: AtomicU64,
    /// Recorded and not yet seen complete, oldest first.
    markers: BiasedMutex<VecDeque<(Seq, Marker)>>,
    pending: BiasedMutex<PendingList<Fences>>,
    /// Held while pools are told of work that is over. It comes before `pending`.
    releasing: BiasedMutex<()>,
    /// Something is in `pending` or on its way out. It changes under that lock, and is cleared with
    /// Release to pair with the Acquire in `holds_anything`.
    holds_anything: AtomicBool,
    /// The newest work of each other queue that this one has been made to wait for on the device.
    ordered_after: BiasedMutex<SmallVec<[Fence; 2]>>,
    /// Each operation that waits for another queue, with what it waits for, oldest first.
    waits: BiasedMutex<VecDeque<(Seq, Fence)>>,
    /// Work of other queues whose failure is a failure of this one, from the given operation on.
    dependencies: BiasedMutex<VecDeque<(Seq, Fence)>>,
    history: BiasedMutex<History>,
    stopwatch: Option<Box<Stopwatch>>,
    fault: OnceLock<Fault>,
    /// `passed` moves only under its lock, so the memory that it reads is not freed meanwhile.
    fault_probe: OnceLock<Mutex<FaultProbe>>,
    /// The callback that is running now. The loss of the device does not end it.
    running_callback: Mutex<Option<Seq>>,
    /// Notified only after a fault, since only then does a wait have no event to go by.
    callback_ended: Condvar,
    pub(crate) sleepers: Sleepers,
    // The flags are hints that order nothing, hence Relaxed.
    needs_upkeep: AtomicBool,
    is_at_a_ceiling: AtomicBool,
}

/// One operation of one queue, with all that came before it there. It outlives the queue.
#[derive(Clone)]
pub struct Fence {
    timeline: Arc<Timeline>,
    seq: Seq,
}

/// All the work that something waits for.
#[derive(Debug, Default)]
pub struct Fences(pub(crate) SmallVec<[Fence; 2]>);

/// Looks for a failure that work has written to memory, since its driver knows nothing of it. It is
/// given the oldest operation that may have failed, and says from which one on work has.
pub type FaultProbe = Box<dyn Fn(Seq) -> Option<(Seq, Error)> + Send>;

/// What the submit lock guards.
struct SubmitState {
    queue: Option<Box<dyn Queue>>,
    stopped: bool,
    /// The newest operation that a marker covers.
    marked: Seq,
}

/// The failure that ended the queue's useful life.
struct Fault {
    /// The first operation that may not have succeeded. It is lowered only before that operation
    /// passes, so `passed` orders it.
    from: AtomicU64,
    error: Error,
    reported: AtomicBool,
}

impl SubmitState {
    #[inline]
    fn queue(&mut self) -> Result<&mut dyn Queue> {
        self.queue.as_deref_mut().ok_or_else(shut_down)
    }
}

fn shut_down() -> Error {
    Error::new(ErrorKind::ShutDown, "submit", "the queue's back end has been shut down")
}

impl Fault {
    #[cold]
    fn report(&self) -> Error {
        self.reported.store(true, Relaxed);
        self.error.clone()
    }
}

impl Timeline {
    pub(crate) fn new(
        device: &Arc<QueueDevice>,
        watchlist: &Arc<Watchlist<Timeline>>,
        create: impl FnOnce(&dyn Device) -> Result<Box<dyn Queue>>,
    ) -> Result<Arc<Self>> {
        device.check()?;
        let mut queue = create(device.hal()).map_err(|error| device.note(error))?;
        let id = QueueId::fresh();
        queue.set_id(id);
        Ok(Arc::new_cyclic(|this| Self {
            id,
            device: Arc::clone(device),
            this: Weak::clone(this),
            watchlist: Arc::clone(watchlist),
            process: Process::current(),
            submit_state: BiasedMutex::new(SubmitState {
                queue: Some(queue),
                stopped: false,
                marked: Seq(0),
            }),
            submitted: AtomicU64::new(0),
            passed: AtomicU64::new(0),
            markers: BiasedMutex::default(),
            pending: BiasedMutex::new(PendingList::new(id)),
            releasing: BiasedMutex::default(),
            holds_anything: AtomicBool::new(false),
            ordered_after: BiasedMutex::default(),
            waits: BiasedMutex::default(),
            dependencies: BiasedMutex::default(),
            history: BiasedMutex::default(),
            stopwatch: device.watcher.as_ref().map(Stopwatch::new),
            fault: OnceLock::new(),
            fault_probe: OnceLock::new(),
            running_callback: Mutex::default(),
            callback_ended: Condvar::new(),
            sleepers: Sleepers::default(),
            needs_upkeep: AtomicBool::new(false),
            is_at_a_ceiling: AtomicBool::new(false),
        }))
    }

    /// Has `probe` asked whenever work is seen to end, and before each callback. It is not called
    /// once all work has passed. A timeline keeps its first probe.
    pub fn set_fault_probe(&self, probe: FaultProbe) {
        let _ = self.fault_probe.set(Mutex::new(probe));
    }

    /// The queue's identity.
    #[inline]
    pub fn id(&self) -> QueueId {
        self.id
    }

    /// The queue's device.
    #[inline]
    pub fn device(&self) -> &Arc<QueueDevice> {
        &self.device
    }

    /// The newest operation.
    #[inline]
    pub fn submitted(&self) -> Seq {
        // Acquire pairs with the Release in `commit`.
        Seq(self.submitted.load(Acquire) & !LISTED)
    }

    /// A fence on everything submitted so far.
    #[inline]
    pub fn tail(self: &Arc<Self>) -> Fence {
        Fence::new(self, self.submitted())
    }

    /// Whether work up to `seq` is known to be over, well or badly. It asks no driver.
    #[inline]
    pub fn has_passed(&self, seq: Seq) -> bool {
        seq <= self.passed()
    }

    #[inline]
    fn passed(&self) -> Seq {
        // Acquire pairs with the Release in `pass`, so the work's results and its fault are seen.
        Seq(self.passed.load(Acquire))
    }

    /// Fails if work up to `seq` is known to have failed.
    #[inline]
    pub fn outcome(&self, seq: Seq) -> Result<()> {
        match self.fault_by(seq) {
            None => Ok(()),
            Some(fault) => Err(fault.report()),
        }
    }

    #[inline]
    pub(crate) fn has_failed(&self, seq: Seq) -> bool {
        self.fault_by(seq).is_some()
    }

    #[inline]
    fn fault_by(&self, seq: Seq) -> Option<&Fault> {
        self.fault.get().filter(|fault| fault.from.load(Relaxed) <= seq.0)
    }

    /// Clears `LISTED` unless there is unfinished work or something left to release, and says whether it did.
    pub(crate) fn unlist_if_idle(&self) -> bool {
        let is_idle = || self.has_passed(self.submitted()) && !self.holds_anything();
        // Asked first with no lock, so that a scan does not disturb a queue that is being fed.
        if !is_idle() {
            return false;
        }
        let _no_submit = self.history.lock();
        if !is_idle() {
            return false;
        }
        // Release pairs with the Acquire in `submitted`, whose reader may see this store and not the submit's.
        self.submitted.store(self.submitted().0, Release);
        true
    }

    #[inline]
    fn holds_anything(&self) -> bool {
        self.holds_anything.load(Acquire)
    }

    pub(crate) fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a timeline exists only inside an `Arc`")
    }

    pub(crate) fn is_inherited(&self) -> bool {
        !self.process.is_current()
    }

    /// Whether work submitted here from now on runs after `seq` of `other`.
    #[inline]
    pub(crate) fn follows(&self, other: &Timeline, seq: Seq) -> bool {
        let covers = |fence: &Fence| fence.timeline().id == other.id && fence.seq() >= seq;
        self.id == other.id || other.has_passed(seq) || self.ordered_after.lock().iter().any(covers)
    }

    /// The work that anything submitted here from now on runs after, as a pool's counters.
    #[inline]
    pub(crate) fn followed(&self) -> SmallVec<[offload_mem::SyncPoint; 4]> {
        let mut points = SmallVec::new();
        points.push(offload_mem::SyncPoint::end_of(self.id.number()));
        points.extend(self.ordered_after.lock().iter().map(Fence::point));
        points
    }

    /// The work of other queues that the operations up to `seq` wait for.
    pub(crate) fn awaited_through(&self, seq: Seq) -> Vec<Fence> {
        let waits = self.waits.lock();
        waits.iter().take_while(|(own, _)| *own <= seq).map(|(_, fence)| fence.clone()).collect()
    }

    /// Tells `pool` when `seq` has passed, for a block of `bytes` whose free waits for that.
    #[inline]
    pub(crate) fn hold_block(&self, seq: Seq, pool: &Arc<SharedPool>, bytes: u64) {
        let has_passed = self.with_pending(|list| {
            // Checked under the lock, which `pass` takes after it moves the counter.
            let has_passed = self.has_passed(seq);
            if !has_passed {
                list.push_block(seq, pool, bytes);
                self.holds_anything.store(true, Relaxed);
            }
            has_passed
        });
        if has_passed {
            pool.reclaim(self.id, seq);
        }
    }

    /// Lists `pending` until `seq` passes, or returns it if that has happened.
    #[inline]
    pub(crate) fn hold(&self, seq: Seq, pending: Pending<Fences>) -> Option<Pending<Fences>> {
        self.with_pending(|list| {
            // Checked under the lock, which `pass` takes after it moves the counter.
            if self.has_passed(seq) {
                return Some(pending);
            }
            list.push(seq.0, pending);
            self.holds_anything.store(true, Relaxed);
            None
        })
    }

    #[inline]
    pub(crate) fn with_pending<T>(&self, visit: impl FnOnce(&mut PendingList<Fences>) -> T) -> T {
        let mut list = self.pending.lock();
        let result = visit(&mut list);
        self.needs_upkeep.store(list.needs_upkeep(), Relaxed);
        self.is_at_a_ceiling.store(list.is_at_a_ceiling(), Relaxed);
        result
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.id, self.device.name())
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Fence {
    /// A fence on `seq`, or on the newest operation if there has been no such one yet.
    #[inline]
    pub fn new(timeline: &Arc<Timeline>, seq: Seq) -> Self {
        Self { timeline: Arc::clone(timeline), seq: seq.min(timeline.submitted()) }
    }

    /// Its timeline.
    #[inline]
    pub fn timeline(&self) -> &Arc<Timeline> {
        &self.timeline
    }

    /// The operation.
    #[inline]
    pub fn sync_point(&self) -> SyncPoint {
        SyncPoint { queue: self.timeline.id(), seq: self.seq }
    }

    #[inline]
    pub(crate) fn seq(&self) -> Seq {
        self.seq
    }

    #[inline]
    pub(crate) fn point(&self) -> offload_mem::SyncPoint {
        offload_mem::SyncPoint::new(self.timeline.id().number(), self.seq.0)
    }

    /// Whether the work is known to be over, well or badly. It asks no driver.
    #[inline]
    pub fn has_passed(&self) -> bool {
        self.timeline.has_passed(self.seq)
    }
}

impl fmt::Debug for Fence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} of {}", self.seq.0, self.timeline)
    }
}

impl Fences {
    /// Removes a fence that has not passed, and any that have on the way to it.
    #[inline]
    pub(crate) fn pop_unpassed(&mut self) -> Option<Fence> {
        std::iter::from_fn(|| self.0.pop()).find(|fence| !fence.has_passed())
    }
}

impl FromIterator<Fence> for Fences {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Fence>>(fences: I) -> Self {
        Self(fences.into_iter().collect())
    }
}
