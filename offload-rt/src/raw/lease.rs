//! Keeping a back end's memory from being released while the CPU can reach it.

use super::Device;
use offload_hal::Result;
use std::sync::atomic::Ordering::SeqCst;

/// A device handle that also keeps shutdown from releasing the back end's memory.
pub(crate) struct Lease(Device);

impl Lease {
    #[inline]
    pub(crate) fn new(device: &Device) -> Result<Self> {
        let backend = device.backend();
        backend.leases.fetch_add(1, SeqCst);
        let lease = Self(device.clone());
        backend.guards.acquire.check("allocate").map(|()| lease)
    }

    #[inline]
    pub(crate) fn device(&self) -> &Device {
        &self.0
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        self.0.backend().leases.fetch_sub(1, SeqCst);
    }
}
