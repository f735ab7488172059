//! The driver's streams and events.

use super::device::DriverDevice;
use super::gpu::{Gpu, bound};
use super::module::Function;
use super::numbers::{ARGUMENTS_POINTER, ARGUMENTS_SIZE, NOT_READY, SLEEPING_EVENT, UNTIMED_EVENT};
use super::{Call, Code, Handle, Passing, Vendor};
use crate::{Stages, Streams, call};
use offload_hal::{
    Arguments, Endpoint, EventKind, Geometry, KernelHandle, Memory, MemoryKind, Place, Progress,
    Result,
};
use smallvec::SmallVec;
use std::any::Any;
use std::ffi::c_void;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The longest sleep between two polls.
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// Waking from a sleep takes some 50 µs, so a wait spins for as long as that would matter.
const SPIN: Duration = Duration::from_micros(500);

pub(super) struct Stream {
    pub(super) handle: Handle,
    /// What keeps another library's stream alive. Without it, the stream is ours.
    pub(super) owner: Option<Box<dyn Send>>,
}

/// One side of a copy. Its direction comes from the kinds, never from the addresses.
enum Side {
    Device(u64),
    Host(*mut u8),
    Managed(u64),
}

impl Side {
    #[inline]
    fn of(endpoint: Endpoint) -> Self {
        match endpoint {
            Endpoint::Pageable(host)
            | Endpoint::Place(Place { kind: MemoryKind::Host, host: Some(host), .. }) => {
                Self::Host(host.as_ptr())
            }
            Endpoint::Place(Place { kind: MemoryKind::Shared, address, .. }) => {
                Self::Managed(address.0)
            }
            Endpoint::Place(place) => Self::Device(place.address.0),
        }
    }

    fn address(self) -> u64 {
        match self {
            Self::Device(address) | Self::Managed(address) => address,
            Self::Host(start) => start.expose_provenance() as u64,
        }
    }
}

impl<V: Vendor> Gpu<V> {
    /// Asks whether a stream or an event is complete.
    fn query(
        &self,
        query: Call<unsafe extern "C" fn(Handle) -> Code>,
        of: Handle,
    ) -> Result<Progress> {
        // SAFETY: the stream or event exists until it is destroyed.
        self.within(|vendor| match unsafe { (query.function)(of) } {
            NOT_READY => {
                vendor.forget_failure(NOT_READY);
                Ok(Progress::Pending)
            }
            code => vendor.check(query.name, code).map(|()| Progress::Complete),
        })
    }
}

/// Polls until the work is complete or the time is up, with naps that grow with the wait.
fn poll_for(timeout: Duration, poll: impl Fn() -> Result<Progress>) -> Result<Progress> {
    let start = Instant::now();
    loop {
        let (progress, waited) = (poll()?, start.elapsed());
        if progress.is_complete() || waited >= timeout {
            return Ok(progress);
        }
        match waited < SPIN {
            true => std::thread::yield_now(),
            false => std::thread::sleep((waited / 32).min(LONGEST_NAP).min(timeout - waited)),
        }
    }
}

// SAFETY: each method is one call of the driver on a non-blocking stream, which copies arguments.
unsafe impl<V: Vendor> Streams for Gpu<V> {
    type Stream = Stream;
    type Event = Handle;

    fn of(device: &dyn Any) -> Option<&Arc<Self>> {
        device.downcast_ref::<DriverDevice<V>>().map(|device| &device.0)
    }

    fn can_wait_for(&self, other: &Self) -> bool {
        // Two back ends may have loaded different libraries.
        std::ptr::fn_addr_eq(self.calls().init.function, other.calls().init.function)
    }

    fn stages(&self) -> &Stages<Self> {
        &self.stages
    }

    fn allocate_stage(&self, size: u64) -> Result<Memory> {
        self.allocate(MemoryKind::Host, size)
    }

    unsafe fn free_stage(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.free(memory) }
    }

    fn synchronize(&self, stream: &mut Stream) -> Result<()> {
        // The driver's own wait for a stream spins, unless the whole context is set otherwise.
        poll_for(Duration::MAX, || self.query(self.calls().query_stream, stream.handle)).map(drop)
    }

    unsafe fn destroy_stream(&self, stream: &mut Stream) -> Result<()> {
        let (handle, destroy) = (stream.handle, self.calls().destroy_stream);
        match stream.owner.take() {
            Some(_owner) => Ok(()),
            // SAFETY: the caller's contract.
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
        // SAFETY: the caller's contract.
        self.give_back(|vendor| unsafe { call!(vendor, vendor.calls().destroy_event, *event) })
    }

    unsafe fn record(&self, stream: &mut Stream, event: &Handle) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { bound!(self, record_event, *event, stream.handle) }
    }

    unsafe fn wait_for(&self, stream: &mut Stream, event: &Handle) -> Result<()> {
        // SAFETY: the caller's contract.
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

    #[inline]
    unsafe fn copy(
        &self,
        stream: &mut Stream,
        to: Endpoint,
        from: Endpoint,
        size: u64,
    ) -> Result<()> {
        use Side::{Device, Host};
        let (size, stream, calls) = (size as usize, stream.handle, self.calls());
        // SAFETY: the caller's contract.
        self.within(|vendor| unsafe {
            match (Side::of(to), Side::of(from)) {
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
        stream: &mut Stream,
        to: Place,
        peer: &Self,
        from: Place,
        size: u64,
    ) -> Result<()> {
        let (target, source) = ((to.address.0, self.context), (from.address.0, peer.context));
        let (size, stream) = (size as usize, stream.handle);
        let address = |place| Side::of(Endpoint::Place(place)).address();
        // SAFETY: the caller's contract. The other kinds belong to no one context.
        self.within(|vendor| unsafe {
            match (to.kind, from.kind) {
                (MemoryKind::Device, MemoryKind::Device) => {
                    vendor.copy_from_peer(target, source, size, stream)
                }
                _ => vendor.copy(address(to), address(from), size, stream),
            }
        })
    }

    /// The driver makes a copy within host memory on the CPU.
    #[inline]
    fn copy_would_block(&self, _: &mut Stream, ends: [Option<MemoryKind>; 2], _size: u64) -> bool {
        ends.iter().all(|end| matches!(end, None | Some(MemoryKind::Host)))
    }

    fn longest_pattern(&self) -> usize {
        4
    }

    unsafe fn fill(&self, stream: &mut Stream, to: Place, pattern: &[u8], size: u64) -> Result<()> {
        let (to, count, stream) = (to.address.0, size as usize / pattern.len(), stream.handle);
        // SAFETY: the caller's contract.
        unsafe {
            match *pattern {
                [a, b, c, d] => {
                    bound!(self, set_32, to, u32::from_ne_bytes([a, b, c, d]), count, stream)
                }
                [a, b] => bound!(self, set_16, to, u16::from_ne_bytes([a, b]), count, stream),
                _ => bound!(self, set_8, to, pattern[0], count, stream),
            }
        }
    }

    #[inline]
    unsafe fn launch(
        &self,
        stream: &mut Stream,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that the kernel is this device's, and loaded.
        let function = unsafe { Function::of(kernel) };
        let (bytes, mut size) = (arguments.bytes(), arguments.bytes().len());
        let mut extras: [*mut c_void; 5] = [
            without_provenance_mut(ARGUMENTS_POINTER),
            bytes.as_ptr().cast_mut().cast(),
            without_provenance_mut(ARGUMENTS_SIZE),
            (&raw mut size).cast(),
            without_provenance_mut(V::END_OF_EXTRAS),
        ];
        let mut each = SmallVec::<[*mut c_void; 32]>::new();
        // For a kernel whose parameters nobody tells, one argument may be a struct of them all.
        let are_apart = function.is_described || arguments.fields().len() > 1;
        let (pointers, extras) = if bytes.is_empty() {
            (null_mut(), null_mut())
        } else if V::PASSING == Passing::Pointers && are_apart {
            each.extend(arguments.values().map(|value| value.as_ptr().cast_mut().cast()));
            (each.as_mut_ptr(), null_mut())
        } else {
            (null_mut(), extras.as_mut_ptr())
        };
        let Geometry { grid: [gx, gy, gz], block: [bx, by, bz], block_memory: memory, .. } =
            *geometry;
        let (kernel, on) = (function.handle, stream.handle);
        // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
        unsafe {
            bound!(self, launch, kernel, gx, gy, gz, bx, by, bz, memory, on, pointers, extras)
        }
    }
}
