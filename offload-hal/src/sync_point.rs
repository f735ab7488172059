//! Names for queues, and for points in their progress.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A queue's identity. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueId(u64);

impl QueueId {
    /// An identity that no other queue has had.
    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        // Relaxed: only uniqueness matters.
        Self(NEXT.fetch_add(1, Relaxed))
    }

    /// The number that it is displayed with.
    pub fn number(self) -> u64 {
        self.0
    }
}

impl fmt::Display for QueueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue {}", self.0)
    }
}

/// An operation's position in its queue. The first is 1, and 0 is complete from the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seq(pub u64);

/// A queue and a position in it: that operation, with all that came before it there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SyncPoint {
    /// The queue.
    pub queue: QueueId,
    /// The position in it.
    pub seq: Seq,
}
