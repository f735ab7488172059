//! What a queue shares with its thread: a stream, and the work that must not reach it yet.
//!
//! A driver's own host functions may not call the driver, may be serialised across streams, and are
//! skipped after a fault. So callbacks run on a thread of ours instead. Everything submitted after
//! one stays in a backlog that the same thread works off, and the device itself is never blocked.

use crate::errors::{is_over, retry_once};
use crate::event::{Recording, SharedEvent};
use crate::staging::StagingPool;
use crate::streams::Streams;
use crate::submitter::{SubmitError, Submitter};
use offload_hal::{
    Backlog, Callback, Command, CommandList, Error, Reservation, Result, lock, run_user_code,
};
use offload_mem::biased::BiasedMutex;
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) struct QueueState<S: Streams> {
    pub(crate) device: Arc<S>,
    /// The thread's while work is held back, and the caller's otherwise.
    pub(crate) submitter: BiasedMutex<Submitter<S>>,
    pub(crate) backlog: Arc<Backlog<Step<S>>>,
    /// The commands of the backlog's steps. The thread takes the whole list each time it runs out,
    /// so this lock is never held across a call of the driver.
    held: Mutex<CommandList>,
    /// After a failure all steps go on passing through the backlog, so that events report it.
    failure: OnceLock<Error>,
}

pub(crate) enum Step<S: Streams> {
    /// Submits the oldest command that is held back.
    Submit,
    Callback(Callback),
    Record(Arc<SharedEvent<S>>),
    Wait(Arc<SharedEvent<S>>),
    /// Gives the queue a fault at this position.
    Fail(Error),
}

/// The caller was told that the work would run, so now the queue has failed.
fn as_fault(error: Error) -> Error {
    error.into_fault("submit")
}

impl<S: Streams> QueueState<S> {
    pub(crate) fn new(pool: &Arc<StagingPool<S>>, stream: S::Stream) -> Arc<Self> {
        Arc::new(Self {
            device: Arc::clone(&pool.device),
            submitter: BiasedMutex::new(Submitter::new(pool, stream)),
            backlog: Backlog::new("offload-stream"),
            held: Mutex::default(),
            failure: OnceLock::new(),
        })
    }

    #[inline]
    pub(crate) fn is_holding_back(&self) -> bool {
        // In this order, since a step's failure is noted before the backlog is clear.
        !self.backlog.is_clear() || self.failure.get().is_some()
    }

    /// Sees that the thread runs, so that adding a step cannot fail.
    pub(crate) fn reserve(self: &Arc<Self>) -> Result<Reservation<Step<S>>> {
        let (state, mut taken) = (Arc::clone(self), CommandList::new());
        self.backlog.reserve(move |step| {
            if let Err(error) = state.run(step, &mut taken) {
                state.failure.get_or_init(|| error);
            }
        })
    }

    /// Leaves a command for the thread to submit.
    ///
    /// # Safety
    /// The command is valid for the device, and is no callback.
    #[inline(never)]
    pub(crate) unsafe fn hold_back(self: &Arc<Self>, command: &Command<'_>) -> Result<()> {
        // The thread may take the command before its step is there, so it must not end in between.
        let backlog = self.reserve()?;
        lock(&self.held).push(*command);
        backlog.push(Step::Submit);
        Ok(())
    }

    /// `taken` has the oldest commands, if the thread has taken them from `held` already.
    fn run(&self, step: Step<S>, taken: &mut CommandList) -> Result<()> {
        match step {
            Step::Submit => self.submit_oldest(taken),
            Step::Callback(callback) => self.run_callback(callback),
            Step::Record(event) => {
                event.set(self.record(&event));
                Ok(())
            }
            Step::Wait(event) => self.wait_for(&event),
            Step::Fail(error) => Err(as_fault(error)),
        }
    }

    fn submit_oldest(&self, taken: &mut CommandList) -> Result<()> {
        if taken.is_empty() {
            std::mem::swap(taken, &mut lock(&self.held));
        }
        let oldest = taken.pop_front().expect("each step comes after its command");
        if self.failure.get().is_some() {
            return Ok(());
        }
        // SAFETY: `hold_back` was given a valid command, which stays valid until it has finished.
        unsafe { self.submitter.lock().submit(&self.device, &oldest.command()) }
            .map_err(|(SubmitError::Stopped(error) | SubmitError::Partial(error))| as_fault(error))
    }

    fn run_callback(&self, callback: Callback) -> Result<()> {
        let reached = match self.failure.get() {
            Some(failure) => Err(failure.clone()),
            None => self.submitter.lock().drain(&self.device).map_err(as_fault),
        };
        let runs = reached.is_ok();
        // Dropping it runs a user's code too. The layer above reports a panic.
        let _ = run_user_code("callback", move || {
            if runs {
                callback()
            }
        });
        reached
    }

    fn record(&self, event: &SharedEvent<S>) -> Recording {
        let (mut submitter, failure) = (self.submitter.lock(), self.failure.get());
        // SAFETY: whoever asked for the recording guaranteed that the event is this device's, and idle.
        let record = || unsafe { self.device.record(&mut submitter.stream, &event.native) };
        if failure.is_none() && retry_once(record).is_ok() {
            return Recording::Native;
        }
        Recording::Settled(submitter.drain(&self.device).and(failure.cloned().map_or(Ok(()), Err)))
    }

    /// It fails with neither a fault nor a loss, since the awaited work may then still be running.
    fn wait_for(&self, event: &SharedEvent<S>) -> Result<()> {
        let waited = match event.recording_within(None) {
            Recording::Settled(outcome) => outcome,
            // SAFETY: the event is recorded, and whoever asked for the wait keeps it as it is.
            _ => unsafe { self.device.wait_for(&mut self.submitter.lock().stream, &event.native) }
                .or_else(|_| retry_once(|| event.device.wait(&event.native, None).map(drop))),
        };
        if is_over(&waited) { Ok(()) } else { waited }
    }
}
