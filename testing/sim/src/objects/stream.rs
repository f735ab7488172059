//! A stream: a queue of operations, and how far it has got.

use crate::objects::work::Work;
use crate::{Handle, SyncPoint};
use std::collections::VecDeque;
use std::sync::{Arc, Condvar};
use std::time::Instant;

/// How a stream is ordered against the others of its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamKind {
    /// Not at all.
    Independent,
    /// Not at all, and it is no handle of the client's: a face keeps it beside another.
    Helper,
    /// It takes turns with the default stream.
    Blocking,
    /// The default stream, which the model makes itself.
    Default,
}

#[derive(Debug)]
pub(crate) struct Operation {
    pub(crate) work: Work,
    pub(crate) after: Vec<SyncPoint>,
    pub(crate) due: Instant,
}

#[derive(Debug)]
pub(crate) struct Stream {
    pub(crate) device: usize,
    pub(crate) kind: StreamKind,
    pub(crate) queue: VecDeque<Operation>,
    pub(crate) submitted: u64,
    pub(crate) completed: u64,
    /// Somebody has looked for this many operations, so they need be late no longer.
    pub(crate) wanted: u64,
    pub(crate) running: bool,
    pub(crate) has_worker: bool,
    pub(crate) closed: bool,
    /// Wakes the worker.
    pub(crate) wake: Arc<Condvar>,
    /// Wakes those who wait for a point in this stream.
    pub(crate) progress: Arc<Condvar>,
}

impl Stream {
    pub(crate) fn is_counted(&self) -> bool {
        !self.closed && !matches!(self.kind, StreamKind::Default | StreamKind::Helper)
    }

    /// Says whether the entry must stay, for its worker to drain and remove.
    pub(crate) fn close(&mut self) -> bool {
        self.closed = true;
        self.wake.notify_one();
        self.has_worker
    }

    pub(crate) fn tail(&self, stream: Handle) -> SyncPoint {
        SyncPoint { device: self.device, stream, count: self.submitted }
    }
}
