//! What the face knows about events and their pools.

use crate::code::{INVALID_SYNCHRONIZATION, require_or};
use crate::objects::parent::Parent;
use offload_sim::{Handle, LiveCount, Result};
use std::collections::BTreeSet;

const HOST_VISIBLE: u32 = 1;
const KERNEL_TIMESTAMP: u32 = 4;
const MAPPED_TIMESTAMP: u32 = 8;

pub(crate) struct Pool {
    pub(crate) this: Parent,
    pub(crate) context: Parent,
    pub(crate) flags: u32,
    /// How many events it has room for.
    pub(crate) count: u32,
    /// Those that may use its events. Empty means all.
    pub(crate) devices: Vec<usize>,
    pub(crate) taken: BTreeSet<u32>,
    pub(crate) _count: LiveCount,
}

pub(crate) struct Event {
    pub(crate) pool: Parent,
    pub(crate) index: u32,
    pub(crate) signal_scope: u32,
    /// The list that last promised to signal it.
    pub(crate) signalled_by: Option<Handle>,
    pub(crate) _count: LiveCount,
}

impl Pool {
    pub(crate) fn is_timed(&self) -> bool {
        self.flags & (KERNEL_TIMESTAMP | MAPPED_TIMESTAMP) != 0
    }

    /// Checks that a list of this context and device may refer to the pool's events.
    pub(crate) fn check_user(&self, context: Handle, device: usize) -> Result {
        self.context.check_is(context)?;
        let is_visible = self.devices.is_empty() || self.devices.contains(&device);
        require_or(is_visible, INVALID_SYNCHRONIZATION, "the event's pool is for other devices")
    }

    pub(crate) fn check_host_visible(&self) -> Result {
        let is_visible = self.flags & HOST_VISIBLE != 0;
        require_or(is_visible, INVALID_SYNCHRONIZATION, "the event's pool is not HOST_VISIBLE")
    }
}
