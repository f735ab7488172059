//! Recording timed markers around each operation, while a watcher asks for times.

use super::{Intake, Timeline};
use crate::stopwatch::{Lap, MAX_LAPS, Stopwatch};
use crate::{Clock, Operation};
use offload_hal::{EventKind, Seq, SyncPoint, lock};
use std::time::Instant;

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
            lock(&stopwatch.state).strays = lap.strays;
            return;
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
        if let Some(end) = end {
            self.list_marker(intake, seq, end);
        }
    }
}
