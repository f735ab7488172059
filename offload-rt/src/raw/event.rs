//! A point in a queue that can be polled, waited for or awaited.

use super::Device;
use offload_hal::{Progress, Result, SyncPoint};
use offload_queue::Fence;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

/// Everything that a queue had been given at some moment. It outlives the queue.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) fence: Fence,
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
        &self.device
    }

    /// The last operation that it covers.
    pub fn sync_point(&self) -> SyncPoint {
        self.fence.sync_point()
    }

    /// Looks without blocking. Seeing completion frees what the work held.
    pub fn poll(&self) -> Result<Progress> {
        self.fence.poll()
    }

    /// Blocks until the work has finished.
    pub fn wait(&self) -> Result<()> {
        self.fence.wait()
    }

    /// Blocks until the work has finished, or for at most `timeout`.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<Progress> {
        self.fence.wait_timeout(timeout)
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { inner: self.fence.into_future(), _device: self.device }
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.inner).poll(context)
    }
}
