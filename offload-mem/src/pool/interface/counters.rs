//! The completion counters of an embedder's streams.

use super::backing::BackingError;
use std::sync::Arc;

/// A stream and a position in it: a value of the stream's completion counter, which only rises. It
/// stands for all the work of that stream up to that value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SyncPoint {
    /// Any number that names the counter, such as a stream's handle.
    pub counter: u64,
    /// The value that the counter has when the work is over.
    pub value: u64,
}

impl SyncPoint {
    /// The point at which `counter` has reached `value`.
    pub fn new(counter: u64, value: u64) -> Self {
        Self { counter, value }
    }

    /// All work of the counter's stream, which is what that stream's own next work follows.
    pub fn end_of(counter: u64) -> Self {
        Self { counter, value: u64::MAX }
    }
}

/// Lets a pool look at the counters itself. It then polls before it grows, and waits before it
/// reports that it is out of memory. It calls these with none of its locks held.
pub trait Counters: Send + Sync + 'static {
    /// The counter's value now, or `None` if it cannot be read. It must not block.
    fn completed(&self, counter: u64) -> Result<Option<u64>, BackingError>;

    /// Blocks until `point` has passed and returns true, or returns false if it cannot wait.
    fn wait(&self, point: SyncPoint) -> Result<bool, BackingError>;
}

impl<C: Counters> Counters for Arc<C> {
    fn completed(&self, counter: u64) -> Result<Option<u64>, BackingError> {
        C::completed(self, counter)
    }

    fn wait(&self, point: SyncPoint) -> Result<bool, BackingError> {
        C::wait(self, point)
    }
}

/// The deferred frees that wait for one counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// How many there are.
    pub blocks: u64,
    /// The bytes that they occupy, rounding included.
    pub bytes: u64,
    /// The lowest value that one of them waits for.
    pub oldest: Option<u64>,
}

/// A deferred free, or what new blocks have left of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeferredFree {
    /// The bytes that it occupies, rounding included.
    pub bytes: u64,
    /// What it still waits for.
    pub waits: Vec<SyncPoint>,
}
