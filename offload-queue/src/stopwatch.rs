//! The times of a queue's unfinished operations, and how they are reported to a [`Watcher`].

use crate::marker::Marker;
use crate::{Clock, Watcher};
use offload_hal::sync::Mutex;
use offload_hal::{QueueId, Seq, SyncPoint, lock};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// While this many operations are unfinished, later ones are noted without their times.
pub(crate) const MAX_TIMINGS: usize = 4096;

pub(crate) struct Stopwatch {
    pub(crate) watcher: Arc<dyn Watcher>,
    pub(crate) state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) timings: VecDeque<(Seq, Timing)>,
    /// Recorded before operations that were refused. They must not be reused until later work is over.
    pub(crate) orphaned_markers: Vec<Marker>,
    /// The end of the last operation. Times are chained from it, since a device's clock drifts or wraps.
    previous: Option<(Instant, Option<Marker>)>,
}

/// The markers around one operation.
pub(crate) struct Timing {
    pub(crate) submitted: Instant,
    pub(crate) start: Option<Marker>,
    pub(crate) end: Option<Marker>,
    pub(crate) orphaned_markers: Vec<Marker>,
}

impl Stopwatch {
    pub(crate) fn new(watcher: &Arc<dyn Watcher>) -> Box<Self> {
        Box::new(Self { watcher: Arc::clone(watcher), state: Mutex::default() })
    }

    /// Tells of the operations up to `seq`, which are over.
    #[cold]
    pub(crate) fn report_through(&self, queue: QueueId, seq: Seq) {
        let (now, mut state) = (Instant::now(), lock(&self.state));
        while let Some((seq, timing)) = state.timings.pop_front_if(|(own, _)| *own <= seq) {
            let (last_end, last_marker) = state.previous.take().unwrap_or((timing.submitted, None));
            let earliest = last_end.max(timing.submitted).min(now);
            let (during, clock) = match between(timing.start.as_ref(), timing.end.as_ref()) {
                Some(length) => {
                    let length = length.min(now - earliest);
                    let gap =
                        between(last_marker.as_ref(), timing.start.as_ref()).unwrap_or_default();
                    let start =
                        last_end.checked_add(gap).unwrap_or(now).clamp(earliest, now - length);
                    (start..start + length, Clock::Device)
                }
                None => (earliest..now, Clock::Host),
            };
            state.previous = Some((during.end, timing.end));
            self.watcher.ran(SyncPoint { queue, seq }, during, clock);
        }
    }
}

fn between(start: Option<&Marker>, end: Option<&Marker>) -> Option<Duration> {
    let (start, end) = start.zip(end)?;
    end.with(|end| start.with(|start| end.elapsed_since(start))).ok()
}
