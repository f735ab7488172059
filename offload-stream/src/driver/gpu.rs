//! What an open device's queues, events and modules share.

use super::{Calls, Description, Handle, Vendor};
use crate::{Stages, call, released};
use offload_hal::{Error, Result, lock};
use std::collections::HashSet;
use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

pub(super) struct Gpu<V: Vendor> {
    pub(super) vendor: Arc<V>,
    pub(super) ordinal: c_int,
    pub(super) context: Handle,
    pub(super) description: Description,
    pub(super) stages: Stages<Self>,
    /// Only a count, hence Relaxed.
    pub(super) managed_bytes: AtomicU64,
    /// Devices to which direct access has been tried.
    peers: Mutex<HashSet<c_int>>,
}

/// Calls one of the [`Calls`] with the device's context current.
macro_rules! bound {
    ($gpu:expr, $name:ident $(, $argument:expr)* $(,)?) => {
        $gpu.within(|vendor| $crate::call!(vendor, vendor.calls().$name $(, $argument)*))
    };
}
pub(super) use bound;

impl<V: Vendor> Gpu<V> {
    pub(super) fn open(vendor: &Arc<V>, ordinal: c_int, description: &Description) -> Result<Self> {
        let mut gpu = Self {
            context: vendor.retain(ordinal)?,
            vendor: Arc::clone(vendor),
            ordinal,
            description: description.clone(),
            stages: Stages::default(),
            managed_bytes: AtomicU64::new(0),
            peers: Mutex::default(),
        };
        match gpu.maps_slabs() {
            Ok(maps) => gpu.description.virtual_memory = maps,
            // SAFETY: the context was just retained, and has nothing of ours.
            Err(error) => return Err(error.with_cleanup(unsafe { vendor.release(ordinal) })),
        }
        Ok(gpu)
    }

    /// # Safety
    /// The conditions of the HAL's `Device::destroy`.
    pub(super) unsafe fn close(&self) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            Error::collect([self.stages.destroy(self), released(self.vendor.release(self.ordinal))])
        }
    }

    #[inline]
    pub(super) fn calls(&self) -> &Calls {
        self.vendor.calls()
    }

    #[inline]
    pub(super) fn within<T>(&self, work: impl FnOnce(&V) -> Result<T>) -> Result<T> {
        self.vendor.within(self.context, || work(&self.vendor))
    }

    /// For calls that give something back. They get no second chance, so binding the context does.
    pub(super) fn give_back(&self, work: impl Fn(&V) -> Result<()>) -> Result<()> {
        let attempt = || self.within(|vendor| Ok(work(vendor)));
        released(attempt().or_else(|_| attempt()).flatten())
    }

    /// Without direct access the driver copies through the host, so a failure only costs time.
    pub(super) fn try_direct_access(&self, peer: &Self) {
        if peer.ordinal == self.ordinal || !lock(&self.peers).insert(peer.ordinal) {
            return;
        }
        let (mut can, ask) = (0, self.calls().can_access_peer);
        // SAFETY: `can` is writable, and the peer's context is retained.
        let _ = self.within(|vendor| unsafe {
            call!(vendor, ask, &raw mut can, self.ordinal, peer.ordinal)?;
            if can == 0 { Ok(()) } else { vendor.enable_peer(peer.context) }
        });
    }
}
