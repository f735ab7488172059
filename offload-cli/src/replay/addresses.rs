//! Memory at a recording's own addresses, so that the pointers stored in it stay valid.

use offload_diagnostics::Region;
use offload_mem::arena::SLAB_BYTES;
use offload_rt::hal::VirtualMemory;
use offload_rt::raw::{Device, DevicePtr, Memory};
use offload_rt::{Error, ErrorKind, MemoryKind, Result};
use std::ops::Range;

pub struct Addresses<'a> {
    device: &'a Device,
    virtual_memory: &'a dyn VirtualMemory,
    /// Each with its handle once it is mapped.
    ranges: Vec<(Memory, Option<u64>)>,
}

/// The runs of slabs that hold the blocks.
fn slabs(regions: &[Region]) -> Vec<Range<u64>> {
    let mut runs = Vec::from_iter(regions.iter().filter(|it| it.global.is_none()).map(|block| {
        let end = block.address + block.before.len() as u64;
        block.address / SLAB_BYTES * SLAB_BYTES..end.next_multiple_of(SLAB_BYTES)
    }));
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, run| {
        let touches = next.start <= run.end;
        run.end = if touches { run.end.max(next.end) } else { run.end };
        touches
    });
    runs
}

impl<'a> Addresses<'a> {
    pub fn map(device: &'a Device, regions: &[Region]) -> Result<Self> {
        // SAFETY: the device is borrowed, and nothing shuts it down before this is dropped.
        let virtual_memory =
            unsafe { device.hal() }.virtual_memory(MemoryKind::Device).ok_or_else(|| {
                let message = "the device has no virtual memory, so it cannot restore addresses";
                Error::new(ErrorKind::Unsupported, "replay", message)
            })?;
        let mut all = Self { device, virtual_memory, ranges: Vec::new() };
        for Range { start, end } in slabs(regions) {
            let range =
                virtual_memory.reserve_at(MemoryKind::Device, DevicePtr(start), end - start)?;
            let (_, handle) = all.ranges.push_mut((range, None));
            // SAFETY: the range is newly reserved, and `drop` ends its import before unmapping it.
            unsafe {
                *handle = Some(virtual_memory.map(range.address, range.size)?);
                device.import(range)?;
            }
        }
        Ok(all)
    }
}

impl Drop for Addresses<'_> {
    fn drop(&mut self) {
        for (range, handle) in self.ranges.drain(..) {
            // SAFETY: `end_import` waits for all work before the range is unmapped. After a failure,
            // the range stays until the process exits.
            let _ = unsafe {
                let unmap = |handle| {
                    self.device.end_import(range.address)?;
                    self.virtual_memory.unmap(range.address, range.size, handle)
                };
                handle.map_or(Ok(()), unmap).and_then(|()| self.virtual_memory.release(range))
            };
        }
    }
}
