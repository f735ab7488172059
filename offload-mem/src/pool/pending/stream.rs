//! The deferred frees of one counter.

use super::entry::{FreeId, PendingFree};
use super::waiters::Waiters;
use crate::pool::lookup::{Origin, Slot};
use crate::pool::size_class::{CLASSES, index_or_last};
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Stream {
    pub(super) pending: Waiters,
    pub(super) inherited: Waiters,
    pub(super) bytes: u64,
    /// No free has waited for a higher value.
    pub(super) newest: u64,
    /// The whole blocks that are at home here: those of each class, and then the large ones.
    pub(super) whole: [Vec<FreeId>; CLASSES + 1],
    pub(super) has_new_small_blocks: bool,
    /// The capacity of each parked free that is at home here.
    pub(super) parked: BTreeSet<(u64, FreeId)>,
    /// The same frees by start.
    pub(super) parked_in_order: BTreeMap<u64, FreeId>,
}

impl Stream {
    pub(super) fn new() -> Self {
        let (pending, inherited, parked, parked_in_order) = Default::default();
        let whole = std::array::from_fn(|_| Vec::new());
        Self {
            pending,
            inherited,
            bytes: 0,
            newest: 0,
            whole,
            has_new_small_blocks: false,
            parked,
            parked_in_order,
        }
    }

    pub(super) fn waiters(&mut self, free: &PendingFree) -> &mut Waiters {
        if free.is_inherited() { &mut self.inherited } else { &mut self.pending }
    }

    /// `None` for a block of the reserve, which must return there.
    pub(super) fn list_for(&mut self, slot: Slot) -> Option<&mut Vec<FreeId>> {
        let list = &mut self.whole[index_or_last(slot.record.class)];
        (slot.record.origin == Origin::Main).then_some(list)
    }
}
