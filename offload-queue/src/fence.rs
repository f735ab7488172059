//! A sync point together with the timeline that can answer for it.

use crate::pending::{Cargo, defer};
use crate::{Completion, Timeline};
use offload_hal::{Progress, Result, Seq, SyncPoint};
use offload_mem::Point;
use smallvec::SmallVec;
use std::{fmt, sync::Arc, time::Duration};

/// One operation of one queue, with all that came before it there. It outlives the queue.
#[derive(Clone)]
pub struct Fence {
    timeline: Arc<Timeline>,
    seq: Seq,
}

impl Fence {
    /// A fence on `seq`, or on the newest operation if there has been no such one yet.
    #[inline]
    pub fn new(timeline: &Arc<Timeline>, seq: Seq) -> Self {
        Self { timeline: Arc::clone(timeline), seq: seq.min(timeline.submitted()) }
    }

    /// Its timeline.
    #[inline]
    pub fn timeline(&self) -> &Arc<Timeline> {
        &self.timeline
    }

    /// The operation.
    #[inline]
    pub fn sync_point(&self) -> SyncPoint {
        SyncPoint { queue: self.timeline.id(), seq: self.seq }
    }

    #[inline]
    pub(crate) fn seq(&self) -> Seq {
        self.seq
    }

    #[inline]
    pub(crate) fn point(&self) -> Point {
        Point::new(self.timeline.id().number(), self.seq.0)
    }

    /// Whether the work is known to be over, well or badly. It asks no driver.
    #[inline]
    pub fn has_passed(&self) -> bool {
        self.timeline.has_passed(self.seq)
    }

    /// See [`Timeline::poll`].
    pub fn poll(&self) -> Result<Progress> {
        self.timeline.poll(self.seq)
    }

    /// See [`Timeline::wait`].
    pub fn wait(&self) -> Result<()> {
        self.timeline.wait(self.seq)
    }

    /// See [`Timeline::wait_timeout`].
    pub fn wait_timeout(&self, timeout: Duration) -> Result<Progress> {
        self.timeline.wait_timeout(self.seq, timeout)
    }
}

impl IntoFuture for Fence {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion::new(self)
    }
}

impl fmt::Debug for Fence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} of {}", self.seq.0, self.timeline)
    }
}

/// All the work that something waits for.
#[derive(Debug, Default)]
pub struct Fences(pub(crate) SmallVec<[Fence; 2]>);

impl Fences {
    /// Drops `value` once every fence has passed, in whichever call first sees that. The more
    /// `bytes` it holds, the sooner a call looks.
    pub fn keep_alive(self, value: impl Send + 'static, bytes: u64) {
        defer(self, Cargo::Owned(Box::new(value), bytes));
    }

    /// Blocks until every fence has passed, whether or not its work succeeded.
    pub fn outlast(&self) -> Result<()> {
        self.0.iter().try_for_each(|fence| fence.timeline.outlast(fence.seq, None))
    }

    /// Removes a fence that has not passed, and any that have on the way to it.
    #[inline]
    pub(crate) fn pop_unpassed(&mut self) -> Option<Fence> {
        std::iter::from_fn(|| self.0.pop()).find(|fence| !fence.has_passed())
    }
}

impl FromIterator<Fence> for Fences {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Fence>>(fences: I) -> Self {
        Self(fences.into_iter().collect())
    }
}
