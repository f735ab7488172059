//! What the face knows about a stretch of addresses.

use crate::device::LARGEST_ALLOCATION;
use crate::objects::parent::Parent;
use offload_sim::MemoryKind;

/// Memory that was allocated, a module's variable, or a reserved range (as `Mapping`).
pub(crate) struct Allocation {
    pub(crate) context: Parent,
    pub(crate) device: usize,
    pub(crate) kind: MemoryKind,
    pub(crate) bytes: u64,
}

impl Allocation {
    /// Whether only the relaxed limits allowed it.
    pub(crate) fn is_oversized(&self) -> bool {
        self.kind != MemoryKind::Mapping && self.bytes > LARGEST_ALLOCATION
    }
}
