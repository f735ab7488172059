//! The HAL's queue on a stream.

use crate::errors::is_over;
use crate::event::{Recording, StreamEvent};
use crate::lower::Piece;
use crate::queue_state::{QueueState, Step};
use crate::staging::StagingPool;
use crate::streams::Streams;
use crate::submitter::{SubmitError, would_block};
use offload_hal::{Command, Error, ErrorKind, Event, Queue, Result};
use std::{any::Any, fmt, sync::Arc};

/// A queue whose operations go straight to a stream, unless they follow an unfinished callback.
///
/// A copy for which the driver would block is left to the queue's thread too, so that the caller
/// runs ahead as it does elsewhere.
pub struct StreamQueue<S: Streams> {
    state: Arc<QueueState<S>>,
}

impl<S: Streams> StreamQueue<S> {
    /// A queue on `stream`, which it destroys in the end.
    ///
    /// # Safety
    /// The stream and the pool are one device's.
    pub unsafe fn on(pool: &Arc<StagingPool<S>>, stream: S::Stream) -> Box<dyn Queue> {
        Box::new(Self { state: QueueState::new(pool, stream) })
    }

    /// Lends the stream of `queue`, for native work that follows all its earlier work.
    pub fn with_stream<R>(
        queue: &mut dyn Queue,
        work: impl FnOnce(&S, &mut S::Stream) -> Result<R>,
    ) -> Result<R> {
        let own = (queue as &mut dyn Any).downcast_mut::<Self>();
        let Some(Self { state }) = own.filter(|own| !own.is_holding_back()) else {
            let message = "the queue is another back end's, or is not lent by Queue::native";
            return Err(Error::new(ErrorKind::Unsupported, "with_stream", message));
        };
        work(&state.device, &mut state.submitter.lock().stream)
    }

    fn defer(&mut self, step: Step<S>) -> Result<()> {
        self.state.reserve().map(|backlog| backlog.push(step))
    }

    /// Submits a linear copy, which every driver takes in one call.
    ///
    /// # Safety
    /// The copy is valid, and no work is held back.
    #[inline(never)]
    unsafe fn submit_copy(&mut self, copy: &Command<'_>) -> Result<()> {
        let (device, mut submitter) = (&*self.state.device, self.state.submitter.lock());
        if !would_block(device, &mut submitter.stream, Piece::Command(copy)) {
            // SAFETY: the caller guarantees that the copy is valid, and linear ones have no limits.
            return unsafe { device.submit(&mut submitter.stream, copy) };
        }
        drop(submitter);
        // SAFETY: the caller guarantees that the copy is valid.
        unsafe { self.state.hold_back(copy) }
    }

    /// Submits a command that may take several calls.
    ///
    /// # Safety
    /// The command is valid and is no callback, and no work is held back.
    #[inline(never)]
    unsafe fn submit_in_pieces(&mut self, command: &Command<'_>) -> Result<()> {
        let (device, mut submitter) = (&*self.state.device, self.state.submitter.lock());
        // SAFETY: the caller guarantees that the command is valid.
        let plan = unsafe { submitter.plan(device, command) }?;
        if plan.blocks {
            drop(submitter);
            // SAFETY: the caller guarantees that the command is valid, and no callback.
            return unsafe { self.state.hold_back(command) };
        }
        // It may fail half way, which only the thread can report.
        let _thread = (plan.calls > 1).then(|| self.state.reserve()).transpose()?;
        // SAFETY: the caller guarantees that the command is valid, and no callback.
        let submitted = unsafe { submitter.submit(device, command) };
        drop(submitter);
        match submitted {
            Ok(()) => Ok(()),
            Err(SubmitError::Stopped(error)) => Err(error),
            // The memory stays held only if the operation counts, so it becomes the queue's fault.
            Err(SubmitError::Partial(error)) => self.defer(Step::Fail(error)),
        }
    }
}

// SAFETY: operations reach the stream in order, and a callback runs while the stream is idle and
// gets nothing. What enters the backlog is copied first.
unsafe impl<S: Streams> Queue for StreamQueue<S> {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        let state = &self.state;
        // SAFETY: the caller guarantees that the command is valid. A launch has no limits to keep.
        unsafe {
            match command {
                Command::Launch { .. } if !state.is_holding_back() => {
                    state.device.submit(&mut state.submitter.lock().stream, command)
                }
                Command::Callback(callback) => self.defer(Step::Callback(Arc::clone(callback))),
                Command::Launch { .. } => state.hold_back(command),
                _ if state.is_holding_back() => state.hold_back(command),
                Command::Copy { .. } | Command::PeerCopy { .. } => self.submit_copy(command),
                _ => self.submit_in_pieces(command),
            }
        }
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let (event, state) = (StreamEvent::<S>::of(event, "record")?, &self.state);
        if state.is_holding_back() {
            event.set(Recording::InBacklog);
            return self.defer(Step::Record(Arc::clone(event)));
        }
        // SAFETY: the caller guarantees that the event is this device's, and idle.
        unsafe { state.device.record(&mut state.submitter.lock().stream, &event.native) }?;
        if !event.is_native() {
            event.set(Recording::Native);
        }
        Ok(())
    }

    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let (event, device) = (StreamEvent::<S>::of(event, "wait_for")?, &self.state.device);
        let unreachable = || Error::new(ErrorKind::Unsupported, "wait_for", "a foreign event");
        if !device.can_wait_for(&event.device) {
            return Err(unreachable());
        }
        if self.state.is_holding_back() || !event.is_native() {
            return self.defer(Step::Wait(Arc::clone(event)));
        }
        // SAFETY: the caller guarantees that the event is recorded, and keeps it as it is.
        match unsafe { device.wait_for(&mut self.state.submitter.lock().stream, &event.native) } {
            // The loss may be the other device's.
            Err(error)
                if error.kind() == ErrorKind::DeviceLost && !Arc::ptr_eq(device, &event.device) =>
            {
                Err(unreachable())
            }
            waited => waited,
        }
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        self.state.backlog.stop();
        let (device, mut submitter) = (&self.state.device, self.state.submitter.lock());
        let drained = submitter.drain(device);
        if !is_over(&drained) {
            return drained;
        }
        // SAFETY: the stream is idle, and the caller guarantees that nothing uses it afterwards.
        unsafe { submitter.destroy(device) }
    }

    fn is_holding_back(&self) -> bool {
        self.state.is_holding_back()
    }
}

impl<S: Streams> fmt::Debug for StreamQueue<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamQueue").finish_non_exhaustive()
    }
}
