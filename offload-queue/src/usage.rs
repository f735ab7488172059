//! Which queues last read and wrote a piece of memory.

use crate::{Fence, Fences, Timeline};
use offload_hal::sync::Mutex;
use offload_hal::{Error, Result, Seq, lock};
use smallvec::SmallVec;
use std::sync::{Arc, PoisonError};

/// What an operation does with a piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads, so it may run beside other readers.
    Read,
    /// It writes, and may read too.
    Write,
}

/// The last use of one piece of memory by each queue. A failed write is never forgotten, so that
/// nobody reads what it left.
#[derive(Debug, Default)]
pub struct Usage(Mutex<SmallVec<[Use; 1]>>);

#[derive(Clone, Debug)]
struct Use {
    timeline: Arc<Timeline>,
    write: Seq,
    any: Seq,
}

impl Use {
    /// The operation that a new access must come after.
    #[inline]
    fn conflict(&self, access: Access) -> Seq {
        if access == Access::Read { self.write } else { self.any }
    }

    #[inline]
    fn is_settled(&self, access: Access) -> bool {
        self.timeline.has_passed(self.conflict(access)) && !self.timeline.has_failed(self.write)
    }
}

impl Usage {
    /// Orders `queue` after the work of other queues that conflicts with `access`.
    #[inline]
    pub fn admit(&self, queue: &Arc<Timeline>, access: Access) -> Result<()> {
        if lock(&self.0).iter().all(|last| Arc::ptr_eq(&last.timeline, queue)) {
            return Ok(());
        }
        self.unsettled(access).iter().try_for_each(|last| {
            queue.order_after(&Fence::new(&last.timeline, last.conflict(access)))?;
            queue.depend_on(&Fence::new(&last.timeline, last.write))
        })
    }

    /// Notes that operation `seq` of `queue` uses the memory.
    #[inline]
    pub fn record(&self, queue: &Arc<Timeline>, seq: Seq, access: Access) {
        let write = if access == Access::Write { seq } else { Seq(0) };
        let mut uses = lock(&self.0);
        if let Some(last) = uses.iter_mut().find(|last| Arc::ptr_eq(&last.timeline, queue)) {
            (last.write, last.any) = (last.write.max(write), last.any.max(seq));
            return;
        }
        uses.retain(|last| !last.is_settled(Access::Write));
        uses.push(Use { timeline: Arc::clone(queue), write, any: seq });
    }

    /// Whether the CPU may make `access` now. It asks no driver.
    #[inline]
    pub fn is_settled(&self, access: Access) -> bool {
        lock(&self.0).iter().all(|last| last.is_settled(access))
    }

    /// Blocks until the CPU may make `access`.
    pub fn wait(&self, access: Access) -> Result<()> {
        Error::collect(self.unsettled(access).iter().map(|last| {
            last.timeline.outlast(last.conflict(access), None)?;
            last.timeline.outcome(last.write)
        }))
    }

    /// Empties the record into the fences that the memory must outlive.
    #[inline]
    pub fn take_fences(&mut self) -> Fences {
        let uses = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        uses.drain(..).map(|last| Fence::new(&last.timeline, last.any)).collect()
    }

    fn unsettled(&self, access: Access) -> SmallVec<[Use; 4]> {
        lock(&self.0).iter().filter(|last| !last.is_settled(access)).cloned().collect()
    }
}
