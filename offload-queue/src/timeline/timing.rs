//! Recording timed markers around each operation, while a watcher asks for times.

use super::{SubmitState, Timeline};
use crate::stopwatch::{MAX_TIMINGS, Stopwatch, Timing};
use crate::{Clock, Operation};
use offload_hal::{EventKind, Seq, SyncPoint, lock};
use std::time::Instant;

impl Timeline {
    #[cold]
    pub(super) fn start_timing(
        &self,
        stopwatch: &Stopwatch,
        submit_state: &mut SubmitState,
    ) -> Box<Timing> {
        let (orphaned_markers, timings) = {
            let mut state = lock(&stopwatch.state);
            (std::mem::take(&mut state.orphaned_markers), state.timings.len())
        };
        let is_timed = stopwatch.watcher.clock() == Some(Clock::Device)
            && timings + orphaned_markers.len() < MAX_TIMINGS;
        let submitted = Instant::now();
        let start = is_timed.then(|| self.record(submit_state, EventKind::Timed).ok()).flatten();
        Box::new(Timing { submitted, start, end: None, orphaned_markers })
    }

    /// `seq` is `None` if the operation was refused.
    #[cold]
    pub(super) fn end_timing(
        &self,
        (stopwatch, mut timing): (&Stopwatch, Box<Timing>),
        submit_state: &mut SubmitState,
        operation: Operation<'_>,
        seq: Option<Seq>,
    ) {
        let Some(seq) = seq else {
            timing.orphaned_markers.extend(timing.start);
            lock(&stopwatch.state).orphaned_markers = timing.orphaned_markers;
            return;
        };
        let (watcher, sync_point) = (&stopwatch.watcher, SyncPoint { queue: self.id, seq });
        watcher.submitted(sync_point, operation);
        if watcher.clock().is_none() {
            return;
        }
        timing.end =
            timing.start.as_ref().and_then(|_| self.record(submit_state, EventKind::Timed).ok());
        let (end, mut state) = (timing.end.clone(), lock(&stopwatch.state));
        if timing.start.is_none() && state.timings.len() >= MAX_TIMINGS {
            state.orphaned_markers = timing.orphaned_markers;
            return watcher.ran(sync_point, timing.submitted..timing.submitted, Clock::Host);
        }
        state.timings.push_back((seq, *timing));
        drop(state);
        if let Some(end) = end {
            self.list_marker(submit_state, seq, end);
        }
    }
}
