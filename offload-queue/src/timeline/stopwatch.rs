//! Timing each operation for a [`Watcher`].

use super::{Intake, Timeline};
use crate::marker::Marker;
use crate::{Clock, Operation, Watcher};
use offload_hal::sync::Mutex;
use offload_hal::{EventKind, Seq, SyncPoint, lock};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// While this many operations are unfinished, later ones are noted without their times.
const MAX_LAPS: usize = 4096;

pub(super) struct Stopwatch {
    pub(super) watcher: Arc<dyn Watcher>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    laps: VecDeque<(Seq, Lap)>,
    /// Recorded before operations that were refused. They must not be reused until later work is over.
    strays: Vec<Marker>,
    /// The end of the last operation. Times are chained from it, since a device's clock drifts or wraps.
    previous: Option<(Instant, Option<Marker>)>,
}

pub(super) struct Lap {
    submitted: Instant,
    start: Option<Marker>,
    end: Option<Marker>,
    strays: Vec<Marker>,
}

impl Stopwatch {
    pub(super) fn new(watcher: &Arc<dyn Watcher>) -> Box<Self> {
        Box::new(Self { watcher: Arc::clone(watcher), state: Mutex::default() })
    }
}

fn between(start: Option<&Marker>, end: Option<&Marker>) -> Option<Duration> {
    let (start, end) = start.zip(end)?;
    end.with(|end| start.with(|start| end.elapsed_since(start))).ok()
}

impl Timeline {
    #[cold]
    pub(super) fn start_lap(&self, stopwatch: &Stopwatch, intake: &mut Intake) -> Box<Lap> {
        let (strays, laps) = {
            let mut state = lock(&stopwatch.state);
            (std::mem::take(&mut state.strays), state.laps.len())
        };
        let is_timed =
            stopwatch.watcher.clock() == Some(Clock::Device) && laps + strays.len() < MAX_LAPS;
        let submitted = Instant::now();
        let start = is_timed.then(|| self.record(intake, EventKind::Timed).ok()).flatten();
        Box::new(Lap { submitted, start, end: None, strays })
    }

    /// `seq` is `None` if the operation was refused.
    #[cold]
    pub(super) fn end_lap(
        &self,
        (stopwatch, mut lap): (&Stopwatch, Box<Lap>),
        intake: &mut Intake,
        operation: Operation<'_>,
        seq: Option<Seq>,
    ) {
        let Some(seq) = seq else {
            lap.strays.extend(lap.start);
            return lock(&stopwatch.state).strays = lap.strays;
        };
        let (watcher, sync_point) = (&stopwatch.watcher, SyncPoint { queue: self.id, seq });
        watcher.submitted(sync_point, operation);
        if watcher.clock().is_none() {
            return;
        }
        lap.end = lap.start.as_ref().and_then(|_| self.record(intake, EventKind::Timed).ok());
        let (end, mut state) = (lap.end.clone(), lock(&stopwatch.state));
        if lap.start.is_none() && state.laps.len() >= MAX_LAPS {
            state.strays = lap.strays;
            return watcher.ran(sync_point, lap.submitted..lap.submitted, Clock::Host);
        }
        state.laps.push_back((seq, *lap));
        drop(state);
        end.into_iter().for_each(|end| self.list_marker(intake, seq, end));
    }

    /// Tells of the operations up to `seq`, which are over.
    #[cold]
    pub(super) fn read_laps(&self, stopwatch: &Stopwatch, seq: Seq) {
        let (now, mut state) = (Instant::now(), lock(&stopwatch.state));
        while let Some((seq, lap)) = state.laps.pop_front_if(|(own, _)| *own <= seq) {
            let (last_end, last_marker) = state.previous.take().unwrap_or((lap.submitted, None));
            let earliest = last_end.max(lap.submitted).min(now);
            let (during, clock) = match between(lap.start.as_ref(), lap.end.as_ref()) {
                Some(length) => {
                    let length = length.min(now - earliest);
                    let gap = between(last_marker.as_ref(), lap.start.as_ref()).unwrap_or_default();
                    let start =
                        last_end.checked_add(gap).unwrap_or(now).clamp(earliest, now - length);
                    (start..start + length, Clock::Device)
                }
                None => (earliest..now, Clock::Host),
            };
            state.previous = Some((during.end, lap.end));
            stopwatch.watcher.ran(SyncPoint { queue: self.id, seq }, during, clock);
        }
    }
}
