//! Recording markers in the queue. All of it happens under the submit lock.

use super::{Intake, Timeline};
use crate::marker::Marker;
use offload_hal::{EventKind, Result, Seq, lock};

impl Timeline {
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
}
