//! Copies between the host and a device.

use super::device::{Device, QueueIndex};
use super::large_copy;
use crate::report::{Result, inform};
use crate::rows::Rows;
use offload_rt::MemoryKind;
use offload_rt::raw::{self, DevicePtr, Extent, Memory, Pitch};
use std::ptr::with_exposed_provenance_mut;

/// Where one construct's work goes: a queue of a GPU, or the calling thread for a CPU device.
#[derive(Clone, Copy)]
pub(crate) struct DeviceQueue<'a> {
    pub(crate) device: &'a Device,
    /// `None` on a CPU device.
    pub(crate) raw: Option<&'a raw::Queue>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

impl Direction {
    fn preposition(self) -> &'static str {
        if self == Self::ToDevice { "to" } else { "from" }
    }
}

impl<'a> DeviceQueue<'a> {
    #[inline(always)]
    pub(crate) fn new(device: &'a Device, index: impl FnOnce() -> QueueIndex) -> Result<Self> {
        Ok(Self { device, raw: device.queue(index)? })
    }

    /// It is done with the host's bytes on return, since a GPU's back end stages them.
    ///
    /// # Safety
    /// There are `size` bytes at `host` and at `device`.
    #[inline(always)]
    pub(crate) unsafe fn copy(
        self,
        direction: Direction,
        host: usize,
        device: u64,
        size: usize,
    ) -> Result<()> {
        inform!(
            TRANSFERS,
            "{size} bytes at {host:#x} are copied {} {device:#x} on device {}",
            direction.preposition(),
            self.device.number
        );
        let (on_host, on_device) =
            (with_exposed_provenance_mut::<u8>(host), with_exposed_provenance_mut(device as usize));
        // SAFETY: the caller guarantees that both ranges are valid.
        unsafe {
            match (self.raw, direction) {
                (None, Direction::ToDevice) => {
                    large_copy::copy(self.device.open()?, on_device, on_host, size)
                }
                (None, Direction::ToHost) => {
                    large_copy::copy(self.device.open()?, on_host, on_device, size)
                }
                (Some(queue), Direction::ToDevice) => {
                    queue.upload(DevicePtr(device), on_host, size as u64)?
                }
                (Some(queue), Direction::ToHost) => {
                    queue.download(on_host, DevicePtr(device), size as u64)?
                }
            }
        }
        Ok(())
    }

    /// Like [`copy`](Self::copy), but a GPU reaches host memory that is pinned by itself, later.
    ///
    /// # Safety
    /// There are `size` bytes at `host` and at `device`, until the copy is over.
    pub(crate) unsafe fn copy_unstaged(
        self,
        direction: Direction,
        host: usize,
        device: u64,
        size: usize,
    ) -> Result<()> {
        let (on_host, on_device) = (DevicePtr(host as u64), DevicePtr(device));
        let is_pinned = |queue: &&raw::Queue| {
            let found = queue.device().lookup(on_host);
            found.is_ok_and(|it| {
                it.kind == MemoryKind::Host && on_host.0 + size as u64 <= it.base.0 + it.size
            })
        };
        let (to, from) = match direction {
            Direction::ToDevice => (on_device, on_host),
            Direction::ToHost => (on_host, on_device),
        };
        // SAFETY: the caller guarantees that both ranges are valid for long enough.
        unsafe {
            match self.raw.filter(is_pinned) {
                Some(queue) => Ok(queue.copy(to, from, size as u64)?),
                None => self.copy(direction, host, device, size),
            }
        }
    }

    /// Like [`copy`](Self::copy), for a box that has a pitch of its own on each side.
    ///
    /// # Safety
    /// The box's rows are valid at `host` and at `device`.
    pub(crate) unsafe fn copy_pitched(
        self,
        direction: Direction,
        (host, host_pitch): (usize, Pitch),
        (device, device_pitch): (u64, Pitch),
        extent: Extent,
    ) -> Result<()> {
        inform!(
            TRANSFERS,
            "{} rows of {} bytes at {host:#x} are copied {} {device:#x} on device {}",
            extent.rows(),
            extent.width,
            direction.preposition(),
            self.device.number
        );
        let (on_host, on_device) =
            (with_exposed_provenance_mut::<u8>(host), with_exposed_provenance_mut(device as usize));
        // SAFETY: the caller guarantees that the rows are valid on both sides.
        unsafe {
            match (self.raw, direction) {
                (None, Direction::ToDevice) => self.device.open()?.copy_pitched_on_cpu(
                    (on_device, device_pitch),
                    (on_host, host_pitch),
                    extent,
                )?,
                (None, Direction::ToHost) => self.device.open()?.copy_pitched_on_cpu(
                    (on_host, host_pitch),
                    (on_device, device_pitch),
                    extent,
                )?,
                (Some(queue), Direction::ToDevice) => queue.upload_pitched(
                    (DevicePtr(device), device_pitch),
                    (on_host, host_pitch),
                    extent,
                )?,
                (Some(queue), Direction::ToHost) => queue.download_pitched(
                    (on_host, host_pitch),
                    (DevicePtr(device), device_pitch),
                    extent,
                )?,
            }
        }
        Ok(())
    }

    /// Copies a section whose rows lie alike on both sides.
    ///
    /// # Safety
    /// The rows are valid at `host` and at `device`.
    #[inline(never)]
    pub(crate) unsafe fn copy_rows(
        self,
        direction: Direction,
        host: usize,
        device: u64,
        rows: &Rows<1>,
    ) -> Result<()> {
        let (extent, [pitch], starts) = rows.boxes();
        for [offset] in starts {
            let (host, device) = (host + offset, device + offset as u64);
            // SAFETY: the caller guarantees that the rows are valid, and the box has no others.
            unsafe { self.copy_pitched(direction, (host, pitch), (device, pitch), extent) }?;
        }
        Ok(())
    }

    /// # Safety
    /// The device's range is valid.
    pub(crate) unsafe fn write<T: offload_rt::Pod>(self, device: u64, values: &[T]) -> Result<()> {
        // SAFETY: the caller guarantees that the device's range is valid, and the host's is `values`.
        unsafe {
            self.copy(
                Direction::ToDevice,
                values.as_ptr().expose_provenance(),
                device,
                size_of_val(values),
            )
        }
    }

    /// Writes as much of `value` as the global has room for.
    pub(crate) fn write_global(self, global: Memory, value: &[u8]) -> Result<()> {
        // SAFETY: no more than the global is written.
        unsafe { self.write(global.address.0, &value[..value.len().min(global.size as usize)]) }?;
        self.finish()
    }

    pub(crate) fn read_word(self, global: Memory) -> Result<u64> {
        let mut word = 0u64;
        let host = (&raw mut word).expose_provenance();
        // SAFETY: no more than the word and the global is copied.
        unsafe {
            self.copy(Direction::ToHost, host, global.address.0, global.size.min(8) as usize)
        }?;
        self.finish().map(|()| word)
    }

    /// Waits for all the work that has been submitted.
    #[inline]
    pub(crate) fn finish(self) -> Result<()> {
        Ok(self.raw.map_or(Ok(()), raw::Queue::synchronize)?)
    }
}
