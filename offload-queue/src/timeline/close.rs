//! Ending a timeline's queue. Its fences go on answering.

use super::Timeline;
use crate::lock::lock;
use offload_hal::{Error, Result};
use std::sync::atomic::Ordering::Relaxed;

impl Timeline {
    /// Whether all submitted work is known to be over.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.has_passed(self.submitted())
    }

    pub(crate) fn abandon(&self) {
        self.abandoned.store(true, Relaxed);
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        self.abandoned.load(Relaxed)
    }

    pub(crate) fn stop_intake(&self) {
        lock(&self.intake).stopped = true;
    }

    /// Drains and destroys the queue. Unless it [is idle](Self::is_idle) afterwards, its work may
    /// still be running.
    pub(crate) fn close(&self) -> Result<()> {
        self.stop_intake();
        let tail = self.submitted();
        let drained = self.outlast(tail, None);
        if drained.is_err() {
            // If this fails too, destroying the queue is the last way to outlast its work.
            let _ = self.outlast(tail, None);
        }
        let queue = lock(&self.intake).queue.take();
        // SAFETY: the queue is out of every caller's reach.
        let destroyed = queue.map_or(Ok(()), |mut queue| unsafe { queue.destroy() });

        let unreported = self.fault.get().filter(|fault| !fault.reported.load(Relaxed));
        let fault = unreported.map_or(Ok(()), |fault| Err(fault.report()));
        if let (Err(error), Ok(()), false) = (&drained, &destroyed, self.has_passed(tail)) {
            self.fail(tail, error.clone());
        }
        self.sleepers.dismiss();
        let ordered_after = std::mem::take(&mut *lock(&self.ordered_after));
        drop(ordered_after);
        Error::collect([fault, drained, destroyed])
    }
}
