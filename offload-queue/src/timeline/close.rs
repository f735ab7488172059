//! Ending a timeline's queue. Its fences go on answering.

use super::Timeline;
use offload_hal::{Error, Result};
use std::sync::atomic::Ordering::Relaxed;

impl Drop for Timeline {
    fn drop(&mut self) {
        // If the queue was never closed, its markers may be incomplete, and must not be recorded again.
        if !self.is_inherited() && self.submit_state.lock().queue.is_some() {
            std::mem::forget((std::mem::take(&mut *self.markers.lock()), self.stopwatch.take()));
        }
    }
}

impl Timeline {
    /// Whether all submitted work is known to be over.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.has_passed(self.submitted())
    }

    pub(crate) fn stop_submissions(&self) {
        self.submit_state.lock().stopped = true;
    }

    /// Fails with the queue's fault, unless some caller has had it already.
    pub(crate) fn unreported_fault(&self) -> Result<()> {
        let unreported = self.fault.get().filter(|fault| !fault.reported.load(Relaxed));
        unreported.map_or(Ok(()), |fault| Err(fault.report()))
    }

    /// Drains and destroys the queue. Unless it [is idle](Self::is_idle) afterwards, its work may
    /// still be running.
    pub(crate) fn close(&self) -> Result<()> {
        self.stop_submissions();
        let tail = self.submitted();
        let drained = self.wait_until_passed(tail, None);
        if drained.is_err() {
            // If this fails too, destroying the queue is the last way to see its work end.
            let _ = self.wait_until_passed(tail, None);
        }
        let queue = self.submit_state.lock().queue.take();
        // SAFETY: the queue is out of every caller's reach.
        let destroyed = queue.map_or(Ok(()), |mut queue| unsafe { queue.destroy() });

        let fault = self.unreported_fault();
        if let (Err(error), Ok(()), false) = (&drained, &destroyed, self.has_passed(tail)) {
            self.fail(tail, error.clone());
        }
        self.sleepers.stop_waiter();
        // Timelines that waited for each other would otherwise keep each other alive.
        let ordered_after = std::mem::take(&mut *self.ordered_after.lock());
        let dependencies = std::mem::take(&mut *self.dependencies.lock());
        let waits = std::mem::take(&mut *self.waits.lock());
        drop((ordered_after, dependencies, waits));
        Error::collect([fault, drained, destroyed])
    }
}
