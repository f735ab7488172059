//! What diagnostics are told of queues and pools. With no watcher, nothing is measured.

use crate::Operation;
use offload_hal::{QueueId, SyncPoint};
use offload_mem::Address;
use std::fmt::Debug;
use std::ops::Range;
use std::time::Instant;

/// Where the times of an operation come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// Timed events before and after it.
    Device,
    /// It ran at some time between being submitted and being seen to end.
    Host,
}

/// Watches the queues of one device. It may be called under a queue's lock, so it must not call back.
pub trait Watcher: Debug + Send + Sync + 'static {
    /// How operations are timed, if they are.
    fn clock(&self) -> Option<Clock>;

    /// An operation has been submitted.
    fn submitted(&self, sync_point: SyncPoint, operation: Operation<'_>);

    /// An operation has ended. Only called if there is a [clock](Self::clock).
    fn ran(&self, sync_point: SyncPoint, during: Range<Instant>, clock: Clock);

    /// The calling thread has waited for a queue.
    fn waited(&self, queue: QueueId, during: Range<Instant>);

    /// A [report](offload_hal::Error::report) for a fault or the loss of the device.
    fn fault_report(&self) -> Option<String>;
}

/// A step in the life of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlockStep {
    /// It has been allocated, with this size.
    Issued(u64),
    /// It is about to be freed at once, if it is a live block at all.
    Freeing,
    /// It is about to become pending, if it is a live block at all.
    Retiring,
    /// It is about to stop being pending, or to lose some of its memory to a new block. The pool is
    /// locked meanwhile.
    Releasing,
}

/// Watches one pool. No other thread can get a block's address between a call and its step.
pub trait PoolWatcher: Debug + Send + Sync + 'static {
    /// Notes a step of the block at `address`.
    fn note(&self, address: Address, step: BlockStep);
}
