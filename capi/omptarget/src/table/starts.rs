//! The mappings in the order of their host addresses.

use super::mapping::Key;
use std::collections::BTreeMap;
use std::ops::Range;

/// How many of the newest starts stay out of the tree.
const RECENT: usize = 16;

/// Most mappings last for one region. Scanning a few of those costs less than a tree's insertion and removal.
#[derive(Default)]
pub(super) struct Starts {
    /// In no order.
    recent: Vec<(usize, Key)>,
    older: BTreeMap<usize, Key>,
}

impl Starts {
    /// No other mapping has this start, since none is empty and none overlap.
    #[inline]
    pub(super) fn insert(&mut self, start: usize, key: Key) {
        if self.recent.len() == RECENT {
            self.settle();
        }
        self.recent.push((start, key));
    }

    #[inline]
    pub(super) fn remove(&mut self, start: usize) {
        match self.recent.iter().position(|(known, _)| *known == start) {
            Some(index) => _ = self.recent.swap_remove(index),
            None => _ = self.older.remove(&start),
        }
    }

    /// The mapping with the highest start below `end`.
    #[inline]
    pub(super) fn last_before(&self, end: usize) -> Option<Key> {
        let mut last = None;
        if !self.older.is_empty() {
            last = self.older.range(..end).next_back().map(|(start, key)| (*start, *key));
        }
        for &(start, key) in &self.recent {
            if start < end && last.is_none_or(|(highest, _)| highest < start) {
                last = Some((start, key));
            }
        }
        last.map(|(_, key)| key)
    }

    /// The lowest start in `range`.
    pub(super) fn first_in(&self, range: &Range<usize>) -> Option<usize> {
        let recent = self.recent.iter().map(|(start, _)| start).filter(|it| range.contains(it));
        let older = self.older.range(range.clone()).next().map(|(start, _)| start);
        recent.chain(older).min().copied()
    }

    pub(super) fn retain(&mut self, keep: impl Fn(Key) -> bool) {
        self.settle();
        self.older.retain(|_, key| keep(*key));
    }

    /// Every mapping, lowest first.
    pub(super) fn in_order(&self) -> impl Iterator<Item = Key> {
        let mut all = self.older.clone();
        all.extend(self.recent.iter().copied());
        all.into_values()
    }

    #[cold]
    fn settle(&mut self) {
        self.older.extend(self.recent.drain(..));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_answers_as_one_ordered_map_would() {
        let (mut starts, mut model) = (Starts::default(), BTreeMap::new());
        for step in 0..2000 {
            let start = step * step * 7 % 101;
            if model.remove(&start).is_some() {
                starts.remove(start);
            } else {
                model.insert(start, Key(step));
                starts.insert(start, Key(step));
            }
            let at = step % 103;
            assert!(starts.last_before(at) == model.range(..at).next_back().map(|(_, key)| *key));
            let first = model.range(at..at + 9).next().map(|(start, _)| *start);
            assert_eq!(starts.first_in(&(at..at + 9)), first);
            assert!(starts.in_order().eq(model.values().copied()));
        }
    }
}
