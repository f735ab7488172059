//! What an open device's queues, events, graphs and modules share.

use super::calls::{Calls, GraphCalls, Handle};
use super::vendor::{Description, Vendor};
use crate::call;
use crate::errors::released;
use crate::staging::StagingPool;
use offload_hal::{Result, lock};
use std::any::Any;
use std::collections::HashSet;
use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

/// An open device, as the HAL holds it.
pub(super) struct DriverDevice<V: Vendor> {
    pub(super) gpu: Arc<Gpu<V>>,
    pub(super) staging: Arc<StagingPool<Gpu<V>>>,
}

impl<V: Vendor> DriverDevice<V> {
    /// `None` for a device of another back end.
    pub(super) fn of(device: &dyn Any) -> Option<&Self> {
        device.downcast_ref()
    }
}

pub(super) struct Gpu<V: Vendor> {
    pub(super) vendor: Arc<V>,
    pub(super) ordinal: c_int,
    pub(super) context: Handle,
    pub(super) description: Description,
    /// Only a count, hence Relaxed.
    pub(super) managed_bytes: AtomicU64,
    /// Devices to which direct access has been tried.
    peers: Mutex<HashSet<c_int>>,
}

/// Calls one of the [`Calls`] with the device's context current.
macro_rules! bound {
    ($gpu:expr, $name:ident $(, $argument:expr)* $(,)?) => {
        $gpu.with_context(|vendor| $crate::call!(vendor, vendor.calls().$name $(, $argument)*))
    };
}
pub(super) use bound;

impl<V: Vendor> Gpu<V> {
    /// Retains the device's context.
    pub(super) fn retain(
        vendor: &Arc<V>,
        ordinal: c_int,
        description: Description,
    ) -> Result<Self> {
        Ok(Self {
            context: vendor.retain(ordinal)?,
            vendor: Arc::clone(vendor),
            ordinal,
            description,
            managed_bytes: AtomicU64::new(0),
            peers: Mutex::default(),
        })
    }

    pub(super) fn graph_calls(&self) -> &GraphCalls {
        self.vendor.graph_calls().expect("graphs are offered only with their functions")
    }

    #[inline]
    pub(super) fn calls(&self) -> &Calls {
        self.vendor.calls()
    }

    #[inline]
    pub(super) fn with_context<T>(&self, work: impl FnOnce(&V) -> Result<T>) -> Result<T> {
        self.vendor.with_context(self.context, || work(&self.vendor))
    }

    /// For calls that give something back. They get no second chance, so binding the context does.
    pub(super) fn give_back(&self, work: impl Fn(&V) -> Result<()>) -> Result<()> {
        let attempt = || self.with_context(|vendor| Ok(work(vendor)));
        released(attempt().or_else(|_| attempt()).flatten())
    }

    /// Without direct access the driver copies through the host, so a failure only costs time.
    pub(super) fn try_direct_access(&self, peer: &Self) {
        if peer.ordinal == self.ordinal || !lock(&self.peers).insert(peer.ordinal) {
            return;
        }
        let (mut can, ask) = (0, self.calls().can_access_peer);
        // SAFETY: `can` is writable, and the peer's context is retained.
        let _ = self.with_context(|vendor| unsafe {
            call!(vendor, ask, &raw mut can, self.ordinal, peer.ordinal)?;
            if can == 0 { Ok(()) } else { vendor.enable_peer(peer.context) }
        });
    }
}
