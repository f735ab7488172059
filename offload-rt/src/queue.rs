//! A queue of operations on buffers.

use crate::raw;
use crate::storage::Tracked;
use crate::{
    Arguments, Buffer, BufferUse, Device, Download, Error, ErrorKind, Event, Geometry, Kernel,
    Launch, Parameters, Pod, Progress, Result, Scope, Slice, SliceMut, Timestamp,
};
use offload_hal::{HostPtr, PitchedCopy, Seq};
use offload_queue::{Access, Pace};
use std::ptr::NonNull;

/// An in-order queue. Its calls return before their work is done, unless they say otherwise.
///
/// Work that shares a buffer with another queue's is ordered behind it. A refused operation leaves
/// the queue usable; after a [fault](ErrorKind::Fault) it takes no more work. Dropping it does not
/// wait, and its work goes on.
#[derive(Debug)]
pub struct Queue(pub(crate) raw::Queue);

impl From<raw::Queue> for Queue {
    fn from(queue: raw::Queue) -> Self {
        Self(queue)
    }
}

pub(crate) fn same_len(call: &'static str, to: usize, from: usize) -> Result<()> {
    if to == from {
        return Ok(());
    }
    let message = format!("the target has {to} elements and the source {from}; slice the longer");
    Err(Error::new(ErrorKind::OutOfRange, call, message))
}

pub(crate) fn host_ptr<T>(elements: NonNull<[T]>) -> HostPtr {
    elements.cast::<u8>().into()
}

/// Memory.
impl Queue {
    /// Allocates `len` zeroed elements of device memory.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: it is filled before anything can read it.
        let mut buffer = unsafe { self.uninitialized(len) }?;
        self.fill_use(BufferUse::from(&mut buffer), &[0])?;
        Ok(buffer)
    }

    /// Allocates `len` elements of device memory, with no work for the device.
    ///
    /// # Safety
    /// No element is read before it has been written.
    #[inline]
    pub unsafe fn uninitialized<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::allocate(self.0.device(), Some(&self.0.timeline), len)
    }

    /// Allocates device memory with a copy of `elements`, which are free again on return.
    pub fn upload<T: Pod>(&self, elements: &[T]) -> Result<Buffer<T>> {
        // Where the CPU can write device memory, an idle block saves staging.
        let in_order =
            Some(&self.0.timeline).filter(|_| !self.0.device().properties().unified_memory);
        let mut buffer = Buffer::allocate(self.0.device(), in_order, elements.len())?;
        self.write(&mut buffer, elements)?;
        Ok(buffer)
    }

    /// Overwrites `to` with `from`, which is free again on return.
    pub fn write<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, from: &[T]) -> Result<()> {
        let SliceMut(to) = to.into();
        same_len("write", to.len(), from.len())?;
        let copy = PitchedCopy::linear(to.place().into(), host_ptr(from.into()).into(), to.bytes());
        // SAFETY: the target is the use, and the source the borrowed slice, which is as long.
        unsafe { self.write_rows(to.as_use(Access::Write), &copy) }
    }

    /// Blocks until `to` holds a copy of `from`.
    pub fn read<'a, T: Pod>(&self, to: &mut [T], from: impl Into<Slice<'a, T>>) -> Result<()> {
        let from = from.into();
        same_len("read", to.len(), from.len())?;
        let copy =
            PitchedCopy::linear(host_ptr(to.into()).into(), from.place().into(), from.bytes());
        // SAFETY: the source is the use, and the target the exclusively borrowed slice, which is as long.
        unsafe { self.read_rows(from.as_use(Access::Read), &copy) }
    }

    /// Starts copying `from` into a new `Vec`.
    pub fn download<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>) -> Result<Download<T>> {
        Download::start(self, from.into())
    }

    /// Copies between buffers of this device, of any kinds.
    pub fn copy<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        let (SliceMut(to), from) = (to.into(), from.into());
        same_len("copy", to.len(), from.len())?;
        let uses = [to.as_use(Access::Write), from.as_use(Access::Read)];
        // SAFETY: the ranges are equally long, the borrows keep them apart, and the uses are tracked.
        self.transfer("copy", to.bytes(), uses, || unsafe {
            self.0.copy_places(to.place(), from.place(), to.bytes())
        })
    }

    /// Copies from a buffer of any device into one of this device. Without a direct path it goes
    /// through the host, and blocks.
    pub fn copy_from_peer<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        const CALL: &str = "copy_from_peer";
        let (SliceMut(to), from) = (to.into(), from.into());
        let (target, source) = (to.as_use(Access::Write), from.as_use(Access::Read));
        let (peer, bytes) = (source.storage.device(), to.bytes());
        if peer == self.0.device() {
            return self.copy(SliceMut(to), from);
        }
        same_len(CALL, to.len(), from.len())?;
        self.check_owner(CALL, target)?;
        self.0.check_usable(CALL)?;
        peer.check_not_inherited(CALL)?;
        if bytes > 0 && self.0.reaches(peer) {
            // SAFETY: the ranges are equally long, and the uses are tracked.
            let submit = || unsafe { self.0.copy_across(to.place(), peer, from.place(), bytes) };
            return self.track([target, source].into_iter(), submit).map(drop);
        }
        source.wait()?;
        self.transfer(CALL, bytes, [target], || {
            let reader = peer.queue()?;
            let _read = Tracked::new(&reader.timeline, [source].into_iter());
            // SAFETY: the ranges are equally long, the source is settled, and both uses are tracked.
            unsafe {
                self.0.relay(
                    &PitchedCopy::linear(to.place().into(), from.place().into(), bytes),
                    &reader,
                )
            }
        })
    }

    /// Sets every element of `to` to `value`.
    pub fn fill<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, value: T) -> Result<()> {
        self.fill_use(to.into().into(), bytemuck::bytes_of(&value))
    }

    /// Runs `body`, which may lend slices to this queue, and waits for their transfers before it
    /// returns or unwinds. If it can see neither their end nor the device's, it aborts the process.
    pub fn scope<'lent, R>(&self, body: impl FnOnce(&Scope<'_, 'lent>) -> Result<R>) -> Result<R> {
        self.0.timeline.check_can_wait("scope")?;
        Scope::run(self, body)
    }

    /// `pattern` is a byte, or an element of the buffer.
    pub(crate) fn fill_use(&self, target: BufferUse<'_>, pattern: &[u8]) -> Result<()> {
        // SAFETY: the target is a whole number of patterns long, and its use is tracked.
        self.transfer("fill", target.bytes.size(), [target], || unsafe {
            self.0.fill_place(target.place(), pattern, target.bytes.size())
        })
    }

    /// Copies from pageable memory, and is done with that when it returns.
    ///
    /// # Safety
    /// The copy's target lies within `target`, and its source is readable.
    #[inline]
    pub(crate) unsafe fn write_rows(
        &self,
        target: BufferUse<'_>,
        copy: &PitchedCopy,
    ) -> Result<()> {
        self.check_owner("write", target)?;
        self.0.check_usable("write")?;
        if !copy.extent.is_empty() && copy.to.host().is_some() && target.is_settled() {
            // SAFETY: the target is mapped and borrowed exclusively, and no work uses it.
            unsafe { self.0.device().copy_rows_on_cpu(copy) };
            return Ok(());
        }
        // SAFETY: the caller vouches for both boxes, and the use is tracked.
        self.transfer("write", copy.extent.bytes(), [target], || unsafe {
            self.0.upload_staged(copy)
        })
    }

    /// Copies to pageable memory, and blocks until that is done.
    ///
    /// # Safety
    /// The copy's source lies within `source`, and its target is the caller's alone to write.
    #[inline]
    pub(crate) unsafe fn read_rows(&self, source: BufferUse<'_>, copy: &PitchedCopy) -> Result<()> {
        self.check_owner("read", source)?;
        self.0.check_usable("read")?;
        if !copy.extent.is_empty()
            && copy.from.host().is_some()
            && self.0.device().properties().unified_memory
        {
            source.wait()?;
            // SAFETY: the source is mapped and no work writes it, and the caller vouches for the target.
            unsafe { self.0.device().copy_rows_on_cpu(copy) };
            return Ok(());
        }
        // SAFETY: the caller vouches for both boxes, and the use is tracked.
        self.transfer("read", copy.extent.bytes(), [source], || unsafe {
            self.0.download_staged(copy)
        })
    }
}

/// Kernels.
impl Queue {
    /// Launches `kernel` over a number of items, or a [`Launch`] with a geometry of your own. It
    /// checks the buffers' lengths and the geometry against the kernel's signature.
    #[inline]
    pub fn launch<'a, P: Parameters>(
        &self,
        kernel: &Kernel<P>,
        launch: impl Into<Launch<'a>>,
        arguments: impl Arguments<P>,
    ) -> Result<()> {
        kernel.submit(self, Pace::RunAhead, launch.into(), arguments).map(drop)
    }

    /// Launches and waits. On the CPU the kernel runs on the calling thread, and on its stack.
    #[inline]
    pub fn run<'a, P: Parameters>(
        &self,
        kernel: &Kernel<P>,
        launch: impl Into<Launch<'a>>,
        arguments: impl Arguments<P>,
    ) -> Result<()> {
        self.0.timeline.wait_as_promised(kernel.submit(
            self,
            Pace::Wait,
            launch.into(),
            arguments,
        )?)
    }

    /// Launches a kernel that has no signature, such as one that follows stored pointers.
    ///
    /// # Safety
    /// The geometry and arguments meet the kernel's own conditions, and `uses` names every buffer
    /// that it reads or writes.
    pub unsafe fn launch_raw(
        &self,
        kernel: &raw::Kernel,
        geometry: &Geometry,
        arguments: raw::Arguments<'_>,
        uses: &[BufferUse<'_>],
    ) -> Result<()> {
        uses.iter().try_for_each(|used| self.check_owner("launch", *used))?;
        // SAFETY: the caller vouches for the geometry and the arguments, and the uses are tracked.
        let submit = || unsafe { self.0.launch_at(Pace::RunAhead, kernel, geometry, arguments) };
        self.track(uses.iter().copied(), submit).map(drop)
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
        let mut tracked = Tracked::new(timeline, uses);
        let last = submit()?;
        tracked.last = Some(last);
        Ok(last)
    }
}
