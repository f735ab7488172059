//! What a driver must do.

use crate::limits::Limits;
use offload_hal::{
    Command, CommandList, EventKind, Extent, GraphHandle, Memory, MemoryKind, Progress, Result,
};
use std::time::Duration;

/// The streams and events of one open device.
///
/// # Safety
/// Each method keeps the contract of the [`offload_hal`] method of its name, and may assume that
/// method's conditions.
#[allow(clippy::missing_safety_doc, reason = "the trait states them for all")]
pub unsafe trait Streams: Send + Sync + Sized + 'static {
    /// An in-order stream.
    type Stream: Send + 'static;
    /// The driver's event.
    type Event: Send + Sync + 'static;

    /// The copies and fills that [`submit`](Self::submit) takes.
    fn limits(&self) -> &Limits;

    /// Puts a command on the stream, whole or not at all.
    ///
    /// The command is no callback. A copy or fill is within the [limits](Self::limits), and a replay
    /// has just been [prepared](Self::prepare_replay).
    unsafe fn submit(&self, stream: &mut Self::Stream, command: &Command<'_>) -> Result<()>;

    /// Makes a graph ready for a valid replay. If the driver cannot take one now, this gives the
    /// commands to submit in its place. They are within the limits, and last as long as the graph.
    unsafe fn prepare_replay(&self, _graph: GraphHandle) -> Result<Option<&CommandList>> {
        Ok(None)
    }

    /// Whether the driver would wait for the stream's earlier work before it returns from a copy.
    /// `ends` has the kinds of the target and the source, with `None` for pageable memory.
    fn copy_would_block(
        &self,
        stream: &mut Self::Stream,
        ends: [Option<MemoryKind>; 2],
        extent: Extent,
    ) -> bool;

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

    /// Whether this device's streams can wait for the events of `other`.
    fn can_wait_for(&self, other: &Self) -> bool;

    /// Holds the stream's later work back until a recorded event completes.
    unsafe fn wait_for(&self, stream: &mut Self::Stream, event: &Self::Event) -> Result<()>;

    /// Looks at a recorded event.
    fn poll(&self, event: &Self::Event) -> Result<Progress>;

    /// Blocks for a recorded event.
    fn wait(&self, event: &Self::Event, timeout: Option<Duration>) -> Result<Progress>;

    /// The time between two complete, timed events.
    fn elapsed(&self, start: &Self::Event, end: &Self::Event) -> Result<Duration>;

    /// Allocates host-kind memory.
    fn allocate_pinned(&self, size: u64) -> Result<Memory>;

    /// Frees it, once no work uses it.
    unsafe fn free_pinned(&self, memory: Memory) -> Result<()>;
}
