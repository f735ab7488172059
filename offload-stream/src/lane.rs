//! A stream, and the work that must not reach it yet.
//!
//! A driver's own host functions may not call the driver, may be serialised across streams, and are
//! skipped after a fault. So callbacks run on a thread of ours instead. Everything submitted after
//! one stays in a backlog that the same thread works off, and the device itself is never blocked.

use crate::Streams;
use crate::event::{Signal, State};
use crate::fill::Stage;
use crate::streams::{insist, is_over};
use offload_hal::{Backlog, Callback, Error, ErrorKind, Reservation, Result, lock, run_user_code};
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) struct Lane<S: Streams> {
    pub(crate) device: Arc<S>,
    /// The thread's while the lane is holding work back, and the submitter's otherwise.
    pub(crate) line: Mutex<Line<S>>,
    pub(crate) backlog: Arc<Backlog<Step<S>>>,
    /// After a failure all steps go on passing through the backlog, so that events report it.
    failure: OnceLock<Error>,
}

pub(crate) struct Line<S: Streams> {
    pub(crate) stream: S::Stream,
    pub(crate) stage: Option<Stage<S>>,
}

/// How an operation failed.
pub(crate) enum Refusal {
    Whole(Error),
    /// Some of it was submitted, and cannot be seen to end.
    Partial(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Whole(error)
    }
}

type Work<S> = Box<dyn FnOnce(&S, &mut Line<S>) -> Result<(), Refusal> + Send>;

pub(crate) enum Step<S: Streams> {
    Work(Work<S>),
    Callback(Callback),
    Record(Arc<Signal<S>>),
    Wait(Arc<Signal<S>>),
}

/// The submitter was told that the work would run, so now the queue has failed.
fn as_fault(error: Error) -> Error {
    if error.kind() == ErrorKind::DeviceLost {
        return error;
    }
    let code = error.native_code();
    let fault = Error::caused_by(ErrorKind::Fault, "submit", error);
    code.into_iter().fold(fault, Error::with_native_code)
}

impl<S: Streams> Lane<S> {
    pub(crate) fn new(device: &Arc<S>, stream: S::Stream) -> Arc<Self> {
        Arc::new(Self {
            device: Arc::clone(device),
            line: Mutex::new(Line { stream, stage: None }),
            backlog: Backlog::new("offload-stream"),
            failure: OnceLock::new(),
        })
    }

    #[inline]
    pub(crate) fn is_holding_back(&self) -> bool {
        // In this order, since a step's failure is noted before the backlog is clear.
        !self.backlog.is_clear() || self.failure.get().is_some()
    }

    pub(crate) fn reserve(self: &Arc<Self>) -> Result<Reservation<Step<S>>> {
        let lane = Arc::clone(self);
        self.backlog.reserve(move |step| {
            if let Err(error) = lane.take(step, lane.failure.get()) {
                lane.failure.get_or_init(|| error);
            }
        })
    }

    pub(crate) fn drain(&self, line: &mut Line<S>) -> Result<()> {
        insist(|| self.device.synchronize(&mut line.stream))
    }

    fn take(&self, step: Step<S>, failure: Option<&Error>) -> Result<()> {
        match step {
            Step::Work(_) if failure.is_some() => Ok(()),
            Step::Work(work) => work(&self.device, &mut lock(&self.line))
                .map_err(|(Refusal::Whole(error) | Refusal::Partial(error))| as_fault(error)),
            Step::Callback(callback) => {
                let reached = failure.map_or_else(
                    || self.drain(&mut lock(&self.line)).map_err(as_fault),
                    |failure| Err(failure.clone()),
                );
                let runs = reached.is_ok();
                // Dropping it runs a user's code too. The layer above reports a panic.
                let _ = run_user_code("callback", move || {
                    if runs {
                        callback()
                    }
                });
                reached
            }
            Step::Record(signal) => {
                signal.set(self.record(&signal, failure));
                Ok(())
            }
            Step::Wait(signal) => self.wait_for(&signal),
        }
    }

    fn record(&self, signal: &Signal<S>, failure: Option<&Error>) -> State {
        let mut line = lock(&self.line);
        // SAFETY: the submitter vouched for the event.
        let mut record = || unsafe { self.device.record(&mut line.stream, &signal.native) };
        if failure.is_none() && insist(&mut record).is_ok() {
            return State::Native;
        }
        State::Settled(self.drain(&mut line).and(failure.cloned().map_or(Ok(()), Err)))
    }

    /// It fails with neither a fault nor a loss, since the awaited work may then still be running.
    fn wait_for(&self, signal: &Signal<S>) -> Result<()> {
        let waited = match signal.state_within(None) {
            State::Settled(outcome) => outcome,
            // SAFETY: the event is recorded, and the submitter keeps it as it is.
            _ => unsafe { self.device.wait_for(&mut lock(&self.line).stream, &signal.native) }
                .or_else(|_| insist(|| signal.device.wait(&signal.native, None).map(drop))),
        };
        if is_over(&waited) { Ok(()) } else { waited }
    }
}
