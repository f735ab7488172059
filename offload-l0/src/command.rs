//! Appending copies, fills and launches to a list, whether immediate or regular.

use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::list::{List, append};
use crate::memory::pointer;
use level_zero_sys::ze_copy_region_t;
use offload_hal::{Command, Endpoint, Extent, PitchedCopy, Place, Result};
use std::ffi::c_void;

/// It is inlined so that a caller which knows the kind of command pays for no match.
///
/// # Safety
/// The command is valid for the device and within its limits, and the list is the device's and open.
#[inline(always)]
pub(crate) unsafe fn append_command(
    gpu: &Gpu,
    list: &mut List,
    command: &Command<'_>,
) -> Result<()> {
    // SAFETY: each arm passes on the list, and the parts of a command that the caller vouches for.
    unsafe {
        match *command {
            Command::Copy { to, from, size } => copy(gpu, list, to, from, size),
            Command::PitchedCopy(copy) => copy_region(gpu, list, copy),
            Command::Fill { to, pattern, size } => fill(gpu, list, to, pattern, size),
            Command::Launch { kernel, geometry, arguments } => {
                Kernel::of(kernel).launch(gpu, list, geometry, arguments)
            }
            _ => Err(command.unsupported()),
        }
    }
}

fn start_of(end: Endpoint) -> *mut c_void {
    match end {
        Endpoint::Place(place) => pointer(place.address),
        Endpoint::Pageable(host) => host.as_ptr().cast(),
    }
}

/// # Safety
/// The ranges are valid for the list's device, and do not overlap.
unsafe fn copy(gpu: &Gpu, list: &mut List, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
    let (to, from) = (start_of(to), start_of(from));
    // SAFETY: the caller vouches for both ranges.
    list.append(gpu, None, |slot| unsafe {
        append!(gpu, slot, zeCommandListAppendMemoryCopy, to, from, size as usize)
    })
}

/// # Safety
/// The copy is valid for the list's device, and each box spans less than 4 GiB.
unsafe fn copy_region(gpu: &Gpu, list: &mut List, copy: &PitchedCopy) -> Result<()> {
    let Extent { width, height, depth } = copy.extent;
    let region = ze_copy_region_t {
        width: width as u32,
        height: height as u32,
        // Zero means two dimensions, in which the distance between planes does not count.
        depth: if depth == 1 { 0 } else { depth as u32 },
        ..Default::default()
    };
    let [(to, to_row, to_plane), (from, from_row, from_plane)] =
        [(copy.to, copy.to_pitch), (copy.from, copy.from_pitch)].map(|(end, pitch)| {
            (start_of(end), pitch.row as u32, if depth == 1 { 0 } else { pitch.plane as u32 })
        });
    // SAFETY: the caller vouches for both boxes, and with their spans every number fits.
    list.append(gpu, None, |slot| unsafe {
        append!(
            gpu,
            slot,
            zeCommandListAppendMemoryCopyRegion,
            to,
            &raw const region,
            to_row,
            to_plane,
            from,
            &raw const region,
            from_row,
            from_plane,
        )
    })
}

/// # Safety
/// The range is valid for the list's device, and the driver can repeat the pattern there.
unsafe fn fill(gpu: &Gpu, list: &mut List, to: Place, pattern: &[u8], size: u64) -> Result<()> {
    let (to, start, size) = (pointer(to.address), pattern.as_ptr().cast(), size as usize);
    // SAFETY: the caller vouches for the range, and the driver copies the pattern before it returns.
    list.append(gpu, None, |slot| unsafe {
        append!(gpu, slot, zeCommandListAppendMemoryFill, to, start, pattern.len(), size)
    })
}
