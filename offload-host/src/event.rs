//! An event is a count of one queue's jobs.

use crate::runner::Runner;
use offload_hal::{Error, ErrorKind, Event, EventKind, Progress, Result};
use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

pub(crate) struct HostEvent {
    /// The queue that it was last recorded in, and how many jobs that had been given.
    pub(crate) recorded: Option<(Arc<Runner>, u64)>,
    /// Only for a timed event. A job sets it.
    pub(crate) time: Option<Arc<Mutex<Instant>>>,
}

impl HostEvent {
    pub(crate) fn new(kind: EventKind) -> Self {
        let time = (kind == EventKind::Timed).then(|| Arc::new(Mutex::new(Instant::now())));
        Self { recorded: None, time }
    }

    #[inline]
    pub(crate) fn record_at(&mut self, runner: &Arc<Runner>, count: u64) {
        match &mut self.recorded {
            Some((same, jobs)) if Arc::ptr_eq(same, runner) => *jobs = count,
            recorded => *recorded = Some((Arc::clone(runner), count)),
        }
    }

    fn reached_at(&self) -> Option<Instant> {
        Some(*self.time.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

// SAFETY: a runner reports completion or a fault only once the counted jobs are over.
unsafe impl Event for HostEvent {
    fn poll(&self) -> Result<Progress> {
        self.recorded.as_ref().map_or(Ok(Progress::Complete), |(runner, count)| runner.poll(*count))
    }

    fn wait(&self, timeout: Option<Duration>) -> Result<Progress> {
        match (&self.recorded, timeout) {
            (None, _) => Ok(Progress::Complete),
            (Some((runner, count)), None) => runner.wait(*count).map(|()| Progress::Complete),
            (Some((runner, count)), Some(timeout)) => runner.wait_timeout(*count, timeout),
        }
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        Ok(())
    }

    fn elapsed_since(&self, start: &dyn Event) -> Result<Duration> {
        let start = (start as &dyn Any).downcast_ref::<Self>().and_then(Self::reached_at);
        let (start, end) = start.zip(self.reached_at()).ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, "elapsed_since", "both events must be timed")
        })?;
        Ok(end.saturating_duration_since(start))
    }
}
