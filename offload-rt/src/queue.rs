//! A queue of operations on buffers, and how each operation is ordered behind its buffers' other users.

use crate::storage::RecordUsesOnDrop;
use crate::{BufferUse, Device, Event, Progress, Result, Timestamp, raw};
use offload_hal::Seq;

/// An in-order queue. Its calls return before their work is done, unless they say otherwise.
///
/// Work that shares a buffer with another queue's is ordered behind it. A refused operation leaves
/// the queue usable; after a [fault](crate::ErrorKind::Fault) it takes no more work. Dropping it does not
/// wait, and its work goes on.
#[derive(Debug)]
pub struct Queue(pub(crate) raw::Queue);

impl Device {
    /// Creates an in-order queue.
    pub fn queue(&self) -> Result<Queue> {
        self.raw().queue().map(Queue::from)
    }
}

impl From<raw::Queue> for Queue {
    fn from(queue: raw::Queue) -> Self {
        Self(queue)
    }
}

/// Order and completion.
impl Queue {
    /// Like [`raw::Queue::native`], and ordered with the other users of the buffers in `uses`.
    ///
    /// # Safety
    /// As there, and `uses` names every buffer that the work reads or writes.
    pub unsafe fn native(
        &self,
        uses: &[BufferUse<'_>],
        submit: impl FnOnce(&mut dyn offload_hal::Queue) -> Result<()>,
    ) -> Result<()> {
        uses.iter().try_for_each(|used| self.check_owner("native", *used))?;
        // SAFETY: the caller guarantees that `submit` uses the back end's queue as that allows.
        let submit = || unsafe { self.0.timeline.submit_native(submit) };
        self.track(uses.iter().copied(), submit).map(drop)
    }

    /// See [`raw::Queue::callback`].
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.0.callback(callback)
    }

    /// An event for everything submitted so far.
    pub fn event(&self) -> Result<Event> {
        self.0.event()
    }

    /// See [`raw::Queue::wait_for`]. Buffers need no such call.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.0.wait_for(event)
    }

    /// Notes the device's time when the queue gets here.
    pub fn timestamp(&self) -> Result<Timestamp> {
        self.0.timestamp()
    }

    /// Looks whether everything submitted so far has finished.
    pub fn poll(&self) -> Result<Progress> {
        self.0.poll()
    }

    /// Blocks until everything submitted so far has finished.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// Its device.
    pub fn device(&self) -> Device {
        self.0.device().clone().into()
    }

    /// The same queue, for bare pointers.
    pub fn raw(&self) -> &raw::Queue {
        &self.0
    }

    #[inline]
    pub(crate) fn check_owner(&self, call: &'static str, used: BufferUse<'_>) -> Result<()> {
        used.storage.check_device(call, self.0.device())
    }

    /// Submits a transfer of `bytes` between this device's buffers, unless there are none to move.
    #[inline]
    pub(crate) fn transfer<const N: usize>(
        &self,
        call: &'static str,
        bytes: u64,
        uses: [BufferUse<'_>; N],
        submit: impl FnOnce() -> Result<Seq>,
    ) -> Result<()> {
        uses.iter().try_for_each(|used| self.check_owner(call, *used))?;
        if bytes > 0 {
            self.track(uses.into_iter(), submit)?;
        }
        Ok(())
    }

    /// Orders the queue behind the buffers' other users, submits, and records the new uses.
    #[inline]
    pub(crate) fn track<'a>(
        &self,
        uses: impl Iterator<Item = BufferUse<'a>> + Clone,
        submit: impl FnOnce() -> Result<Seq>,
    ) -> Result<Seq> {
        let timeline = &self.0.timeline;
        uses.clone().try_for_each(|used| used.admit(timeline))?;
        let tracked = RecordUsesOnDrop::new(timeline, uses);
        let last = submit()?;
        tracked.finish(last);
        Ok(last)
    }
}
