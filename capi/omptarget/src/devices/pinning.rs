//! Pinning the host's side of mappings, for `LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS`.

use super::device::Device;
use crate::report::{Failure, Result};
use crate::settings::{self, Pinning};
use offload_rt::hal::lock;
use offload_rt::raw::HostPtr;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

/// # Safety
/// The range stays allocated until it is [unpinned](unpin).
pub(crate) unsafe fn pin(device: &Device, host: &Range<usize>) -> Result<()> {
    let policy = settings::get().pinning;
    let start = HostPtr::new(with_exposed_provenance_mut(host.start));
    let Some(start) = start.filter(|_| policy != Pinning::Off && !device.is_cpu()) else {
        return Ok(());
    };
    // SAFETY: the caller keeps the range allocated.
    match unsafe { device.open()?.pin(start, host.len()) } {
        Ok(_) => _ = lock(&device.pinned).insert(host.start),
        Err(why) if policy == Pinning::Mandatory => {
            return Err(Failure::new(format_args!(
                "{} mapped bytes cannot be pinned: {why}",
                host.len()
            )));
        }
        // Its copies are staged, as they are without the setting.
        Err(_) => {}
    }
    Ok(())
}

/// Does nothing for a range that was not pinned.
pub(crate) fn unpin(device: &Device, host: &Range<usize>) -> Result<()> {
    let was_pinned = lock(&device.pinned).remove(&host.start);
    match HostPtr::new(with_exposed_provenance_mut(host.start)).filter(|_| was_pinned) {
        Some(start) => Ok(device.open()?.unpin(start)?),
        None => Ok(()),
    }
}
