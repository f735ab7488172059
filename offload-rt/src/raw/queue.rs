//! An in-order queue of operations on bare pointers.

use super::event::EventSource;
use super::{Device, Event};
use crate::diagnostics::event;
use offload_hal::{
    self as hal, Command, DevicePtr, Endpoint, Error, ErrorKind, MemoryKind, PitchedCopy,
    PitchedFill, Place, Progress, QueueId, Result, Seq,
};
use offload_mem::Holder;
use offload_queue::{Fences, Pace, Timeline, Timestamp};
use std::sync::{Arc, OnceLock};

/// An in-order queue. Operations of zero bytes or no blocks do nothing, whatever their pointers.
///
/// A refused operation leaves the queue usable. After a [fault](ErrorKind::Fault) it takes no more
/// work. Dropping it does not wait, and its work goes on.
#[derive(Debug)]
pub struct Queue {
    pub(crate) timeline: Arc<Timeline>,
    device: Device,
    /// Where its kernels report a failed check, once one of them could.
    pub(super) fault_report: OnceLock<Place>,
    event_source: OnceLock<Arc<EventSource>>,
}

pub(super) fn check_pattern(pattern: &[u8], size: u64) -> Result<()> {
    if size.is_multiple_of(pattern.len() as u64) {
        return Ok(());
    }
    let message = format!("{size} bytes are no whole number of {}-byte patterns", pattern.len());
    Err(Error::new(ErrorKind::InvalidArgument, "fill", message))
}

impl Device {
    /// Creates an in-order queue.
    pub fn queue(&self) -> Result<Queue> {
        // SAFETY: the queue is the device's own, and new.
        unsafe { self.adopt_queue(|device| device.create_queue()) }
    }

    /// Takes over a queue that the back end makes of another library's stream.
    ///
    /// # Safety
    /// `adopt` returns a queue of the device that it is given, and does not call the runtime.
    pub unsafe fn adopt_queue(
        &self,
        adopt: impl FnOnce(&dyn hal::Device) -> Result<Box<dyn hal::Queue>>,
    ) -> Result<Queue> {
        let backend = self.backend();
        let _active = backend.guards.acquire.enter("create a queue")?;
        // SAFETY: the caller guarantees that `adopt` returns a queue of this device.
        let timeline = unsafe { backend.timelines.open_with(&self.state.shared, adopt) }?;
        let (fault_report, event_source) = Default::default();
        Ok(Queue { timeline, device: self.clone(), fault_report, event_source })
    }
}

impl Queue {
    /// Its device.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its identity, as errors give it.
    pub fn id(&self) -> QueueId {
        self.timeline.id()
    }

    /// Allocates device memory for this queue's later work. Its earlier work may still be using
    /// the block, so another queue must [wait](Self::wait_for) before it does.
    #[inline]
    pub fn allocate(&self, size: u64, align: u64) -> Result<DevicePtr> {
        let block = self.device.allocate_for(
            Holder::User,
            Some(&self.timeline),
            MemoryKind::Device,
            size,
            align,
        );
        block.map(|block| block.address)
    }

    /// Copies between two ranges of this device, of any kinds, that do not overlap.
    ///
    /// # Safety
    /// Until the copy is over, nothing else writes either range or reads `to`.
    pub unsafe fn copy(&self, to: DevicePtr, from: DevicePtr, size: u64) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let (to, from) = (self.resolve("copy", to, size)?, self.resolve("copy", from, size)?);
        if to.address.0.abs_diff(from.address.0) < size {
            let message =
                format!("{size} bytes at {:?} and {:?} overlap", to.address, from.address);
            return Err(Error::new(ErrorKind::InvalidArgument, "copy", message));
        }
        // SAFETY: the ranges lie apart within allocations, and the caller guarantees that nothing races.
        unsafe { self.copy_places(to, from, size) }.map(drop)
    }

    /// Repeats `pattern` over `size` bytes, a multiple of its length.
    ///
    /// # Safety
    /// Until the fill is over, nothing else uses the range.
    pub unsafe fn fill(&self, to: DevicePtr, pattern: &[u8], size: u64) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        check_pattern(pattern, size)?;
        // SAFETY: the range is whole patterns within an allocation, and the caller rules races out.
        unsafe { self.fill_place(self.resolve("fill", to, size)?, pattern, size) }.map(drop)
    }

    /// Lets `submit` put work on the back end's own queue, and counts that as one operation. On a
    /// stream, it first waits for any earlier callback.
    ///
    /// # Safety
    /// `submit` keeps the contract of the back end's queue. It runs under the queue's lock, so it
    /// neither unwinds nor calls the runtime.
    pub unsafe fn native(
        &self,
        submit: impl FnOnce(&mut dyn hal::Queue) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that `submit` uses the back end's queue as that allows.
        unsafe { self.timeline.submit_native(submit) }.map(drop)
    }

    /// Runs `callback` on a thread of the runtime's, after earlier work and before later work. It
    /// may wait for anything that does not wait for it. If it panics, the queue has a
    /// [fault](ErrorKind::Fault).
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.timeline.callback(Box::new(callback)).map(drop)
    }

    /// An event for everything submitted so far.
    #[inline]
    pub fn event(&self) -> Result<Event> {
        let seq = self.timeline.mark_newest()?;
        let new =
            || EventSource { timeline: Arc::clone(&self.timeline), device: self.device.clone() };
        Ok(Event { source: Arc::clone(self.event_source.get_or_init(|| Arc::new(new()))), seq })
    }

    /// Holds later work back until `event` completes, and fails it if the event fails. The event may
    /// be of any device and back end, and the call does not wait for it.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.timeline.depend_on(&event.fence())
    }

    /// Notes the device's time when the queue gets here.
    pub fn timestamp(&self) -> Result<Timestamp> {
        if !self.device.properties().timing {
            let message = format!("{} does not time events", self.device);
            return Err(Error::new(ErrorKind::Unsupported, "timestamp", message));
        }
        self.timeline.timestamp()
    }

    /// Looks whether everything submitted so far has finished.
    pub fn poll(&self) -> Result<Progress> {
        self.timeline.poll(self.timeline.submitted())
    }

    /// Blocks until everything submitted so far has finished.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        self.timeline.check_can_wait("synchronize")?;
        self.timeline.wait(self.timeline.submitted())
    }

    #[inline(always)]
    pub(super) fn resolve(
        &self,
        call: &'static str,
        pointer: DevicePtr,
        size: u64,
    ) -> Result<Place> {
        self.device.backend().guards.acquire.check(call)?;
        self.device.state.memory.resolve(call, pointer, size)
    }

    /// Fails as a submission would, for work that the CPU does in its place.
    #[inline]
    pub(crate) fn check_usable(&self, call: &'static str) -> Result<()> {
        self.device.backend().guards.acquire.check(call)?;
        self.timeline.outcome(self.timeline.submitted())?;
        self.device.state.shared.check()
    }

    /// Submits a copy or a fill of `bytes`.
    ///
    /// # Safety
    /// The command is valid, and nothing races with it.
    #[inline(never)]
    pub(crate) unsafe fn submit_transfer(&self, command: &Command<'_>, _bytes: u64) -> Result<Seq> {
        event!(queue = self.id().number(), bytes = _bytes, "{}", command.name());
        // SAFETY: the caller guarantees that the command is valid.
        unsafe { self.timeline.submit(command, None, Pace::RunAhead) }
    }

    /// # Safety
    /// These are the parts of a valid copy, and nothing races with it.
    #[inline]
    pub(crate) unsafe fn copy_between(
        &self,
        to: Endpoint,
        from: Endpoint,
        size: u64,
    ) -> Result<Seq> {
        // SAFETY: the caller guarantees that the copy is valid and unraced.
        unsafe { self.submit_transfer(&Command::Copy { to, from, size }, size) }
    }

    /// # Safety
    /// Both ranges are valid and apart, and nothing races with the copy.
    #[inline]
    pub(crate) unsafe fn copy_places(&self, to: Place, from: Place, size: u64) -> Result<Seq> {
        // SAFETY: the caller guarantees that the copy is valid and unraced.
        unsafe { self.copy_between(Endpoint::Place(to), Endpoint::Place(from), size) }
    }

    /// # Safety
    /// The copy is valid once it is simplified, and nothing races with it.
    #[inline]
    pub(crate) unsafe fn copy_rows(&self, copy: &PitchedCopy) -> Result<Seq> {
        // SAFETY: the caller guarantees that the simplified copy is valid and unraced.
        unsafe {
            self.submit_transfer(&Command::copy_rows(&copy.simplified()), copy.extent.bytes())
        }
    }

    /// # Safety
    /// These are the parts of a valid fill, and nothing races with it.
    #[inline]
    pub(crate) unsafe fn fill_place(&self, to: Place, pattern: &[u8], size: u64) -> Result<Seq> {
        // SAFETY: the caller guarantees that the fill is valid and unraced.
        unsafe { self.submit_transfer(&Command::Fill { to, pattern, size }, size) }
    }

    /// # Safety
    /// The fill is valid once its rows are simplified, and nothing races with it.
    pub(crate) unsafe fn fill_rows(&self, rows: PitchedFill, pattern: &[u8]) -> Result<Seq> {
        // SAFETY: the caller guarantees that the simplified fill is valid and unraced.
        unsafe {
            self.submit_transfer(
                &Command::fill_rows(&rows.simplified(), pattern),
                rows.extent.bytes(),
            )
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some(report) = self.fault_report.get() {
            let fences = Fences::from_iter([self.timeline.tail()]);
            self.device.free_tracked(Holder::Runtime, report, fences);
        }
        self.device.backend().timelines.abandon(&self.timeline);
    }
}
