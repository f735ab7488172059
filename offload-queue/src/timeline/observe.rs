//! Learning that work has ended. Every path here ends in `pass`, which reclaims.

use super::{Fault, Fence, Timeline};
use crate::marker::Marker;
use offload_hal::sync::{AtomicBool, AtomicU64};
use offload_hal::{Error, ErrorKind, Progress, Result, Seq, lock};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// With more markers than this outstanding, recording another also polls, so that events recycle.
const UNPOLLED_MARKERS: usize = 32;

impl Timeline {
    /// Looks whether work up to `seq` has finished. It never blocks.
    pub fn poll(&self, seq: Seq) -> Result<Progress> {
        self.check_submitted(seq, "poll")?;
        if !self.has_passed(seq) {
            self.mark_and_poll(seq)?;
        }
        self.progress(seq)
    }

    #[inline]
    pub(super) fn check_submitted(&self, seq: Seq, call: &'static str) -> Result<()> {
        self.process.check(call)?;
        if seq <= self.submitted() {
            return Ok(());
        }
        let message = format!("operation #{} has not been submitted to {self}", seq.0);
        Err(Error::new(ErrorKind::InvalidArgument, call, message))
    }

    pub(super) fn progress(&self, seq: Seq) -> Result<Progress> {
        if !self.has_passed(seq) {
            return Ok(Progress::Pending);
        }
        self.finish_releasing();
        self.outcome(seq).map(|()| Progress::Complete)
    }

    /// A fence on everything submitted so far, which later work cannot delay.
    pub fn mark(self: &Arc<Self>) -> Result<Fence> {
        self.mark_newest().map(|seq| Fence::new(self, seq))
    }

    /// Like [`mark`](Self::mark), and gives only the operation.
    pub fn mark_newest(&self) -> Result<Seq> {
        self.process.check("event")?;
        let seq = self.mark_tail(&mut self.submit_state.lock())?;
        self.recycle_markers();
        Ok(seq)
    }

    /// Sees that a marker covers `seq`, so that work submitted later cannot delay a wait for it.
    pub(crate) fn mark_through(&self, seq: Seq) {
        // If this fails, the wait tries again and reports it.
        if !self.is_inherited() && self.marker_for(seq).is_ok() {
            self.recycle_markers();
        }
    }

    /// Marks `seq` if the submit lock is free, and polls.
    pub(crate) fn mark_and_poll(&self, seq: Seq) -> Result<()> {
        self.try_marker_for(seq)?;
        self.poll_markers(self.submitted())
    }

    /// Marks `newest`, and gives the operation that the oldest marker covers, or else `newest`.
    pub(crate) fn oldest_marked(&self, newest: Seq) -> Result<Seq> {
        self.marker_for(newest)?;
        Ok(self.markers.lock().front().map_or(newest, |(seq, _)| *seq))
    }

    /// Polls if many markers are outstanding, so that their events can be recorded again.
    pub(super) fn recycle_markers(&self) {
        if self.markers.lock().len() > UNPOLLED_MARKERS {
            // A failure shows again in the next poll or wait, whose caller can act on it.
            let _ = self.poll_markers(self.submitted());
        }
        self.upkeep_if_needed();
    }

    #[inline]
    pub(crate) fn upkeep_if_needed(&self) {
        if self.needs_upkeep.load(Relaxed) {
            self.upkeep();
        }
    }

    /// Polls because much is pending, so that memory comes back even if nobody waits.
    #[inline(never)]
    fn upkeep(&self) {
        let is_needed = self.with_pending(|pending| {
            // The flag may also have been set for a mark that is overdue.
            let is_needed = !pending.needs_upkeep() || pending.recount().needs_upkeep();
            if is_needed {
                pending.upkeep_done();
            }
            is_needed
        });
        if is_needed {
            // A failure shows again in the next poll or wait, whose caller can act on it.
            let _ = self.mark_and_poll(self.submitted());
        }
    }

    /// The earliest marker that covers `seq`, or `None` if `seq` has passed.
    #[inline]
    pub(super) fn marker_for(&self, seq: Seq) -> Result<Option<(Seq, Marker)>> {
        self.marker_after(seq, || self.mark_tail(&mut self.submit_state.lock()).map(drop))
    }

    /// Also `None` if that needs the submit lock, and another thread has it.
    pub(super) fn try_marker_for(&self, seq: Seq) -> Result<Option<(Seq, Marker)>> {
        self.marker_after(seq, || match self.submit_state.try_lock() {
            Some(mut submit_state) => self.mark_tail(&mut submit_state).map(drop),
            None => {
                self.needs_upkeep.store(true, Relaxed);
                Ok(())
            }
        })
    }

    /// Finds the marker that covers `seq`, and calls `mark` first if there is none.
    #[inline]
    fn marker_after(
        &self,
        seq: Seq,
        mark: impl FnOnce() -> Result<()>,
    ) -> Result<Option<(Seq, Marker)>> {
        let listed = || {
            let markers = self.markers.lock();
            let earliest = markers.get(markers.partition_point(|(covered, _)| *covered < seq));
            earliest.filter(|_| !self.has_passed(seq)).cloned()
        };
        let found = self.device.check().and_then(|()| match listed() {
            None if !self.has_passed(seq) => mark().map(|()| listed()),
            found => Ok(found),
        });
        found.or_else(|error| self.learn_of_failure(error).map(|()| None))
    }

    /// Polls the markers in order, until one is pending or `through` has passed.
    pub(super) fn poll_markers(&self, through: Seq) -> Result<()> {
        while !self.has_passed(through) {
            let Some((covered, marker)) = self.markers.lock().front().cloned() else { break };
            match marker.with(|event| event.poll()) {
                Err(error) if error.kind() == ErrorKind::Fault => self.fail(covered, error),
                answer => self.learn(covered, answer)?,
            }
            if !self.has_passed(covered) {
                break;
            }
        }
        Ok(())
    }

    /// Acts on a driver's answer about the marker that covers the work up to `covered`.
    #[inline]
    pub(super) fn learn(&self, covered: Seq, answer: Result<Progress>) -> Result<()> {
        match answer {
            Ok(Progress::Complete) if self.settle_dependencies(covered)?.is_complete() => {
                self.probe_for_fault(covered);
                self.pass(covered)
            }
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::Fault => {
                // Earlier markers may show that their work succeeded. If not, it counts as failed.
                let _ = self.poll_markers(covered);
                self.fail(covered, error);
            }
            // Shutdown destroys the events of work that it has seen end.
            Err(_) if self.has_passed(covered) => {}
            Err(error) => return self.learn_of_failure(error),
        }
        Ok(())
    }

    /// Takes over the faults of the other queues' work that this queue's work up to `through` has
    /// depended on. It is pending while some of that has not been seen to end.
    #[inline]
    pub(super) fn settle_dependencies(&self, through: Seq) -> Result<Progress> {
        loop {
            let oldest =
                self.dependencies.lock().front().filter(|(from, _)| *from <= through).cloned();
            let Some((from, fence)) = oldest else { return Ok(Progress::Complete) };
            let other = fence.timeline();
            // Oldest first, and no further than needed, so the recursion is shallow and ends.
            other.poll_markers(fence.seq())?;
            if !fence.has_passed() {
                return Ok(Progress::Pending);
            }
            if let Some(fault) = other.fault_by(fence.seq()) {
                self.note_fault(from, fault.error.clone());
            }
            let is_settled = |entry: &mut (Seq, Fence)| entry.1.sync_point() == fence.sync_point();
            let settled = self.dependencies.lock().pop_front_if(is_settled);
            drop(settled);
        }
    }

    /// Notes a failure that work up to `seq` has written to memory.
    #[inline]
    pub(super) fn probe_for_fault(&self, seq: Seq) {
        let Some(probe) = self.fault_probe.get() else { return };
        let probe = lock(probe);
        let found = if self.has_passed(seq) { None } else { probe(Seq(self.passed().0 + 1)) };
        drop(probe);
        if let Some((from, error)) = found.filter(|(from, _)| *from <= seq) {
            self.note_fault(from, error);
        }
    }

    /// The loss of the device ends all work. Any other error leaves it running, and its memory held.
    #[cold]
    fn learn_of_failure(&self, error: Error) -> Result<()> {
        if error.kind() != ErrorKind::DeviceLost {
            return Err(self.with_unfinished_operations(error));
        }
        // A callback that starts after this sees the fault, and does not run.
        self.note_fault(Seq(self.passed().0 + 1), self.device.note(error));
        let running = *lock(&self.running_callback);
        self.pass(running.map_or(self.submitted(), |Seq(callback)| Seq(callback - 1)));
        Ok(())
    }

    #[cold]
    pub(super) fn fail(&self, through: Seq, error: Error) {
        self.note_fault(Seq(self.passed().0 + 1), error);
        self.pass(through);
    }

    pub(super) fn note_fault(&self, from: Seq, error: Error) {
        let error = self.device.explain(self.with_unfinished_operations(error));
        let new = Fault { from: AtomicU64::new(from.0), error, reported: AtomicBool::new(false) };
        if self.fault.set(new).is_ok() {
            self.watchlist.add_faulted(&self.this);
        }
        self.fault.wait().from.fetch_min(from.0, Relaxed);
    }

    fn with_unfinished_operations(&self, error: Error) -> Error {
        let unfinished = self.history.lock().since(self.passed().0);
        error.with_note(format_args!("in {self}, not known to be complete: {unfinished}"))
    }

    /// Records that work up to `seq` is over, and releases what waited for it.
    #[inline]
    fn pass(&self, seq: Seq) {
        // The times are reported first, so that whoever sees the work over can finish the trace file.
        if let Some(stopwatch) = &self.stopwatch {
            stopwatch.report_through(self.id, seq);
        }
        let no_probing = self.fault_probe.get().map(lock);
        let mut markers = self.markers.lock();
        // It moves only under that lock. Release pairs with the Acquire in `passed`.
        self.passed.store(self.passed().max(seq).0, Release);
        drop(no_probing);
        while markers.pop_front_if(|(covered, _)| *covered <= seq).is_some() {}
        drop(markers);
        self.release_passed();
    }
}

impl Fence {
    /// See [`Timeline::poll`].
    pub fn poll(&self) -> Result<Progress> {
        self.timeline.poll(self.seq)
    }

    /// Like [`has_passed`](Self::has_passed), but it asks the driver. A fault is left for a poll or
    /// a wait to report.
    pub fn check_passed(&self) -> bool {
        if !self.has_passed() && !self.timeline.is_inherited() {
            // A failure shows again in the next poll or wait, whose caller can act on it.
            let _ = self.timeline.mark_and_poll(self.seq);
        }
        self.has_passed()
    }
}
