//! The open queues of one back end.

use crate::activity::Activity;
use crate::{Fences, QueueDevice, Timeline};
use offload_hal::{Device, Error, Queue, Result, in_worker, lock, try_lock};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

/// Failures of queues that nobody holds any more are kept for a later caller, up to this many.
const KEPT_ERRORS: usize = 16;

/// The timelines whose work can reach one back end's memory.
#[derive(Debug, Default)]
pub struct Timelines {
    open: Mutex<Vec<Arc<Timeline>>>,
    activity: Arc<Activity>,
    /// Shared by threads that close an abandoned queue, and exclusive to `close_all`.
    closing: RwLock<()>,
    errors: Mutex<Vec<(Arc<QueueDevice>, Error)>>,
}

impl Timelines {
    /// A set with no timelines.
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// Creates a queue on `device`.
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
        self.close_finished();
        let timeline = Timeline::new(device, &self.activity, create)?;
        lock(&self.open).push(Arc::clone(&timeline));
        Ok(timeline)
    }

    /// Says that nothing more will be submitted to `timeline`. It does not wait: the queue is
    /// destroyed by the first later call that finds its work over.
    pub fn abandon(&self, timeline: &Timeline) {
        if !timeline.is_inherited() {
            timeline.abandon();
            self.close_finished();
        }
    }

    /// Whether every queue is known to be idle. It takes no lock, and may lag behind.
    #[inline]
    pub fn seem_idle(&self) -> bool {
        self.activity.is_quiet()
    }

    /// A fence on the newest work of every busy queue.
    #[inline]
    pub fn tails(&self) -> Fences {
        if self.seem_idle() {
            return Fences::default();
        }
        let open = lock(&self.open);
        self.activity.survey(|| {
            open.iter().filter(|timeline| timeline.is_busy()).map(Timeline::tail).collect()
        })
    }

    /// Whether no queue is open, and no thread is looking. It never blocks, so a forked child may ask.
    pub fn is_empty(&self) -> bool {
        try_lock(&self.open).is_some_and(|open| open.is_empty())
    }

    /// Polls every queue on which something waits.
    pub fn reclaim(&self) {
        for timeline in self.snapshot() {
            if timeline.with_pending(|pending| !pending.list().is_empty()) {
                // The queue's own next poll or wait reports a failure.
                let _ = timeline.look(timeline.submitted());
            }
        }
        self.close_finished();
    }

    /// Waits for the work submitted so far to the queues of `device`, going on past errors. It also
    /// reports their earlier faults that nobody has heard of.
    pub fn synchronize(&self, device: &Arc<QueueDevice>) -> Result<()> {
        let own =
            self.snapshot().into_iter().filter(|timeline| Arc::ptr_eq(timeline.device(), device));
        let waited = Error::collect(
            Vec::from_iter(own.map(|timeline| timeline.tail())).iter().map(|tail| {
                if tail.has_passed() { tail.timeline().unreported_fault() } else { tail.wait() }
            }),
        );
        self.close_finished();
        let mut errors = lock(&self.errors);
        let kept = errors.extract_if(.., |(source, _)| Arc::ptr_eq(source, device));
        Error::collect(kept.map(|(_, error)| Err(error)).chain([waited]))
    }

    /// Stops intake, drains, and destroys every queue, going on past errors. A queue whose work
    /// could not be seen to end stays in [`tails`](Self::tails), and so does its memory.
    pub fn close_all(&self) -> Result<()> {
        let _sole_closer = self.closing.write().unwrap_or_else(PoisonError::into_inner);
        let all = self.snapshot();
        all.iter().for_each(|timeline| timeline.stop_intake());
        let earlier =
            std::mem::take(&mut *lock(&self.errors)).into_iter().map(|(_, error)| Err(error));
        let result = Error::collect(earlier.chain(all.iter().map(|timeline| timeline.close())));
        lock(&self.open).retain(|timeline| !timeline.is_idle());
        result
    }

    /// Whether all work of all queues is known to be over.
    pub fn are_idle(&self) -> bool {
        lock(&self.open).iter().all(|timeline| timeline.is_idle())
    }

    pub(crate) fn snapshot(&self) -> SmallVec<[Arc<Timeline>; 8]> {
        lock(&self.open).iter().cloned().collect()
    }

    fn close_finished(&self) {
        // Closing joins threads, which a worker must not wait for.
        if in_worker() {
            return;
        }
        for timeline in self.snapshot().into_iter().filter(|timeline| timeline.is_abandoned()) {
            let _ = timeline.look(timeline.submitted());
            let Ok(_closing) = self.closing.try_read() else { return };
            if timeline.is_idle()
                && self.remove(&timeline)
                && let Err(error) = timeline.close()
            {
                let mut errors = lock(&self.errors);
                errors.push((Arc::clone(timeline.device()), error));
                errors.truncate(KEPT_ERRORS);
            }
        }
    }

    /// Whether this call was the one that removed it.
    fn remove(&self, timeline: &Timeline) -> bool {
        let mut open = lock(&self.open);
        let position = open.iter().position(|open| open.id() == timeline.id());
        position.map(|position| open.swap_remove(position)).is_some()
    }
}
