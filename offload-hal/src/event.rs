//! A point in a queue that can be observed.

use crate::{Error, ErrorKind, Result};
use std::{any::Any, time::Duration};

/// Whether an event also records when it was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// Completion only.
    Plain,
    /// Completion and time. Needs [`Properties::timing`](crate::Properties::timing).
    Timed,
}

/// How far some work has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Progress {
    /// It may still be running.
    Pending,
    /// It has finished.
    Complete,
}

impl Progress {
    /// Whether the work has finished.
    pub fn is_complete(self) -> bool {
        self == Self::Complete
    }
}

/// A point in a queue. It may be recorded again once complete, and it outlives its queue.
///
/// # Safety
/// [`Progress::Complete`] and [`ErrorKind::Fault`] mean that no work before the point runs any
/// more, and [`ErrorKind::DeviceLost`] that no work of the device does. Memory is reused on the
/// strength of those. Any other error says nothing about the work.
pub unsafe trait Event: Any + Send + Sync {
    /// Looks without blocking. Polling alone must lead to completion.
    fn poll(&self) -> Result<Progress>;

    /// Blocks until completion, or for at most `timeout`.
    fn wait(&self, timeout: Option<Duration>) -> Result<Progress>;

    /// Releases the event.
    ///
    /// # Safety
    /// No unfinished work signals it or waits for it, and nothing calls it afterwards.
    unsafe fn destroy(&mut self) -> Result<()>;

    /// The device time between two complete [timed](EventKind::Timed) events of one device, or
    /// zero if `start` was reached later.
    fn elapsed_since(&self, _start: &dyn Event) -> Result<Duration> {
        Err(Error::new(ErrorKind::Unsupported, "elapsed_since", "this device does not time events"))
    }
}
