//! Recording markers in the queue. All of it happens under the submit lock.

use super::{SubmitState, Timeline};
use crate::marker::Marker;
use offload_hal::{EventKind, Result, Seq};

impl Timeline {
    /// Sees that a marker covers the newest operation, and returns that operation.
    #[inline]
    pub(super) fn mark_tail(&self, submit_state: &mut SubmitState) -> Result<Seq> {
        let tail = self.submitted();
        if submit_state.marked < tail && !self.has_passed(tail) {
            let marker = self.record(submit_state, EventKind::Plain)?;
            self.list_marker(submit_state, tail, marker);
        }
        Ok(tail)
    }

    #[inline]
    pub(super) fn record(&self, submit_state: &mut SubmitState, kind: EventKind) -> Result<Marker> {
        let queue = submit_state.queue()?;
        let recorded = self.device.take_marker(kind).and_then(|marker| {
            // SAFETY: nobody else holds the marker, so it is complete and no queue waits for it.
            marker.with_mut(|event| unsafe { queue.record(event) }).map(|()| marker)
        });
        recorded.map_err(|error| self.device.note(error))
    }

    #[inline]
    pub(super) fn list_marker(&self, submit_state: &mut SubmitState, seq: Seq, marker: Marker) {
        submit_state.marked = seq;
        self.markers.lock().push_back((seq, marker));
    }
}
