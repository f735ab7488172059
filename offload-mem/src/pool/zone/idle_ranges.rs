//! The free ranges of a zone that may hold memory to give back.

use crate::arena::FreeRange;
use crate::pool::lookup::ChunkArena;
use std::collections::BinaryHeap;

/// The free ranges that may hold an idle chunk or extent. A range that turns out to hold none is
/// not looked at again until it changes, so a search never costs more than the frees before it.
#[derive(Default)]
pub(crate) struct IdleRanges {
    /// The numbers of the ranges that have changed since the last search.
    changed: Vec<u32>,
    /// By number, whether it is in `changed`.
    is_changed: Vec<bool>,
    /// Sizes and numbers. An entry is stale unless that range still has that size.
    by_size: BinaryHeap<(u64, u32)>,
}

impl IdleRanges {
    #[inline]
    pub(crate) fn note(&mut self, span: u32) {
        if self.is_changed.len() <= span as usize {
            self.is_changed.resize(span as usize + 1, false);
        }
        if !std::mem::replace(&mut self.is_changed[span as usize], true) {
            self.changed.push(span);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.by_size.is_empty()
    }

    /// The largest comes first, since giving that back takes the fewest calls.
    pub(crate) fn pop(&mut self, arena: &ChunkArena) -> Option<FreeRange> {
        let current = |(size, span)| arena.free_range(span).filter(|range| range.size == size);
        for span in self.changed.drain(..) {
            self.is_changed[span as usize] = false;
            self.by_size.extend(arena.free_range(span).map(|range| (range.size, span)));
        }
        if self.by_size.len() > 2 * self.is_changed.len() {
            let mut entries = std::mem::take(&mut self.by_size).into_sorted_vec();
            entries.dedup();
            self.by_size = entries.into_iter().filter(|entry| current(*entry).is_some()).collect();
        }
        std::iter::from_fn(|| self.by_size.pop()).find_map(current)
    }
}
