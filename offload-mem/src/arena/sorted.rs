//! The large free ranges, in the order in which blocks should try them.

use super::allocation::FreeRange;
use alloc::collections::BTreeSet;

/// Lower tiers are tried first, and the smallest range that fits within a tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) tier: u16,
    pub(super) size: u64,
    pub(super) chunk: u32,
    pub(super) offset: u64,
    pub(super) span: u32,
}

impl Key {
    fn first_of(tier: u16, size: u64) -> Self {
        Self { tier, size, ..Self::default() }
    }

    fn range(&self) -> FreeRange {
        FreeRange { span: self.span, offset: self.offset, size: self.size }
    }
}

#[derive(Debug, Default)]
pub(super) struct Sorted(BTreeSet<Key>);

impl Sorted {
    #[inline(never)]
    pub(super) fn insert(&mut self, key: Key) {
        self.0.insert(key);
    }

    #[inline(never)]
    pub(super) fn remove(&mut self, key: Key) {
        self.0.remove(&key);
    }

    /// The ranges of `size` bytes or more, in order. It skips the smaller ones of each tier at once.
    pub(super) fn from(&self, size: u64) -> impl Iterator<Item = FreeRange> {
        let mut keys = self.0.range(Key::first_of(0, size)..);
        core::iter::from_fn(move || {
            loop {
                let key = keys.next()?;
                if key.size >= size {
                    return Some(key.range());
                }
                keys = self.0.range(Key::first_of(key.tier, size)..);
            }
        })
    }

    /// The largest `count` ranges of each tier, with that tier.
    pub(super) fn largest_of_tiers(&self, count: usize) -> impl Iterator<Item = (u16, FreeRange)> {
        let last_below = |tier| self.0.range(..Key::first_of(tier, 0)).next_back();
        let lasts = core::iter::successors(self.0.last(), move |key| last_below(key.tier));
        lasts.flat_map(move |last| {
            let tier = self.0.range(Key::first_of(last.tier, 0)..=*last);
            tier.rev().take(count).map(|key| (key.tier, key.range()))
        })
    }
}
