//! What a driver must do.

use crate::Stages;
use offload_hal::{
    Arguments, Endpoint, Error, ErrorKind, EventKind, Geometry, KernelHandle, Memory, MemoryKind,
    Place, Progress, Result,
};
use std::{sync::Arc, time::Duration};

/// The streams and events of one open device.
///
/// # Safety
/// Each method keeps the contract of the [`offload_hal`] method of its name, and may assume that
/// method's conditions.
#[allow(clippy::missing_safety_doc, reason = "the trait states them for all")]
pub unsafe trait Streams: Send + Sync + Sized + 'static {
    /// An in-order stream.
    type Stream: Send + 'static;
    /// A point in a stream.
    type Event: Send + Sync + 'static;

    /// `None` for a device of another back end.
    fn of(device: &dyn std::any::Any) -> Option<&Arc<Self>>;

    /// Whether this device's streams can wait for the events of `other`.
    fn can_wait_for(&self, other: &Self) -> bool;

    /// Where the patterns of fills wait for the device. The device [destroys](Stages::destroy) them.
    fn stages(&self) -> &Stages<Self>;

    /// Allocates host-kind memory.
    fn allocate_stage(&self, size: u64) -> Result<Memory>;

    /// Frees it.
    unsafe fn free_stage(&self, memory: Memory) -> Result<()>;

    /// Blocks until the stream is idle.
    fn synchronize(&self, stream: &mut Self::Stream) -> Result<()>;

    /// Releases an idle stream.
    unsafe fn destroy_stream(&self, stream: &mut Self::Stream) -> Result<()>;

    /// Creates an event.
    fn create_event(&self, kind: EventKind) -> Result<Self::Event>;

    /// Releases an event.
    unsafe fn destroy_event(&self, event: &Self::Event) -> Result<()>;

    /// Sets an event to complete with the stream's work so far.
    unsafe fn record(&self, stream: &mut Self::Stream, event: &Self::Event) -> Result<()>;

    /// Holds the stream's later work back until a recorded event completes.
    unsafe fn wait_for(&self, stream: &mut Self::Stream, event: &Self::Event) -> Result<()>;

    /// Looks at a recorded event.
    fn poll(&self, event: &Self::Event) -> Result<Progress>;

    /// Blocks for a recorded event.
    fn wait(&self, event: &Self::Event, timeout: Option<Duration>) -> Result<Progress>;

    /// The time between two complete, timed events.
    fn elapsed(&self, start: &Self::Event, end: &Self::Event) -> Result<Duration>;

    /// Copies within the device and the host.
    unsafe fn copy(
        &self,
        stream: &mut Self::Stream,
        to: Endpoint,
        from: Endpoint,
        size: u64,
    ) -> Result<()>;

    /// Copies from another device, if the device says that it can.
    unsafe fn copy_from_peer(
        &self,
        _stream: &mut Self::Stream,
        _to: Place,
        _peer: &Self,
        _from: Place,
        _size: u64,
    ) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "copy_from_peer", "this device has no peer copies"))
    }

    /// Whether the driver would wait for the stream's earlier work before it returns from a copy.
    /// `ends` has the kinds of the target and the source, with `None` for pageable memory.
    fn copy_would_block(
        &self,
        stream: &mut Self::Stream,
        ends: [Option<MemoryKind>; 2],
        size: u64,
    ) -> bool;

    /// The longest pattern that [`fill`](Self::fill) takes.
    fn longest_pattern(&self) -> usize;

    /// Repeats a pattern whose length is a power of two, and divides the address.
    unsafe fn fill(
        &self,
        stream: &mut Self::Stream,
        to: Place,
        pattern: &[u8],
        size: u64,
    ) -> Result<()>;

    /// Runs a kernel.
    unsafe fn launch(
        &self,
        stream: &mut Self::Stream,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()>;
}

/// Tries a wait again if it fails, where giving up would leave work unaccounted for.
pub(crate) fn insist(mut wait: impl FnMut() -> Result<()>) -> Result<()> {
    wait().or_else(|error| match error.kind() {
        ErrorKind::DeviceLost => Err(error),
        _ => wait(),
    })
}

/// Whether the outcome of a wait shows that its work is over, well or badly.
pub(crate) fn is_over(waited: &Result<()>) -> bool {
    let kind = waited.as_ref().err().map(Error::kind);
    matches!(kind, None | Some(ErrorKind::Fault | ErrorKind::DeviceLost))
}
