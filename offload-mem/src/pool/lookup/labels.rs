//! The names that callers give to blocks.

use super::page_map::PageMap;
use super::record::{ObservedBlock, Phase, State};
use crate::pool::interface::Address;
use std::collections::HashMap;
use std::sync::Arc;

/// Labels are kept apart from the blocks, so that a free never looks at them. Each one names one
/// allocation of its address, and the labels of earlier allocations are purged now and then.
#[derive(Default)]
pub(crate) struct Labels {
    by_address: HashMap<Address, (Generation, Arc<str>)>,
    size_after_purge: usize,
}

/// Tells one allocation of an address from every other.
#[derive(PartialEq, Eq)]
struct Generation {
    record: usize,
    state: State,
}

impl Generation {
    fn of(block: &ObservedBlock) -> Self {
        let record = std::ptr::from_ref(&*block.slot.record).addr();
        Self { record, state: block.state.with(Phase::Live) }
    }
}

impl Labels {
    pub(crate) fn set(&mut self, block: &ObservedBlock, label: Arc<str>, map: &PageMap) {
        self.by_address.insert(block.base(), (Generation::of(block), label));
        if self.by_address.len() > 64 + 2 * self.size_after_purge {
            self.by_address.retain(|address, (generation, _)| {
                map.find(address.0).is_some_and(|found| Generation::of(&found) == *generation)
            });
            self.size_after_purge = self.by_address.len();
        }
    }

    pub(crate) fn get(&self, block: &ObservedBlock) -> Option<Arc<str>> {
        let (generation, label) = self.by_address.get(&block.base())?;
        (*generation == Generation::of(block)).then(|| Arc::clone(label))
    }
}
