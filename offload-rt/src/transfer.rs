//! Allocating buffers in a queue's order, and copying and filling them.

use crate::storage::RecordUsesOnDrop;
use crate::{Buffer, BufferUse, Error, ErrorKind, Pod, Queue, Result, Slice, SliceMut};
use offload_hal::{HostPtr, PitchedCopy};
use offload_queue::Access;
use std::ptr::NonNull;

#[inline]
pub(crate) fn same_len(call: &'static str, to: usize, from: usize) -> Result<()> {
    if to == from { Ok(()) } else { Err(lengths_differ(call, to, from)) }
}

#[cold]
fn lengths_differ(call: &'static str, to: usize, from: usize) -> Error {
    let message = format!("the target has {to} elements and the source {from}; slice the longer");
    Error::new(ErrorKind::OutOfRange, call, message)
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
            let _read = RecordUsesOnDrop::new(&reader.timeline, [source].into_iter());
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
    #[inline(always)]
    pub(crate) unsafe fn write_rows(
        &self,
        target: BufferUse<'_>,
        copy: &PitchedCopy,
    ) -> Result<()> {
        self.check_owner("write", target)?;
        self.0.check_usable("write")?;
        if target.suits_cpu() && target.is_settled() {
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
    #[inline(always)]
    pub(crate) unsafe fn read_rows(&self, source: BufferUse<'_>, copy: &PitchedCopy) -> Result<()> {
        self.check_owner("read", source)?;
        self.0.check_usable("read")?;
        if source.suits_cpu() && self.0.device().properties().unified_memory {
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
