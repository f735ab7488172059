//! A point in a queue that can be polled, waited for or awaited.

use super::Device;
use offload_hal::{Progress, Result, Seq, SyncPoint};
use offload_queue::{Fence, Timeline};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

/// Everything that a queue had been given at some moment. It outlives the queue.
#[derive(Clone, Debug)]
pub struct Event {
    pub(super) source: Arc<EventSource>,
    pub(super) seq: Seq,
}

/// What all events of a queue keep alive. As one value, it costs an event one reference count.
#[derive(Debug)]
pub(super) struct EventSource {
    pub(super) timeline: Arc<Timeline>,
    pub(super) device: Device,
}

/// The future of an [`Event`]. It works on any executor.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Completion {
    inner: offload_queue::Completion,
    _device: Device,
}

impl Event {
    /// The device of its queue.
    pub fn device(&self) -> &Device {
        &self.source.device
    }

    /// The last operation that it covers.
    pub fn sync_point(&self) -> SyncPoint {
        SyncPoint { queue: self.source.timeline.id(), seq: self.seq }
    }

    /// Looks without blocking. Seeing completion frees what the work held.
    pub fn poll(&self) -> Result<Progress> {
        self.source.timeline.poll(self.seq)
    }

    /// Blocks until the work has finished.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        self.source.timeline.wait(self.seq)
    }

    /// Blocks until the work has finished, or for at most `timeout`.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<Progress> {
        self.source.timeline.wait_timeout(self.seq, timeout)
    }

    pub(crate) fn fence(&self) -> Fence {
        Fence::new(&self.source.timeline, self.seq)
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { inner: self.fence().into_future(), _device: self.device().clone() }
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.inner).poll(context)
    }
}
