//! The copies and fills of OpenMP's routines, between any two of the host and the devices.

use super::device::{Device, QueueIndex};
use super::large_copy;
use super::numbering::{self, DeviceOrHost};
use super::queue::{DeviceQueue, Direction};
use crate::report::{Failure, Result};
use crate::rows::Rows;
use offload_rt::hal::boxes_overlap;
use offload_rt::raw::{DevicePtr, Extent, Pitch, Queue};
use std::ffi::c_int;
use std::ptr::with_exposed_provenance_mut;

/// One end of a copy.
#[derive(Clone, Copy)]
pub(crate) struct CopyEnd {
    address: usize,
    /// `None` where the CPU reaches the memory by itself.
    gpu: Option<(DeviceQueue<'static>, &'static Queue)>,
    device: Option<&'static Device>,
}

impl CopyEnd {
    pub(crate) fn new(address: usize, device: c_int) -> Result<Self> {
        if address == 0 {
            return Err(Failure::new("a pointer is null"));
        }
        let queue = match numbering::by_number(device.into())? {
            DeviceOrHost::Device(device) => Some(DeviceQueue::new(device, QueueIndex::of_thread)?),
            DeviceOrHost::Host => None,
        };
        let gpu = queue.and_then(|queue| Some((queue, queue.raw?)));
        Ok(Self { address, gpu, device: queue.map(|queue| queue.device) })
    }

    /// `None` for the host.
    pub(crate) fn device(self) -> Option<&'static Device> {
        self.device
    }

    pub(crate) fn address(self) -> usize {
        self.address
    }

    /// The queue that work on this end takes, if it is on a GPU.
    pub(crate) fn queue(self) -> Option<&'static Queue> {
        self.gpu.map(|(_, queue)| queue)
    }

    pub(crate) fn at(self, offset: usize) -> Self {
        Self { address: self.address.wrapping_add(offset), ..self }
    }

    fn pointer(self) -> DevicePtr {
        DevicePtr(self.address as u64)
    }

    fn finish(self) -> Result<()> {
        self.gpu.map_or(Ok(()), |(queue, _)| queue.finish())
    }
}

/// A copy on a GPU may not be over on return.
///
/// # Safety
/// Both ends have `size` bytes.
unsafe fn start_copy(to: CopyEnd, from: CopyEnd, size: usize) -> Result<()> {
    // SAFETY: the caller guarantees that both ends have `size` bytes.
    unsafe {
        match (to.gpu, from.gpu) {
            (None, None) => {
                let [target, source] = [to, from].map(|it| with_exposed_provenance_mut(it.address));
                match to.device.or(from.device).and_then(Device::if_open) {
                    Some(device) => large_copy::copy(device, target, source, size),
                    None => target.copy_from(source, size),
                }
                Ok(())
            }
            (Some((queue, _)), None) => {
                queue.copy(Direction::ToDevice, from.address, to.pointer().0, size)
            }
            (None, Some((queue, _))) => {
                queue.copy(Direction::ToHost, to.address, from.pointer().0, size)
            }
            (Some((_, target)), Some((_, source))) => Ok(target.copy_from_peer(
                to.pointer(),
                source.device(),
                from.pointer(),
                size as u64,
            )?),
        }
    }
}

/// Like [`start_copy`], for a box.
///
/// # Safety
/// The box's rows are valid at both ends.
unsafe fn start_pitched_copy(
    [to, from]: [CopyEnd; 2],
    [to_pitch, from_pitch]: [Pitch; 2],
    extent: Extent,
) -> Result<()> {
    let (target, source) = ((to.pointer().0, to_pitch), (from.pointer().0, from_pitch));
    let [to_gpu, from_gpu] = [to, from].map(|end| end.gpu.map(|(queue, _)| queue.device.number));
    let pitches = [to_pitch, from_pitch];
    // SAFETY: the caller guarantees that the rows are valid at both ends.
    unsafe {
        // A pitched copy refuses this. But a program may shift rows towards the start of an array,
        // which works if they move in order.
        if to_gpu == from_gpu && boxes_overlap(target, source, extent) {
            return start_each_row([to, from], pitches, extent);
        }
        match (to.gpu, from.gpu) {
            (None, None) => {
                let Some(device) = to.device.or(from.device).and_then(Device::if_open) else {
                    return start_each_row([to, from], pitches, extent);
                };
                let [to, from] = [to, from].map(|end| with_exposed_provenance_mut(end.address));
                Ok(device.copy_pitched_on_cpu((to, to_pitch), (from, from_pitch), extent)?)
            }
            (Some((queue, _)), None) => {
                queue.copy_pitched(Direction::ToDevice, (from.address, from_pitch), target, extent)
            }
            (None, Some((queue, _))) => {
                queue.copy_pitched(Direction::ToHost, (to.address, to_pitch), source, extent)
            }
            (Some((_, queue)), Some((_, peer))) => {
                let (to, from) = ((to.pointer(), to_pitch), (from.pointer(), from_pitch));
                Ok(queue.copy_pitched_from_peer(to, peer.device(), from, extent)?)
            }
        }
    }
}

/// # Safety
/// The box's rows are valid at both ends.
unsafe fn start_each_row(
    [to, from]: [CopyEnd; 2],
    [to_pitch, from_pitch]: [Pitch; 2],
    extent: Extent,
) -> Result<()> {
    for (to_row, from_row) in to_pitch.row_offsets(extent).zip(from_pitch.row_offsets(extent)) {
        let (to, from) = (to.at(to_row as usize), from.at(from_row as usize));
        // SAFETY: the caller guarantees that this row is valid at both ends.
        unsafe { start_copy(to, from, extent.width as usize) }?;
    }
    Ok(())
}

/// Copies `size` bytes, and waits for them.
///
/// # Safety
/// Both ends have `size` bytes.
#[inline]
pub(crate) unsafe fn copy_bytes(to: CopyEnd, from: CopyEnd, size: usize) -> Result<()> {
    // SAFETY: the caller guarantees that both ends have `size` bytes.
    unsafe { start_copy(to, from, size) }?;
    to.finish()
}

/// Copies a section, and waits for it. `rows` has the target's strides first.
///
/// # Safety
/// The rows are valid at both ends.
pub(crate) unsafe fn copy_rows(to: CopyEnd, from: CopyEnd, rows: &Rows<2>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    if rows.dimensions.is_empty() {
        // SAFETY: the caller guarantees that the one row is valid at both ends.
        return unsafe { copy_bytes(to, from, rows.width) };
    }
    let (extent, pitches, starts) = rows.boxes();
    for [to_offset, from_offset] in starts {
        // SAFETY: the caller guarantees that the rows are valid, and the box has no others.
        unsafe { start_pitched_copy([to.at(to_offset), from.at(from_offset)], pitches, extent) }?;
    }
    to.finish()
}

/// # Safety
/// There are `size` bytes at `to`.
pub(crate) unsafe fn fill(to: CopyEnd, value: c_int, size: usize) -> Result<()> {
    // SAFETY: the caller guarantees that there are `size` bytes at `to`.
    unsafe {
        match to.gpu {
            Some((_, queue)) => queue.fill(to.pointer(), &[value as u8], size as u64)?,
            None => with_exposed_provenance_mut::<u8>(to.address).write_bytes(value as u8, size),
        }
    }
    to.finish()
}
