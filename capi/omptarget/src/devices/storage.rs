//! Device memory: the library's own blocks, where a copy lies in one, and the program's blocks.

use super::device::Device;
use super::idle;
use crate::report::Result;
use crate::source::Name;
use offload_rt::MemoryKind;
use offload_rt::raw::{DevicePtr, Holder};
use std::ops::Range;

/// A copy keeps the original's alignment up to this.
const PAGE: usize = 4096;

/// Device memory for a copy of host storage.
pub(crate) struct Storage {
    pub(crate) block: DevicePtr,
    /// Where the copy starts in the block.
    pub(crate) address: u64,
}

#[inline(always)]
pub(crate) fn allocate(
    device: &Device,
    holder: Holder,
    kind: MemoryKind,
    size: u64,
) -> offload_rt::Result<DevicePtr> {
    let device = device.open()?;
    match device.try_allocate(holder, kind, size, 1) {
        Some(block) => Ok(block),
        None => {
            idle::note_growth(size);
            device.allocate_as(holder, kind, size, 1)
        }
    }
}

/// A block of the library's own, which no free by the program can release.
#[inline(always)]
pub(crate) fn allocate_own(device: &Device, size: u64) -> Result<DevicePtr> {
    Ok(allocate(device, Holder::Runtime, MemoryKind::Device, size)?)
}

/// Storage for a copy of `host`, in which every byte is as aligned as its original.
///
/// `base_address` keeps its alignment too, if it is a struct's or lies near. A far one is an
/// array's, whose many small sections would otherwise take a page each.
#[inline]
pub(crate) fn allocate_like(
    device: &Device,
    host: &Range<usize>,
    base_address: usize,
    is_struct: bool,
) -> Result<Storage> {
    let granule = device.properties.min_alignment as usize;
    let mut alignment = best_alignment_in(host).max(granule);
    if is_struct || base_address.abs_diff(host.start) < PAGE {
        alignment = alignment.max(best_alignment_in(&(base_address..base_address.wrapping_add(1))));
    }
    // The block is a multiple of the granule, so this much before the copy is always enough.
    let lead = alignment - granule + (host.start & (granule - 1));
    let block = allocate_own(device, (host.len() + lead).max(1) as u64)?;
    let offset = (host.start as u64).wrapping_sub(block.0) & (alignment as u64 - 1);
    Ok(Storage { block, address: block.0 + offset })
}

/// Frees a block that `holder` was given.
#[inline(always)]
pub(crate) fn free(device: &Device, holder: Holder, block: DevicePtr) -> Result<()> {
    // SAFETY: this library makes no buffer of the safe API, and names itself as the holder only
    // for blocks that it has allocated.
    unsafe { device.open()?.free_as(holder, block) }?;
    idle::note_free();
    Ok(())
}

/// Frees blocks of the library's own. It is out of line, or a construct with none to free would still
/// look up the thread's cache.
#[inline(never)]
pub(crate) fn free_own(device: &Device, mut blocks: impl Iterator<Item = DevicePtr>) -> Result<()> {
    blocks.try_for_each(|block| free(device, Holder::Runtime, block))
}

/// Names a block in diagnostics, if they are on.
#[inline]
pub(crate) fn label(device: &Device, block: DevicePtr, name: Name) {
    if let Some(device) = device.if_open().filter(|device| device.is_watched())
        && let Some(expression) = name.expression()
    {
        device.set_label(block, &expression);
    }
}

/// The largest power of two, up to a page, that divides some address in `range`.
#[inline]
fn best_alignment_in(range: &Range<usize>) -> usize {
    // That address is where the highest bit changes, on the way from just before the range to its end.
    let changed = range.start.wrapping_sub(1) ^ range.end.wrapping_sub(1);
    1 << changed.clamp(1, PAGE).ilog2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_alignment_is_that_of_the_most_aligned_byte() {
        for start in (0..3 * PAGE).step_by(61) {
            for length in [1, 2, 3, 8, 61, 64, 300, PAGE, 2 * PAGE] {
                let range = start..start + length;
                let each = range.clone().map(|address| 1 << (address | PAGE).trailing_zeros());
                assert_eq!(Some(best_alignment_in(&range)), each.max(), "{range:?}");
            }
        }
    }
}
