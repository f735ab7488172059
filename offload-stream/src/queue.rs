//! The HAL's queue on a stream.

use crate::event::State;
use crate::lane::{Lane, Line, Refusal, Step};
use crate::streams::is_over;
use crate::{StreamEvent, Streams, fill};
use offload_hal::{
    ArgumentPack, Arguments, Command, Endpoint, Error, ErrorKind, Event, Geometry, KernelHandle,
    MemoryKind, Peer, Place, Queue, Result, lock,
};
use std::sync::MutexGuard;
use std::{any::Any, fmt, sync::Arc};

/// A queue whose operations go straight to a stream, unless they follow an unfinished callback.
pub struct StreamQueue<S: Streams> {
    lane: Arc<Lane<S>>,
}

impl<S: Streams> StreamQueue<S> {
    /// A queue on `stream`, which it destroys in the end.
    ///
    /// # Safety
    /// The stream is one of `device`.
    pub unsafe fn on(device: &Arc<S>, stream: S::Stream) -> Box<dyn Queue> {
        Box::new(Self { lane: Lane::new(device, stream) })
    }

    /// Lends the stream of `queue`, for native work that follows all its earlier work.
    pub fn with_stream<R>(
        queue: &mut dyn Queue,
        work: impl FnOnce(&S, &mut S::Stream) -> Result<R>,
    ) -> Result<R> {
        let own = (queue as &mut dyn Any).downcast_mut::<Self>();
        let Some(Self { lane, .. }) = own.filter(|own| !own.is_holding_back()) else {
            let message = "the queue is another back end's, or is not lent by Queue::native";
            return Err(Error::new(ErrorKind::Unsupported, "with_stream", message));
        };
        work(&lane.device, &mut lock(&lane.line).stream)
    }

    fn defer(&mut self, step: Step<S>) -> Result<()> {
        self.lane.reserve().map(|backlog| backlog.push(step))
    }

    /// The stream, unless a copy must be left to the thread. One that the driver would block for is,
    /// so that the submitter runs ahead as it does elsewhere.
    #[inline]
    fn line_for_copy(
        &self,
        ends: [Option<MemoryKind>; 2],
        size: u64,
    ) -> Option<MutexGuard<'_, Line<S>>> {
        if self.lane.is_holding_back() {
            return None;
        }
        let mut line = lock(&self.lane.line);
        (!self.lane.device.copy_would_block(&mut line.stream, ends, size)).then_some(line)
    }

    #[inline(never)]
    fn defer_copy(
        &mut self,
        work: impl FnOnce(&S, &mut S::Stream) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let work = |device: &S, line: &mut Line<S>| Ok(work(device, &mut line.stream)?);
        self.defer(Step::Work(Box::new(work)))
    }
}

#[inline]
fn kind_of(end: Endpoint) -> Option<MemoryKind> {
    if let Endpoint::Place(place) = end { Some(place.kind) } else { None }
}

impl<S: Streams> StreamQueue<S> {
    unsafe fn copy(&mut self, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
        if let Some(mut line) = self.line_for_copy([to, from].map(kind_of), size) {
            // SAFETY: the caller's contract.
            return unsafe { self.lane.device.copy(&mut line.stream, to, from, size) };
        }
        // SAFETY: the caller's contract, which holds until the work is over.
        self.defer_copy(move |device, stream| unsafe { device.copy(stream, to, from, size) })
    }

    unsafe fn fill(&mut self, to: Place, pattern: &[u8], size: u64) -> Result<()> {
        let longest = self.lane.device.longest_pattern();
        let is_copied = fill::native_unit(pattern, to.address.0, longest).is_none();
        let (ends, seed) =
            ([Some(to.kind), Some(MemoryKind::Host)], fill::seed_bytes(pattern, size));
        if self.lane.is_holding_back() || is_copied && self.line_for_copy(ends, seed).is_none() {
            let pattern = Box::<[u8]>::from(pattern);
            // SAFETY: the caller's contract, which holds until the work is over.
            return self.defer(Step::Work(Box::new(move |device, line| unsafe {
                fill::fill(device, line, to, &pattern, size)
            })));
        }
        // It may fail half way, which only the thread can report.
        let _thread = is_copied.then(|| self.lane.reserve()).transpose()?;
        let Lane { device, line, .. } = &*self.lane;
        // SAFETY: the caller's contract.
        let filled = unsafe { fill::fill(&**device, &mut lock(line), to, pattern, size) };
        filled.or_else(|refusal| match refusal {
            Refusal::Whole(error) => Err(error),
            // The memory stays held only if the operation counts, so it becomes the queue's fault.
            partial => self.defer(Step::Work(Box::new(|_, _| Err(partial)))),
        })
    }

    unsafe fn launch(
        &mut self,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        if !self.lane.is_holding_back() {
            let stream = &mut lock(&self.lane.line).stream;
            // SAFETY: the caller's contract.
            return unsafe { self.lane.device.launch(stream, kernel, geometry, arguments) };
        }
        let (geometry, pack) = (*geometry, ArgumentPack::from(arguments));
        // SAFETY: the caller's contract, which holds until the work is over.
        self.defer(Step::Work(Box::new(move |device, line| unsafe {
            Ok(device.launch(&mut line.stream, kernel, &geometry, pack.arguments())?)
        })))
    }

    unsafe fn copy_from_peer(
        &mut self,
        to: Place,
        peer: &Peer,
        from: Place,
        size: u64,
    ) -> Result<()> {
        const CALL: &str = "copy_from_peer";
        let foreign = || Error::new(ErrorKind::Unsupported, CALL, "another back end has the peer");
        let peer = Arc::clone(S::of(&**peer).ok_or_else(foreign)?);
        let work = move |device: &S, stream: &mut S::Stream| {
            // SAFETY: the caller's contract, which holds until the work is over.
            match unsafe { device.copy_from_peer(stream, to, &peer, from, size) } {
                // Unless this stream shows it too, the loss is the peer's.
                Err(loss) if loss.kind() == ErrorKind::DeviceLost => device
                    .synchronize(stream)
                    .and(Err(Error::caused_by(ErrorKind::Driver, CALL, loss))),
                copied => copied,
            }
        };
        if let Some(mut line) = self.line_for_copy([Some(to.kind), Some(from.kind)], size) {
            return work(&self.lane.device, &mut line.stream);
        }
        self.defer_copy(work)
    }
}

// SAFETY: operations reach the stream in order, and a callback runs while the stream is idle and
// gets nothing. What enters the backlog is copied first.
unsafe impl<S: Streams> Queue for StreamQueue<S> {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: each arm passes on the parts of the command, which the caller says is valid.
        unsafe {
            match *command {
                Command::Copy { to, from, size } => self.copy(to, from, size),
                Command::PeerCopy { to, peer, from, size } => {
                    self.copy_from_peer(to, peer, from, size)
                }
                Command::Fill { to, pattern, size } => self.fill(to, pattern, size),
                Command::Launch { kernel, geometry, arguments } => {
                    self.launch(kernel, geometry, arguments)
                }
                Command::Callback(callback) => self.defer(Step::Callback(Arc::clone(callback))),
                _ => Err(command.unsupported()),
            }
        }
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let signal = StreamEvent::<S>::of(event, "record")?;
        if self.lane.is_holding_back() {
            signal.set(State::InBacklog);
            return self.defer(Step::Record(Arc::clone(signal)));
        }
        // SAFETY: the caller's contract.
        unsafe { self.lane.device.record(&mut lock(&self.lane.line).stream, &signal.native) }?;
        if !signal.is_native() {
            signal.set(State::Native);
        }
        Ok(())
    }

    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let (signal, device) = (StreamEvent::<S>::of(event, "wait_for")?, &self.lane.device);
        let unreachable = || Error::new(ErrorKind::Unsupported, "wait_for", "a foreign event");
        if !device.can_wait_for(&signal.device) {
            return Err(unreachable());
        }
        if self.lane.is_holding_back() || !signal.is_native() {
            return self.defer(Step::Wait(Arc::clone(signal)));
        }
        // SAFETY: the caller's contract.
        match unsafe { device.wait_for(&mut lock(&self.lane.line).stream, &signal.native) } {
            // The loss may be the other device's.
            Err(error)
                if error.kind() == ErrorKind::DeviceLost
                    && !Arc::ptr_eq(device, &signal.device) =>
            {
                Err(unreachable())
            }
            waited => waited,
        }
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        self.lane.backlog.stop();
        let (device, mut line) = (&self.lane.device, lock(&self.lane.line));
        let drained = self.lane.drain(&mut line);
        if !is_over(&drained) {
            return drained;
        }
        device.stages().take_back(line.stage.take());
        // SAFETY: the stream is idle, and the caller's contract.
        unsafe { device.destroy_stream(&mut line.stream) }
    }

    fn is_holding_back(&self) -> bool {
        self.lane.is_holding_back()
    }
}

impl<S: Streams> fmt::Debug for StreamQueue<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamQueue").finish_non_exhaustive()
    }
}
