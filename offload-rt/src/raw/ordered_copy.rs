//! Copies that touch the caller's memory only in their turn.

use super::Queue;
use super::staging::{StagingBuffer, pieces};
use offload_hal::{DevicePtr, Endpoint, Error, ErrorKind, HostPtr, Result};

/// One side of [`Queue::copy_in_turn`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Side {
    /// Memory of the queue's device, of any kind.
    Device(DevicePtr),
    /// Any memory of the CPU.
    Host(HostPtr),
}

#[cold]
fn overlap(to: Side, from: Side, size: u64) -> Error {
    let message = format!("{size} bytes at {to:?} and {from:?} overlap");
    Error::new(ErrorKind::InvalidArgument, "copy", message)
}

impl Queue {
    /// Copies between any two sides. Unlike [`upload`](Self::upload), it reads host memory only after
    /// the earlier callbacks and downloads of this queue. A GPU's driver may block the caller.
    ///
    /// # Safety
    /// Host sides stay valid, and nothing else writes either range or reads `to`, until the copy is over.
    #[inline(always)]
    pub unsafe fn copy_in_turn(&self, to: Side, from: Side, size: u64) -> Result<()> {
        let device = self.device();
        let is_usual = size > 0
            && device.properties().copies_by_address
            && device.backend().guards.acquire.is_open();
        let memory = &device.state.memory;
        // SAFETY: the device's range lies within an allocation. The caller keeps the host's valid, and
        // guarantees that nothing races.
        unsafe {
            // Uploads and downloads build their command in place, which the general code cannot.
            if let (Side::Device(to), Side::Host(from)) = (to, from)
                && is_usual
                && let Some(to) = memory.resolve_usual(to, size)
            {
                return self.copy_between(to.into(), from.into(), size).map(drop);
            }
            if let (Side::Host(to), Side::Device(from)) = (to, from)
                && is_usual
                && let Some(from) = memory.resolve_usual(from, size)
            {
                return self.copy_between(to.into(), from.into(), size).map(drop);
            }
            self.copy_any_sides(to, from, size)
        }
    }

    /// # Safety
    /// As [`copy_in_turn`](Self::copy_in_turn).
    #[inline(never)]
    unsafe fn copy_any_sides(&self, to: Side, from: Side, size: u64) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let distance = match (to, from) {
            (Side::Device(to), Side::Device(from)) => to.0.abs_diff(from.0),
            (Side::Host(to), Side::Host(from)) => {
                to.as_ptr().addr().abs_diff(from.as_ptr().addr()) as u64
            }
            _ => u64::MAX,
        };
        let is_direct = matches!((to, from), (Side::Device(_), Side::Device(_)))
            || self.device().properties().copies_by_address;
        let target = match to {
            Side::Device(pointer) => Endpoint::Place(self.resolve("copy", pointer, size)?),
            Side::Host(pointer) => Endpoint::Pageable(pointer),
        };
        let source = match from {
            Side::Device(pointer) => Endpoint::Place(self.resolve("copy", pointer, size)?),
            Side::Host(pointer) => Endpoint::Pageable(pointer),
        };
        if distance < size {
            return Err(overlap(to, from, size));
        }
        // SAFETY: the ranges are apart, and those of the device lie within allocations. The caller
        // keeps the host's valid, and guarantees that nothing races.
        unsafe {
            match is_direct {
                true => self.copy_between(target, source, size).map(drop),
                false => self.stage_in_turn(target, source, size),
            }
        }
    }

    /// Copies through staging buffers. Callbacks do the CPU's part, so that it too runs in its turn.
    ///
    /// # Safety
    /// As [`copy_in_turn`](Self::copy_in_turn), with valid ranges.
    unsafe fn stage_in_turn(&self, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
        // SAFETY: the caller keeps the host's side valid, and a staging buffer is kept until its last
        // operation is over. The two do not overlap.
        let on_cpu = |to: HostPtr, from: HostPtr, size: u64| unsafe {
            let copy = move || to.as_ptr().copy_from_nonoverlapping(from.as_ptr(), size as usize);
            self.timeline.callback(Box::new(copy))
        };
        for (at, length) in pieces(size) {
            let staging = StagingBuffer::new(self, length)?;
            // SAFETY: the staging buffer is idle and holds the piece, and the caller vouches for the rest.
            unsafe {
                let last = match from {
                    Endpoint::Place(from) => {
                        self.copy_places(staging.place, from.advance(at), length)
                    }
                    Endpoint::Pageable(from) => on_cpu(staging.host, from.offset(at), length),
                }?;
                staging.last_use.set(last);
                let last = match to {
                    Endpoint::Place(to) => self.copy_places(to.advance(at), staging.place, length),
                    Endpoint::Pageable(to) => on_cpu(to.offset(at), staging.host, length),
                }?;
                staging.last_use.set(last);
            }
        }
        Ok(())
    }
}
