//! An in-order stream of work.

use crate::{
    Arguments, Device, Endpoint, Error, ErrorKind, Event, Geometry, KernelHandle, Place, QueueId,
    Result,
};
use std::any::Any;

/// Host work in a queue. It does not unwind.
pub type Callback = Box<dyn FnOnce() + Send>;

/// An in-order stream of work. The caller holds one lock around every call, hence `&mut self`.
///
/// Sizes are never zero, and memory and kernels stay valid until the work has finished.
///
/// # Safety
/// - Each operation sees the results of all earlier ones.
/// - Arguments and patterns are copied before a call returns.
/// - After a failed call, no part of its work is running or will start.
/// - No call runs a kernel or a callback on the caller's thread.
/// - Submitted work starts soon, whether or not anything else is called.
pub unsafe trait Queue: Any + Send {
    /// Copies `size` bytes.
    ///
    /// # Safety
    /// Both ranges are valid and do not overlap. Places belong to this device.
    unsafe fn copy(&mut self, to: Endpoint, from: Endpoint, size: u64) -> Result<()>;

    /// Repeats `pattern`, of any length, over `size` bytes.
    ///
    /// # Safety
    /// The range is valid, and `size` is a multiple of the pattern's length.
    unsafe fn fill(&mut self, to: Place, pattern: &[u8], size: u64) -> Result<()>;

    /// Runs a kernel.
    ///
    /// # Safety
    /// The kernel is this device's, the geometry is within limits, and the arguments meet the
    /// kernel's own conditions.
    unsafe fn launch(
        &mut self,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()>;

    /// Runs `callback` on the host, after earlier work and before later work. After a fault it is
    /// dropped instead, by [`destroy`](Self::destroy) at the latest.
    fn callback(&mut self, callback: Callback) -> Result<()>;

    /// Sets `event` to complete with the work submitted so far, and sees that this work starts.
    ///
    /// # Safety
    /// The event is this device's. It is new, or complete with no queue still waiting for it.
    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()>;

    /// Holds later work and events back until the work before `event` is over, well or badly, even
    /// if this queue has had a fault. An event of another device may be refused
    /// with [`ErrorKind::Unsupported`].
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

    /// Copies `size` bytes from another device.
    ///
    /// # Safety
    /// As [`copy`](Self::copy), but `from` belongs to `peer`, which [`Device::can_copy_from`] accepts.
    unsafe fn copy_from_peer(
        &mut self,
        _to: Place,
        _peer: &dyn Device,
        _from: Place,
        _size: u64,
    ) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "copy_from_peer", "this device has no peer copies"))
    }
}
