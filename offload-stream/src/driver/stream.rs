//! The driver's streams and events.

use super::calls::{Call, Code, Handle};
use super::copy_end::CopyEnd;
use super::gpu::{DriverDevice, Gpu, bound};
use super::launch::{ArgumentLists, Kernel};
use super::node::{FillParameters, LaunchParameters};
use super::numbers::{NOT_READY, SLEEPING_EVENT, UNTIMED_EVENT};
use super::vendor::Vendor;
use crate::{Limits, Streams, call};
use offload_hal::{
    Arguments, Command, Endpoint, Error, ErrorKind, EventKind, Extent, Geometry, GraphHandle,
    KernelHandle, Memory, MemoryKind, Peer, PitchedCopy, Place, Progress, Result,
};
use std::time::{Duration, Instant};

/// The longest sleep between two polls.
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// Waking from a sleep takes some 50 µs, so a wait spins for as long as that would matter.
const SPIN: Duration = Duration::from_micros(500);

pub(super) struct Stream {
    pub(super) handle: Handle,
    /// What keeps another library's stream alive. Without it, the stream is ours.
    pub(super) owner: Option<Box<dyn Send>>,
}

impl<V: Vendor> Gpu<V> {
    /// Asks whether a stream or an event is complete.
    fn query(
        &self,
        query: Call<unsafe extern "C" fn(Handle) -> Code>,
        of: Handle,
    ) -> Result<Progress> {
        // SAFETY: the stream or event exists until it is destroyed.
        self.with_context(|vendor| match unsafe { (query.function)(of) } {
            NOT_READY => {
                vendor.forget_failure(NOT_READY);
                Ok(Progress::Pending)
            }
            code => vendor.check(query.name, code).map(|()| Progress::Complete),
        })
    }

    fn wait_until_idle(&self, stream: Handle) -> Result<()> {
        // The driver's own wait for a stream spins, unless the whole context is set otherwise.
        poll_for(Duration::MAX, || self.query(self.calls().query_stream, stream)).map(drop)
    }
}

/// Polls until the work is complete or the time is up, with sleeps that grow with the wait.
fn poll_for(timeout: Duration, poll: impl Fn() -> Result<Progress>) -> Result<Progress> {
    // Reading the clock takes longer than a poll that finds the work over.
    let mut start = None;
    while !poll()?.is_complete() {
        let waited = start.get_or_insert_with(Instant::now).elapsed();
        if waited >= timeout {
            return Ok(Progress::Pending);
        }
        match waited < SPIN {
            true => std::thread::yield_now(),
            false => std::thread::sleep((waited / 32).min(LONGEST_SLEEP).min(timeout - waited)),
        }
    }
    Ok(Progress::Complete)
}

// SAFETY: each method is one call of the driver on a non-blocking stream, which copies arguments.
unsafe impl<V: Vendor> Streams for Gpu<V> {
    type Stream = Stream;
    type Event = Handle;

    #[inline]
    fn limits(&self) -> &Limits {
        &self.description.limits
    }

    /// It is inlined so that a caller which knows the kind of command pays for no match.
    #[inline(always)]
    unsafe fn submit(&self, stream: &mut Stream, command: &Command<'_>) -> Result<()> {
        let on = stream.handle;
        // SAFETY: the caller guarantees that the command is valid and within the limits, and that the
        // stream is this device's.
        unsafe {
            match *command {
                Command::Copy { to, from, size } => self.copy(on, to, from, size),
                Command::PeerCopy { to, peer, from, size } => {
                    self.copy_from_peer(on, to, peer, from, size)
                }
                Command::PitchedCopy(copy) => self.copy_pitched(on, copy),
                Command::Fill { to, pattern, size } => {
                    self.fill(on, FillParameters::linear(to, pattern, size))
                }
                Command::PitchedFill { rows, pattern } => {
                    self.fill(on, FillParameters::new(rows, pattern))
                }
                Command::Launch { kernel, geometry, arguments } => {
                    self.launch(on, kernel, geometry, arguments)
                }
                Command::Replay { graph, .. } => self.replay(on, graph),
                _ => Err(command.unsupported()),
            }
        }
    }

    /// The driver makes a copy within host memory on the CPU.
    #[inline]
    fn copy_would_block(&self, _: &mut Stream, ends: [Option<MemoryKind>; 2], _: Extent) -> bool {
        ends.iter().all(|end| matches!(end, None | Some(MemoryKind::Host)))
    }

    fn can_wait_for(&self, other: &Self) -> bool {
        // Two back ends may have loaded different libraries.
        std::ptr::fn_addr_eq(self.calls().init.function, other.calls().init.function)
    }

    fn allocate_pinned(&self, size: u64) -> Result<Memory> {
        self.allocate(MemoryKind::Host, size)
    }

    unsafe fn free_pinned(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller guarantees that the memory came from `allocate_pinned`, and is idle.
        unsafe { self.free(memory) }
    }

    fn synchronize(&self, stream: &mut Stream) -> Result<()> {
        self.wait_until_idle(stream.handle)
    }

    unsafe fn destroy_stream(&self, stream: &mut Stream) -> Result<()> {
        let (handle, destroy) = (stream.handle, self.calls().destroy_stream);
        match stream.owner.take() {
            Some(_owner) => Ok(()),
            // SAFETY: the caller guarantees that the stream is idle, and is not used again.
            None => self.give_back(|vendor| unsafe { call!(vendor, destroy, handle) }),
        }
    }

    fn create_event(&self, kind: EventKind) -> Result<Handle> {
        let mut event = Handle::default();
        let flags = SLEEPING_EVENT | if kind == EventKind::Timed { 0 } else { UNTIMED_EVENT };
        // SAFETY: `event` is writable.
        unsafe { bound!(self, create_event, &raw mut event, flags) }.map(|()| event)
    }

    unsafe fn destroy_event(&self, event: &Handle) -> Result<()> {
        // SAFETY: the caller guarantees that no work refers to the event, now or later.
        self.give_back(|vendor| unsafe { call!(vendor, vendor.calls().destroy_event, *event) })
    }

    unsafe fn record(&self, stream: &mut Stream, event: &Handle) -> Result<()> {
        // SAFETY: the caller guarantees that the stream and the event are this device's.
        unsafe { bound!(self, record_event, *event, stream.handle) }
    }

    unsafe fn wait_for(&self, stream: &mut Stream, event: &Handle) -> Result<()> {
        // SAFETY: the caller guarantees that the stream is this device's, and the event recorded.
        unsafe { bound!(self, wait_event, stream.handle, *event, 0) }
    }

    fn poll(&self, event: &Handle) -> Result<Progress> {
        self.query(self.calls().query_event, *event)
    }

    fn wait(&self, event: &Handle, timeout: Option<Duration>) -> Result<Progress> {
        // No driver has a call for a timed wait.
        if let Some(timeout) = timeout.or(V::WAITS_BLOCK_POLLS.then_some(Duration::MAX)) {
            return poll_for(timeout, || self.poll(event));
        }
        if !poll_for(SPIN, || self.poll(event))?.is_complete() {
            // SAFETY: the event exists until it is destroyed.
            unsafe { bound!(self, synchronize_event, *event) }?;
        }
        Ok(Progress::Complete)
    }

    fn elapsed(&self, start: &Handle, end: &Handle) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: the events exist, and `milliseconds` is writable.
        unsafe { bound!(self, elapsed_time, &raw mut milliseconds, *start, *end) }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1000.0).unwrap_or_default())
    }
}

/// Each of these needs a stream of this device, and the parts of a valid command that is within the
/// device's limits.
impl<V: Vendor> Gpu<V> {
    #[inline]
    unsafe fn copy(&self, stream: Handle, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
        use CopyEnd::{Device, Host};
        let (size, calls) = (size as usize, self.calls());
        // SAFETY: the copy is valid, and each call is the one for the kinds of its ends.
        self.with_context(|vendor| unsafe {
            match (CopyEnd::of(to), CopyEnd::of(from)) {
                (Device(to), Host(from)) => {
                    call!(vendor, calls.copy_to_device, to, from, size, stream)
                }
                (Host(to), Device(from)) => {
                    call!(vendor, calls.copy_to_host, to, from, size, stream)
                }
                (Device(to), Device(from)) => {
                    call!(vendor, calls.copy_on_device, to, from, size, stream)
                }
                (to, from) => vendor.copy(to.address(), from.address(), size, stream),
            }
        })
    }

    unsafe fn copy_from_peer(
        &self,
        stream: Handle,
        to: Place,
        peer: &Peer,
        from: Place,
        size: u64,
    ) -> Result<()> {
        const CALL: &str = "copy_from_peer";
        let foreign = || Error::new(ErrorKind::Unsupported, CALL, "another back end has the peer");
        let peer = &DriverDevice::<V>::of(&**peer).ok_or_else(foreign)?.gpu;
        let (target, source) = ((to.address.0, self.context), (from.address.0, peer.context));
        let (size, address) = (size as usize, |place: Place| CopyEnd::of(place.into()).address());
        // SAFETY: the copy is valid. Only device memory belongs to one context.
        let copied = self.with_context(|vendor| unsafe {
            match (to.kind, from.kind) {
                (MemoryKind::Device, MemoryKind::Device) => {
                    vendor.copy_from_peer(target, source, size, stream)
                }
                _ => vendor.copy(address(to), address(from), size, stream),
            }
        });
        match copied {
            // Unless this stream shows it too, the loss is the peer's.
            Err(loss) if loss.kind() == ErrorKind::DeviceLost => {
                self.wait_until_idle(stream)?;
                Err(Error::caused_by(ErrorKind::Driver, CALL, loss))
            }
            copied => copied,
        }
    }

    unsafe fn copy_pitched(&self, stream: Handle, copy: &PitchedCopy) -> Result<()> {
        // SAFETY: the copy is valid, and its pitches are within the limits.
        self.with_context(|vendor| unsafe { vendor.copy_pitched(copy, stream) })
    }

    unsafe fn fill(&self, stream: Handle, fill: FillParameters) -> Result<()> {
        let (FillParameters { to, value, width, .. }, calls) = (fill, self.calls());
        // SAFETY: the fill is valid, and within the limits its elements are aligned.
        self.with_context(|vendor| unsafe {
            match (fill.height, fill.element_bytes) {
                (1, 4) => call!(vendor, calls.set_32, to, value, width, stream),
                (1, 2) => call!(vendor, calls.set_16, to, value as u16, width, stream),
                (1, _) => call!(vendor, calls.set_8, to, value as u8, width, stream),
                _ => vendor.fill_pitched(fill, stream),
            }
        })
    }

    #[inline]
    unsafe fn launch(
        &self,
        stream: Handle,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        // SAFETY: the launch is valid, so its kernel is this device's, and loaded.
        let kernel = unsafe { Kernel::of(kernel) };
        let (mut lists, passing) = (ArgumentLists::default(), kernel.passing::<V>(arguments));
        let LaunchParameters { function, pointers: each, extras, .. } =
            lists.describe::<V>(kernel, geometry, arguments, passing);
        let Geometry { grid: [gx, gy, gz], block: [bx, by, bz], block_memory: bytes, .. } =
            *geometry;
        // SAFETY: the arguments suit the kernel, and the driver copies them before it returns.
        unsafe {
            bound!(self, launch, function, gx, gy, gz, bx, by, bz, bytes, stream, each, extras)
        }
    }

    unsafe fn replay(&self, stream: Handle, graph: GraphHandle) -> Result<()> {
        let (launch, executable) = (self.graph_calls().launch, Handle(graph.0 as usize));
        // SAFETY: the replay is valid, so the graph exists, and the stream follows its last launch.
        self.with_context(|vendor| unsafe { call!(vendor, launch, executable, stream) })
    }
}
