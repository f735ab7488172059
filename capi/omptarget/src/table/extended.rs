//! Extended address ranges: the addresses between a mapping and its base, which lies outside it.
//!
//! A pointer into such a range matches the mapping, as `p` matches `p[8:4]` and `p[-4:4]`. These
//! ranges overlap each other, and other mappings may lie in them.

use super::mapping::Key;
use std::collections::BTreeSet;
use std::ops::Range;

/// A base further away than this is not in the same object.
const MAX_DISTANCE: usize = 1 << 40;

#[derive(Default)]
pub(super) struct ExtendedRanges {
    below_their_mappings: Intervals,
    /// With every address inverted, which puts these ranges below their mappings too.
    above_their_mappings: Intervals,
}

/// Sorted first by the logarithm of its length, so that a search knows how far back to look.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Interval {
    magnitude: u32,
    base: usize,
    /// The address beside the mapping. It is included.
    last: usize,
    key: Key,
}

#[derive(Default)]
struct Intervals(BTreeSet<Interval>);

impl ExtendedRanges {
    pub(super) fn insert(&mut self, host: &Range<usize>, base_address: usize, key: Key) {
        if let Some((intervals, interval)) = self.interval_of(host, base_address, key) {
            intervals.0.insert(interval);
        }
    }

    pub(super) fn remove(&mut self, host: &Range<usize>, base_address: usize, key: Key) {
        if let Some((intervals, interval)) = self.interval_of(host, base_address, key) {
            intervals.0.remove(&interval);
        }
    }

    /// Of several mappings with one base, the nearest. For members of a struct that is the lowest,
    /// as the specification asks.
    #[inline]
    pub(super) fn find(&self, address: usize) -> Option<Key> {
        self.below_their_mappings.find(address).or_else(|| self.above_their_mappings.find(!address))
    }

    fn interval_of(
        &mut self,
        host: &Range<usize>,
        base_address: usize,
        key: Key,
    ) -> Option<(&mut Intervals, Interval)> {
        let (intervals, base, last) = if base_address < host.start {
            (&mut self.below_their_mappings, base_address, host.start - 1)
        } else if base_address >= host.end {
            (&mut self.above_their_mappings, !base_address, !host.end)
        } else {
            return None;
        };
        let interval = Interval { magnitude: (last - base + 1).ilog2(), base, last, key };
        (base_address != 0 && last - base < MAX_DISTANCE).then_some((intervals, interval))
    }
}

impl Intervals {
    fn find(&self, address: usize) -> Option<Key> {
        let at = |magnitude, base, last| Interval { magnitude, base, last, key: Key(0) };
        let mut next_magnitude = 0;
        while let Some(&Interval { magnitude, .. }) =
            self.0.range(at(next_magnitude, 0, 0)..).next()
        {
            let lowest = at(magnitude, address.saturating_sub(2 << magnitude), 0);
            let mut end = at(magnitude, address, usize::MAX);
            // Each turn looks at the longest interval of one base, from the address downwards.
            while let Some(&Interval { base, last, .. }) = self.0.range(lowest..end).next_back() {
                if last >= address {
                    return self.0.range(at(magnitude, base, address)..).next().map(|it| it.key);
                }
                end = at(magnitude, base, 0);
            }
            next_magnitude = magnitude + 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_matches_just_when_it_lies_between_some_mapping_and_its_base() {
        let mut state = 1u64;
        let mut below = |bound: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            ((state >> 33) % bound) as usize
        };
        let (mut ranges, mut mappings) = (ExtendedRanges::default(), [const { None }; 12]);
        let extends_to = |(host, base_address): &(Range<usize>, usize), address: usize| {
            (*base_address..host.start).contains(&address)
                || (host.end..=*base_address).contains(&address)
        };
        for _ in 0..2000 {
            let slot = below(12);
            if let Some((host, base_address)) = mappings[slot].take() {
                ranges.remove(&host, base_address, Key(slot));
            } else {
                let host = 300 + 20 * slot..305 + 20 * slot;
                let scale = 2 << below(8);
                let base_address = host.start + below(2 * scale) - scale as usize;
                ranges.insert(&host, base_address, Key(slot));
                mappings[slot] = Some((host, base_address));
            }
            for address in (0..800).step_by(1 + below(9)) {
                match ranges.find(address) {
                    Some(Key(slot)) => {
                        assert!(extends_to(mappings[slot].as_ref().unwrap(), address))
                    }
                    None => assert!(!mappings.iter().flatten().any(|it| extends_to(it, address))),
                }
            }
        }
    }
}
