//! A device's own state: its health, its peers and its memory budget.

use crate::Handle;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Health {
    #[default]
    Healthy,
    /// Nothing new starts, but callers see no error until what runs has ended.
    Failing,
    Lost(u32),
}

#[derive(Debug, Default)]
pub(crate) struct Device {
    pub(crate) health: Health,
    pub(crate) retains: u64,
    pub(crate) default_stream: Option<Handle>,
    pub(crate) peers: BTreeSet<usize>,
    /// The limits that the client has set since the last reset, by CUDA's numbers.
    pub(crate) limits: BTreeMap<u32, u64>,
    /// A plain count: it orders nothing, and grows only under the model's lock.
    used: Arc<AtomicU64>,
}

/// A share of a device's memory cap, given back on drop.
#[derive(Debug)]
pub(crate) struct Charge {
    used: Arc<AtomicU64>,
    bytes: u64,
}

impl Device {
    pub(crate) fn used_bytes(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub(crate) fn charge(&self, bytes: u64) -> Charge {
        self.used.fetch_add(bytes, Relaxed);
        Charge { used: self.used.clone(), bytes }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.used.fetch_sub(self.bytes, Relaxed);
    }
}
