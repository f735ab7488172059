//! Copies on the CPU. One core cannot use all of the memory's bandwidth, so a large copy takes several.

use crate::host::{libomp, threads};
use offload_rt::raw;
use std::ptr::with_exposed_provenance_mut;

/// The least that a thread copies. Starting it takes a hundredth of that time, and a part of this size
/// still bypasses the caches.
const PART_BYTES: usize = 32 << 20;
/// More would only wait for the memory.
const MAX_PARTS: usize = 8;

/// Like [`raw::Device::copy_on_cpu`].
///
/// # Safety
/// The CPU can reach both ranges, and nothing races with the copy.
#[inline(always)]
pub(super) unsafe fn copy(device: &raw::Device, to: *mut u8, from: *const u8, size: usize) {
    // SAFETY: the caller guarantees that both ranges are in reach and unraced.
    unsafe {
        if size < 2 * PART_BYTES {
            device.copy_on_cpu(to, from, size);
        } else {
            copy_in_parts(device, to.expose_provenance(), from.expose_provenance(), size);
        }
    }
}

/// # Safety
/// As [`copy`].
#[cold]
unsafe fn copy_in_parts(device: &raw::Device, to: usize, from: usize, size: usize) {
    // A timeline should show one copy, on the thread that asked for it.
    let stays_whole = to.abs_diff(from) < size || device.is_watched() || is_in_a_team();
    let parts =
        if stays_whole { 1 } else { (size / PART_BYTES).min(MAX_PARTS).min(usable_cores()) };
    let copy_part = move |device: &raw::Device, part: usize| {
        let start = size / parts * part;
        let length = if part + 1 == parts { size - start } else { size / parts };
        let [to, from] = [to, from].map(|base| with_exposed_provenance_mut(base + start));
        // SAFETY: it is a part of the caller's ranges that no other thread has, and it is over before
        // the caller returns.
        unsafe { device.copy_on_cpu(to, from, length) };
    };
    let helpers = Vec::from_iter((1..parts).map(|part| {
        let device = device.clone();
        (part, threads::spawn_helper(c"offload-copy", move || copy_part(&device, part)))
    }));
    copy_part(device, 0);
    for (part, helper) in helpers {
        match helper {
            Ok(thread) => thread.join(),
            Err(_) => copy_part(device, part),
        }
    }
}

/// The other cores then have work of the program's own.
fn is_in_a_team() -> bool {
    let libomp = libomp::get();
    libomp.knows_this_thread() && (libomp.level)() > 0
}

/// A helper inherits the caller's affinity, so a thread that is bound to one core gets none.
fn usable_cores() -> usize {
    // SAFETY: an all-zero set is valid, and the call writes no more than its size.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&cores), &raw mut cores);
        libc::CPU_COUNT(&cores).max(1) as usize
    }
}
