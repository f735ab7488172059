//! The ranges of host memory that are pinned for a back end, with a count of each one's users.

use super::device_state::DeviceState;
use offload_hal::Memory;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// By the host's address of each range. A driver registers memory once for all its devices, so a
/// back end has one set.
#[derive(Default)]
pub(super) struct Pins(pub(super) Mutex<BTreeMap<usize, Pin>>);

pub(super) struct Pin {
    pub(super) memory: Memory,
    pub(super) users: usize,
    /// The devices that must forget it, the one that registered it first. A pool's own host memory
    /// needs no registration.
    pub(super) importers: Vec<Arc<DeviceState>>,
}
