//! Adding operations and markers to a timeline.

use super::{Intake, Timeline};
use crate::marker::Marker;
use crate::pending::{Cargo, defer};
use crate::{Fence, Fences, Operation, Timestamp};
use offload_hal::{Callback, Error, ErrorKind, EventKind, Queue, Result, Seq, lock, run_user_code};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};

/// With more markers than this outstanding, recording another also polls, so that events recycle.
const UNPOLLED_MARKERS: usize = 32;

/// What the submitter does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It goes on with other things.
    RunAhead,
    /// It waits for the operation, which a CPU device may then run on that very thread.
    Wait,
}

impl Intake {
    #[inline]
    fn queue(&mut self) -> Result<&mut dyn Queue> {
        self.queue.as_deref_mut().ok_or_else(shut_down)
    }
}

fn shut_down() -> Error {
    Error::new(ErrorKind::ShutDown, "submit", "the queue's back end has been shut down")
}

impl Timeline {
    /// Submits one operation under the submit lock, and numbers it if that succeeds.
    ///
    /// # Safety
    /// `submit` leaves the queue in place, and reports the device's loss only as the queue does.
    #[inline]
    pub unsafe fn submit(
        &self,
        operation: Operation<'_>,
        pace: Pace,
        submit: impl FnOnce(&mut dyn Queue) -> Result<()>,
    ) -> Result<Seq> {
        let mut intake = self.open_intake()?;
        let seq = self.perform(&mut intake, operation, |queue| {
            if pace == Pace::Wait {
                queue.expect_wait();
            }
            submit(queue)
        })?;
        drop(intake);
        match self.stopwatch {
            Some(_) => self.recycle_markers(),
            None => self.upkeep_if_needed(),
        }
        Ok(seq)
    }

    /// Like [`submit`](Self::submit), for work that goes straight to the driver's own queue. While
    /// the back end holds earlier work back, it waits.
    ///
    /// # Safety
    /// As [`submit`](Self::submit).
    pub unsafe fn submit_native(
        &self,
        submit: impl FnOnce(&mut dyn Queue) -> Result<()>,
    ) -> Result<Seq> {
        loop {
            let mut intake = self.open_intake()?;
            if !intake.queue()?.is_holding_back() {
                return self.perform(&mut intake, Operation::Native, submit);
            }
            drop(intake);
            self.wait(self.submitted())?;
            std::thread::yield_now();
        }
    }

    /// Runs `callback` on the host in queue order. If it panics, the queue has failed.
    pub fn callback(self: &Arc<Self>, callback: Callback) -> Result<Seq> {
        // Shared with the driver's closure, so that a failed submit drops it outside the lock.
        let callback = Arc::new(Mutex::new(Some(callback)));
        let (timeline, to_run) = (Arc::clone(self), Arc::clone(&callback));
        self.submit_blocker(Operation::Callback, |queue, seq| {
            queue.callback(Box::new(move || {
                let callback = lock(&to_run).take();
                timeline.run_callback(seq, callback);
            }))
        })
    }

    fn run_callback(&self, seq: Seq, callback: Option<Callback>) {
        *lock(&self.running_callback) = Some(seq);
        let result = run_user_code("callback", || {
            // If the other queue cannot be polled now, a later wait reports its fault.
            let _ = self.settle_dependencies(seq);
            if let Some(run) = callback.filter(|_| !self.has_failed(seq)) {
                run();
            }
        });
        if let Err(panic) = result {
            self.note_fault(seq, panic);
        }
        *lock(&self.running_callback) = None;
    }

    /// Holds later work back until `fence` passes, well or badly. Where the device cannot wait for that queue,
    /// the caller does.
    pub(crate) fn order_after(self: &Arc<Self>, fence: &Fence) -> Result<()> {
        let other = fence.timeline();
        self.process.check("wait_for").and(other.process.check("wait_for"))?;
        if self.follows(other, fence.seq()) {
            return Ok(());
        }
        // Another set destroys its events without regard to this queue.
        if !Arc::ptr_eq(&self.activity, &other.activity) {
            return other.outlast(fence.seq(), None);
        }
        // The other queue's marker comes first, so that no thread holds two submit locks.
        let Some((covered, marker)) = other.marker_for(fence.seq())? else { return Ok(()) };
        let waited = self.submit_blocker(Operation::Wait, |queue, _| {
            // SAFETY: the marker is recorded, and is kept from reuse below.
            marker.with(|event| unsafe { queue.wait_for(event) })
        });
        match waited {
            Ok(seq) => defer(Fences::from_iter([Fence::new(self, seq)]), Cargo::Marker(marker)),
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                return other.outlast(fence.seq(), None);
            }
            Err(error) => return Err(error),
        }
        let mut ordered_after = lock(&self.ordered_after);
        ordered_after.retain(|known| known.timeline().id != other.id && !known.has_passed());
        ordered_after.push(Fence::new(other, covered));
        Ok(())
    }

    /// A fence on everything submitted so far, which later work cannot delay.
    pub fn mark(self: &Arc<Self>) -> Result<Fence> {
        self.process.check("event")?;
        let seq = self.mark_tail(&mut lock(&self.intake))?;
        self.recycle_markers();
        Ok(Fence::new(self, seq))
    }

    /// Notes the time at which the queue gets here.
    pub fn timestamp(self: &Arc<Self>) -> Result<Timestamp> {
        let mut intake = self.open_intake()?;
        let marker = self.record(&mut intake, EventKind::Timed)?;
        let seq = self.commit(Operation::Timestamp, Ok(()))?;
        self.list_marker(&mut intake, seq, marker.clone());
        drop(intake);
        self.recycle_markers();
        Ok(Timestamp { fence: Fence::new(self, seq), marker })
    }

    /// Submits an operation that may block the queue. Earlier work is marked first: a marker
    /// recorded later would make a wait for that work wait for this too.
    fn submit_blocker(
        &self,
        operation: Operation<'_>,
        submit: impl FnOnce(&mut dyn Queue, Seq) -> Result<()>,
    ) -> Result<Seq> {
        let mut intake = self.open_intake()?;
        let next = Seq(self.mark_tail(&mut intake)?.0 + 1);
        let seq = self.perform(&mut intake, operation, |queue| submit(queue, next))?;
        drop(intake);
        self.recycle_markers();
        Ok(seq)
    }

    #[inline(always)]
    fn open_intake(&self) -> Result<MutexGuard<'_, Intake>> {
        self.process.check("submit")?;
        self.outcome(Seq(u64::MAX))?;
        self.device.check()?;
        Some(lock(&self.intake)).filter(|intake| !intake.stopped).ok_or_else(shut_down)
    }

    #[inline(always)]
    fn perform(
        &self,
        intake: &mut Intake,
        operation: Operation<'_>,
        submit: impl FnOnce(&mut dyn Queue) -> Result<()>,
    ) -> Result<Seq> {
        let lap = self.stopwatch.as_deref().map(|watch| (watch, self.start_lap(watch, intake)));
        let seq = self.commit(operation, intake.queue().and_then(submit));
        if let Some(lap) = lap {
            self.end_lap(lap, intake, operation, seq.as_ref().ok().copied());
        }
        seq
    }

    /// Needs the submit lock.
    #[inline(always)]
    fn commit(&self, operation: Operation<'_>, result: Result<()>) -> Result<Seq> {
        result.map_err(|error| self.device.note(error))?;
        // Relaxed: the submit lock orders the writers. The store pairs with `submitted` and `is_busy`.
        let seq = self.submitted.load(Relaxed) + 1;
        lock(&self.history).note(seq, operation);
        self.submitted.store(seq, SeqCst);
        self.activity.note();
        Ok(Seq(seq))
    }

    /// Sees that a marker covers the newest operation, and returns that operation.
    #[inline]
    pub(super) fn mark_tail(&self, intake: &mut Intake) -> Result<Seq> {
        let tail = self.submitted();
        if intake.marked < tail && !self.has_passed(tail) {
            let marker = self.record(intake, EventKind::Plain)?;
            self.list_marker(intake, tail, marker);
        }
        Ok(tail)
    }

    #[inline]
    pub(super) fn record(&self, intake: &mut Intake, kind: EventKind) -> Result<Marker> {
        let queue = intake.queue()?;
        let recorded = self.device.take_marker(kind).and_then(|marker| {
            // SAFETY: nobody else holds the marker, so it is complete and no queue waits for it.
            marker.with_mut(|event| unsafe { queue.record(event) }).map(|()| marker)
        });
        recorded.map_err(|error| self.device.note(error))
    }

    #[inline]
    pub(super) fn list_marker(&self, intake: &mut Intake, seq: Seq, marker: Marker) {
        intake.marked = seq;
        lock(&self.markers).push_back((seq, marker));
    }

    fn recycle_markers(&self) {
        if lock(&self.markers).len() > UNPOLLED_MARKERS {
            // A failure shows again in the next poll or wait, whose caller can act on it.
            let _ = self.poll_markers(self.submitted());
        }
        self.upkeep_if_needed();
    }
}
