//! An event is a count of one queue's jobs.

use crate::runner::Runner;
use offload_hal::{Error, ErrorKind, Event, EventKind, Progress, Result};
use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

pub(crate) struct HostEvent {
    pub(crate) point: Option<(Arc<Runner>, u64)>,
    /// Only for a timed event. A job sets it.
    pub(crate) time: Option<Arc<Mutex<Instant>>>,
}

impl HostEvent {
    pub(crate) fn new(kind: EventKind) -> Self {
        let time = (kind == EventKind::Timed).then(|| Arc::new(Mutex::new(Instant::now())));
        Self { point: None, time }
    }

    #[inline]
    pub(crate) fn point_at(&mut self, runner: &Arc<Runner>, count: u64) {
        match &mut self.point {
            Some((same, point)) if Arc::ptr_eq(same, runner) => *point = count,
            point => *point = Some((Arc::clone(runner), count)),
        }
    }

    fn reached_at(&self) -> Option<Instant> {
        Some(*self.time.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

// SAFETY: a runner reports completion or a fault only once the counted jobs are over.
unsafe impl Event for HostEvent {
    fn poll(&self) -> Result<Progress> {
        self.point.as_ref().map_or(Ok(Progress::Complete), |(runner, count)| runner.poll(*count))
    }

    fn wait(&self, timeout: Option<Duration>) -> Result<Progress> {
        match (&self.point, timeout) {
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
