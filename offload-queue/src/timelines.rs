//! The open queues of one back end.

use crate::abandoned::Abandoned;
use crate::deadlock;
use crate::watchlist::{Listed, Watchlist};
use crate::{Fences, QueueDevice, Timeline};
use offload_hal::sync::{Mutex, RwLock};
use offload_hal::{Device, Error, Queue, QueueId, Result, in_worker, lock, try_lock};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError};

/// Failures of queues that nobody holds any more are kept for a later caller, up to this many.
const KEPT_ERRORS: usize = 16;
/// Opening or dropping a queue gives up after finding this many dropped ones still at work.
const ABANDONED_PROBES: usize = 2;
/// A queue whose work nobody looks at counts as busy, and every scan visits it. So while there
/// are more busy queues than this, one scan in so many polls them all.
const UNPOLLED_QUEUES: usize = 16;

/// The timelines whose work can reach one back end's memory.
#[derive(Debug)]
pub struct Timelines {
    open: Mutex<BTreeMap<QueueId, Arc<Timeline>>>,
    /// The open ones that nobody submits to any more.
    pub(crate) abandoned: Abandoned,
    pub(crate) watchlist: Arc<Watchlist<Timeline>>,
    /// Only a count, hence Relaxed.
    long_scans: AtomicUsize,
    /// Shared by threads that close an abandoned queue, and exclusive to `close_all`.
    closing: RwLock<()>,
    errors: Mutex<Vec<(Arc<QueueDevice>, Error)>>,
}

impl Default for Timelines {
    fn default() -> Self {
        Self {
            open: Mutex::default(),
            abandoned: Abandoned::default(),
            watchlist: Arc::default(),
            long_scans: AtomicUsize::new(0),
            closing: RwLock::new(()),
            errors: Mutex::default(),
        }
    }
}

impl Timelines {
    /// A set with no timelines.
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// Creates a queue on `device`. It waits while a program is far ahead of its dropped queues.
    pub fn open(&self, device: &Arc<QueueDevice>) -> Result<Arc<Timeline>> {
        // SAFETY: the queue is the device's own, and new.
        unsafe { self.open_with(device, |device| device.create_queue()) }
    }

    /// Takes over the queue that `create` makes on `device`.
    ///
    /// # Safety
    /// `create` returns a queue of the device that it is given, or that device's error.
    pub unsafe fn open_with(
        &self,
        device: &Arc<QueueDevice>,
        create: impl FnOnce(&dyn Device) -> Result<Box<dyn Queue>>,
    ) -> Result<Arc<Timeline>> {
        self.abandoned.wait_for_ceiling();
        self.close_finished(ABANDONED_PROBES);
        let timeline = Timeline::new(device, &self.watchlist, create)?;
        let mut open = lock(&self.open);
        open.insert(timeline.id(), Arc::clone(&timeline));
        self.watchlist.forget_dropped(open.len());
        Ok(timeline)
    }

    /// Says that nothing more will be submitted to `timeline`. It does not wait: the queue is
    /// destroyed by a later call that finds its work over.
    pub fn abandon(&self, timeline: &Timeline) {
        if !timeline.is_inherited() {
            lock(&self.abandoned.timelines).push_front(timeline.shared());
            self.close_finished(ABANDONED_PROBES);
        }
    }

    /// Whether every queue is known to be idle. It takes no lock, and may lag behind.
    #[inline]
    pub fn seem_idle(&self) -> bool {
        !self.watchlist.any_busy()
    }

    /// A fence on the newest work of every busy queue.
    #[inline]
    pub fn tails(&self) -> Fences {
        if self.seem_idle() {
            return Fences::default();
        }
        self.busy().iter().map(Timeline::tail).collect()
    }

    /// Whether no queue is open, and no thread is looking. It never blocks, so a forked child may ask.
    pub fn is_empty(&self) -> bool {
        try_lock(&self.open).is_some_and(|open| open.is_empty())
    }

    /// Polls every queue on which something waits.
    pub fn reclaim(&self) {
        for timeline in self.busy() {
            if timeline.with_pending(|pending| pending.recount().oldest().is_some()) {
                // The queue's own next poll or wait reports a failure.
                let _ = timeline.mark_and_poll(timeline.submitted());
            }
            timeline.finish_releasing();
        }
        self.close_finished(usize::MAX);
    }

    /// Waits for the work submitted so far to the queues of `device`, going on past errors. It also
    /// reports their earlier faults that nobody has heard of.
    pub fn synchronize(&self, device: &Arc<QueueDevice>) -> Result<()> {
        let is_own = |timeline: &Timeline| Arc::ptr_eq(timeline.device(), device);
        let tails = Vec::from_iter(self.busy().iter().filter(|it| is_own(it)).map(Timeline::tail));
        let waited = Error::collect(tails.iter().map(|tail| tail.wait()));
        let faulted = self.watchlist.take_faulted(is_own);
        let unheard = Error::collect(faulted.iter().map(|timeline| timeline.unreported_fault()));
        self.close_finished(usize::MAX);
        let mut errors = lock(&self.errors);
        let kept = errors.extract_if(.., |(source, _)| Arc::ptr_eq(source, device));
        Error::collect(kept.map(|(_, error)| Err(error)).chain([unheard, waited]))
    }

    /// Runs `shut_down`, which calls [`close_all`](Self::close_all), unless that would deadlock.
    /// Meanwhile it is the queues' callbacks that are refused a wait for the caller.
    pub fn guard_shutdown(&self, shut_down: impl FnOnce() -> Result<()>) -> Result<()> {
        let _listed = deadlock::begin_shutdown(|| self.tails())?;
        shut_down()
    }

    /// Refuses new work, then drains and destroys every queue, going on past errors. A queue whose work
    /// could not be seen to end stays in [`tails`](Self::tails), and so does its memory.
    pub fn close_all(&self) -> Result<()> {
        let _sole_closer = self.closing.write().unwrap_or_else(PoisonError::into_inner);
        let all = Vec::from_iter(lock(&self.open).values().cloned());
        for timeline in &all {
            timeline.stop_submissions();
        }
        let earlier =
            std::mem::take(&mut *lock(&self.errors)).into_iter().map(|(_, error)| Err(error));
        let result = Error::collect(earlier.chain(all.iter().map(|timeline| timeline.close())));
        lock(&self.open).retain(|_, timeline| !timeline.is_idle());
        lock(&self.abandoned.timelines).clear();
        result
    }

    /// Whether all work of all queues is known to be over.
    pub fn are_idle(&self) -> bool {
        self.watchlist.busy(Timeline::unlist_if_idle).iter().all(|timeline| timeline.is_idle())
    }

    /// The queues with work that is not known to be over.
    pub(crate) fn busy(&self) -> Listed<Timeline> {
        let busy = self.watchlist.busy(Timeline::unlist_if_idle);
        if busy.len() <= UNPOLLED_QUEUES
            || !self.long_scans.fetch_add(1, Relaxed).is_multiple_of(UNPOLLED_QUEUES)
        {
            return busy;
        }
        for timeline in busy {
            // The queue's own next poll or wait reports a failure.
            let _ = timeline.mark_and_poll(timeline.submitted());
        }
        self.watchlist.busy(Timeline::unlist_if_idle)
    }

    /// Goes round the abandoned queues once, or until `probes` of them have turned out to be busy.
    fn close_finished(&self, mut probes: usize) {
        // Closing joins threads, which a worker must not wait for.
        if in_worker() {
            return;
        }
        let count = lock(&self.abandoned.timelines).len();
        for _ in 0..count {
            let Some(timeline) = lock(&self.abandoned.timelines).pop_front() else { return };
            let _ = timeline.mark_and_poll(timeline.submitted());
            if timeline.is_idle() {
                self.close(&timeline);
                continue;
            }
            lock(&self.abandoned.timelines).push_back(timeline);
            probes -= 1;
            if probes == 0 {
                return;
            }
        }
    }

    /// Closes an idle queue, unless `close_all` has done so or is about to.
    fn close(&self, timeline: &Timeline) {
        let Ok(_closing) = self.closing.try_read() else { return };
        let was_open = lock(&self.open).remove(&timeline.id()).is_some();
        if was_open && let Err(error) = timeline.close() {
            let mut errors = lock(&self.errors);
            errors.push((Arc::clone(timeline.device()), error));
            errors.truncate(KEPT_ERRORS);
        }
    }
}
