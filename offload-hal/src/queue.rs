//! An in-order stream of work.

use crate::{Command, Event, QueueId, Result};
use std::any::Any;

/// An in-order stream of work. The caller holds one lock around every call, hence `&mut self`.
///
/// # Safety
/// - Each operation sees the results of all earlier ones.
/// - What a command borrows is copied before [`submit`](Self::submit) returns.
/// - After a failed call, no part of its work is running or will start.
/// - No call runs a kernel or a callback on the caller's thread.
/// - Submitted work starts soon, whether or not anything else is called.
pub unsafe trait Queue: Any + Send {
    /// Runs `command` after the earlier work. A kind of command that the back end does not know is
    /// [unsupported](Command::unsupported).
    ///
    /// # Safety
    /// The command is [valid](Command) for this queue's device.
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()>;

    /// Sets `event` to complete with the work submitted so far, and sees that this work starts.
    ///
    /// # Safety
    /// The event is this device's. It is new, or complete with no queue still waiting for it.
    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()>;

    /// Holds later work and events back until the work before `event` is over, well or badly, even
    /// if this queue has had a fault. An event of another device may be refused
    /// with [`Unsupported`](crate::ErrorKind::Unsupported).
    ///
    /// # Safety
    /// The event has been recorded, and stays as it is until this queue has passed the wait.
    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()>;

    /// Releases the queue. Success means that none of its work runs any more, so this blocks if
    /// some still does.
    ///
    /// # Safety
    /// Nothing calls the queue afterwards.
    unsafe fn destroy(&mut self) -> Result<()>;

    /// Tells the queue its identity, before any other call. A back end that runs Rust kernels
    /// passes it to [`holding_up`](crate::holding_up), so that their waits can be checked.
    fn set_id(&mut self, _id: QueueId) {}

    /// Promises that this thread will wait, with no timeout, right after the next launch. The
    /// kernel may then be left for that wait to run.
    fn expect_wait(&mut self) {}

    /// Takes back this thread's [promise to wait](Self::expect_wait), since the launch or the wait
    /// has failed.
    fn cancel_wait(&mut self) {}

    /// Whether some submitted work has not reached the driver yet, so that native work would
    /// overtake it. Waiting for the queue ends that.
    fn is_holding_back(&self) -> bool {
        false
    }
}
