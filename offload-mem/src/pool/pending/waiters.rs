//! Deferred frees in the order of the values that they wait for.

use super::entry::FreeId;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A free that stops waiting stays in the heap, so readers check what they find there.
#[derive(Default)]
pub(super) struct Waiters {
    heap: BinaryHeap<Reverse<(u64, FreeId)>>,
    /// How many frees really wait.
    pub(super) count: u64,
}

impl Waiters {
    /// `is_current` tells the entries to keep when stale ones have piled up, as they do on a
    /// stream that reuses all its memory and so is never polled.
    #[inline]
    pub(super) fn push(
        &mut self,
        value: u64,
        id: FreeId,
        is_current: impl Fn(u64, FreeId) -> bool,
    ) {
        self.heap.push(Reverse((value, id)));
        if self.heap.len() as u64 > 2 * self.count + 32 {
            let mut entries = std::mem::take(&mut self.heap).into_vec();
            entries.retain(|Reverse((value, id))| is_current(*value, *id));
            entries.sort_unstable();
            entries.dedup();
            self.heap = entries.into();
        }
    }

    /// Removes an entry whose value is `completed` or less.
    #[inline]
    pub(super) fn pop(&mut self, completed: u64) -> Option<(u64, FreeId)> {
        self.heap.peek().filter(|Reverse((value, _))| *value <= completed)?;
        self.heap.pop().map(|Reverse(entry)| entry)
    }

    /// The current entry with the lowest value.
    pub(super) fn first(
        &mut self,
        is_current: impl Fn(u64, FreeId) -> bool,
    ) -> Option<(u64, FreeId)> {
        loop {
            let &Reverse((value, id)) = self.heap.peek()?;
            if is_current(value, id) {
                return Some((value, id));
            }
            self.heap.pop();
        }
    }

    pub(super) fn clear(&mut self) {
        self.heap.clear();
    }
}
