//! An event whose recording may still be in a queue's backlog.

use crate::streams::Streams;
use offload_hal::{Error, ErrorKind, Event, EventKind, Progress, Result, lock};
use std::any::Any;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// An event of a [`StreamQueue`](crate::StreamQueue).
pub struct StreamEvent<S: Streams>(pub(crate) Arc<SharedEvent<S>>);

/// What an event shares with the backlogs that name it.
pub(crate) struct SharedEvent<S: Streams> {
    pub(crate) device: Arc<S>,
    pub(crate) native: S::Event,
    /// Whether `recording` is `Native`. Release pairs with Acquire, so the driver's call is seen.
    is_native: AtomicBool,
    recording: Mutex<Recording>,
    changed: Condvar,
}

/// Where an event's latest recording stands.
#[derive(Clone)]
pub(crate) enum Recording {
    /// The driver's event tells.
    Native,
    InBacklog,
    /// The driver's event was not recorded, and this is what waiting for the stream gave.
    Settled(Result<()>),
}

impl<S: Streams> SharedEvent<S> {
    #[inline]
    pub(crate) fn is_native(&self) -> bool {
        self.is_native.load(Acquire)
    }

    pub(crate) fn set(&self, new: Recording) {
        let mut recording = lock(&self.recording);
        self.is_native.store(matches!(new, Recording::Native), Release);
        *recording = new;
        self.changed.notify_all();
    }

    /// The recording once it has left the backlog, or when the time is up.
    pub(crate) fn recording_within(&self, timeout: Option<Duration>) -> Recording {
        let (recording, waits) =
            (lock(&self.recording), |recording: &mut _| matches!(recording, Recording::InBacklog));
        match timeout {
            None => {
                self.changed.wait_while(recording, waits).unwrap_or_else(PoisonError::into_inner)
            }
            Some(timeout) => {
                let waited = self.changed.wait_timeout_while(recording, timeout, waits);
                waited.unwrap_or_else(PoisonError::into_inner).0
            }
        }
        .clone()
    }

    #[cold]
    fn wait_through_backlog(&self, timeout: Option<Duration>) -> Result<Progress> {
        let start = Instant::now();
        match self.recording_within(timeout) {
            Recording::InBacklog => Ok(Progress::Pending),
            Recording::Settled(outcome) => outcome.map(|()| Progress::Complete),
            Recording::Native => {
                let left = timeout.map(|timeout| timeout.saturating_sub(start.elapsed()));
                self.device.wait(&self.native, left)
            }
        }
    }
}

impl<S: Streams> StreamEvent<S> {
    /// An event that has not been recorded yet.
    pub fn create(device: &Arc<S>, kind: EventKind) -> Result<Box<dyn Event>> {
        Ok(Box::new(Self(Arc::new(SharedEvent {
            native: device.create_event(kind)?,
            device: Arc::clone(device),
            is_native: AtomicBool::new(true),
            recording: Mutex::new(Recording::Native),
            changed: Condvar::new(),
        }))))
    }

    #[inline]
    pub(crate) fn of<'a>(
        event: &'a dyn Event,
        call: &'static str,
    ) -> Result<&'a Arc<SharedEvent<S>>> {
        let foreign = || Error::new(ErrorKind::Unsupported, call, "another back end has the event");
        (event as &dyn Any).downcast_ref::<Self>().map(|event| &event.0).ok_or_else(foreign)
    }
}

// SAFETY: an answer comes from the driver's event, or from a wait for the whole stream.
unsafe impl<S: Streams> Event for StreamEvent<S> {
    fn poll(&self) -> Result<Progress> {
        match self.0.is_native() {
            true => self.0.device.poll(&self.0.native),
            false => self.0.wait_through_backlog(Some(Duration::ZERO)),
        }
    }

    fn wait(&self, timeout: Option<Duration>) -> Result<Progress> {
        match self.0.is_native() {
            true => self.0.device.wait(&self.0.native, timeout),
            false => self.0.wait_through_backlog(timeout),
        }
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: the caller guarantees that no work refers to the event, now or later.
        unsafe { self.0.device.destroy_event(&self.0.native) }
    }

    fn elapsed_since(&self, start: &dyn Event) -> Result<Duration> {
        let start = Self::of(start, "elapsed_since")?;
        if !(start.is_native() && self.0.is_native()) {
            let message = "the driver failed to record one of the timestamps";
            return Err(Error::new(ErrorKind::Driver, "elapsed_since", message));
        }
        self.0.device.elapsed(&start.native, &self.0.native)
    }
}

impl<S: Streams> fmt::Debug for StreamEvent<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamEvent").finish_non_exhaustive()
    }
}
