//! A device's mappings from host ranges to device addresses.

mod extended;
mod mapping;
mod pending;
mod starts;

pub(crate) use mapping::{Attached, Key, Mapping, Owner};
pub(crate) use pending::PendingTransfers;

use crate::report::say;
use extended::ExtendedRanges;
use slab::Slab;
use starts::Starts;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

const HINTS: usize = 1 << 10;

pub(crate) struct Table {
    by_start: Starts,
    mappings: Slab<Mapping>,
    extended: ExtendedRanges,
    /// What each address led to last time. A hint is checked before it is used.
    hints: Box<[u32; HINTS]>,
    /// The number of the construct that has the lock.
    pub(crate) construct: u64,
    /// Host ranges that are no longer mapped, but that another thread may still be copying to.
    pub(crate) draining: Vec<(Range<usize>, Arc<PendingTransfers>)>,
    /// Host copies of Fortran descriptors that `use_device_addr` regions are using, by address.
    pub(crate) lent_descriptors: BTreeMap<usize, Box<[u64]>>,
}

impl Default for Table {
    fn default() -> Self {
        let (by_start, mappings, extended, draining, lent_descriptors) = Default::default();
        Self {
            by_start,
            mappings,
            extended,
            hints: Box::new([0; HINTS]),
            construct: 0,
            draining,
            lent_descriptors,
        }
    }
}

#[inline]
fn hint_index(address: usize) -> usize {
    ((address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - HINTS.ilog2())) as usize
}

impl Table {
    /// The mapping that contains `range`, or else one that overlaps it. The range is not empty.
    #[inline(always)]
    pub(crate) fn overlapping(&mut self, range: &Range<usize>) -> Option<Key> {
        let hint = self.hints[hint_index(range.start)];
        if self.mappings.get(hint as usize).is_some_and(|mapping| mapping.contains(range)) {
            return Some(Key(hint as usize));
        }
        self.search(range)
    }

    fn search(&mut self, range: &Range<usize>) -> Option<Key> {
        let key = self.by_start.last_before(range.end)?;
        self.hints[hint_index(range.start)] = key.0 as u32;
        (self.mappings[key.0].host.end > range.start).then_some(key)
    }

    #[inline]
    pub(crate) fn containing(&mut self, range: &Range<usize>) -> Option<Key> {
        self.overlapping(range).filter(|key| self[*key].contains(range))
    }

    #[inline]
    pub(crate) fn at(&mut self, address: usize) -> Option<Key> {
        self.overlapping(&(address..address.checked_add(1)?))
    }

    /// What a list item matches. An empty one is a pointer, and also matches an extended range.
    #[inline(always)]
    pub(crate) fn matching(&mut self, range: &Range<usize>) -> Option<Key> {
        if !range.is_empty() {
            return self.overlapping(range);
        }
        self.matching_pointer(range.start)
    }

    fn matching_pointer(&mut self, address: usize) -> Option<Key> {
        self.at(address).or_else(|| self.extended.find(address))
    }

    /// The part of `range` before the first mapping in it. Its first byte is not mapped.
    pub(crate) fn unmapped_front(&self, range: &Range<usize>) -> Range<usize> {
        range.start..self.by_start.first_in(range).unwrap_or(range.end)
    }

    /// Whether `range` is mapped, and not as part of some neighbour of the array at `base_address`.
    pub(crate) fn has_part_of(&mut self, base_address: usize, range: &Range<usize>) -> bool {
        let own = self.matching(&(base_address..base_address));
        self.containing(range).is_some_and(|key| {
            own.is_none_or(|own| own == key) || self[key].base_address == base_address
        })
    }

    /// The mapping, unless it has gone since the construct `made_by` made it.
    #[inline]
    pub(crate) fn surviving(&mut self, key: Key, made_by: u64) -> Option<&mut Mapping> {
        self.mappings.get_mut(key.0).filter(|mapping| mapping.made_by == made_by)
    }

    /// The mapping overlaps no other.
    #[inline]
    pub(crate) fn insert(&mut self, mapping: Mapping) -> Key {
        let start = mapping.host.start;
        if mapping.base_address != start {
            self.extended.insert(
                &mapping.host,
                mapping.base_address,
                Key(self.mappings.vacant_key()),
            );
        }
        let key = Key(self.mappings.insert(mapping));
        self.by_start.insert(start, key);
        self.hints[hint_index(start)] = key.0 as u32;
        key
    }

    /// Fails with the mapping that is in the way.
    pub(crate) fn insert_permanent(
        &mut self,
        start: usize,
        size: usize,
        device: u64,
        owner: Owner,
    ) -> Result<(), Key> {
        let host = start..start.saturating_add(size);
        if let Some(key) = self.overlapping(&host) {
            return Err(key);
        }
        self.construct += 1;
        self.insert(Mapping::new(host, device, owner, self.construct));
        Ok(())
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: Key) {
        let mapping = &self.mappings[key.0];
        self.by_start.remove(mapping.host.start);
        if mapping.base_address != mapping.host.start {
            self.extended.remove(&mapping.host, mapping.base_address, key);
        }
        self.mappings.remove(key.0);
    }

    pub(crate) fn remove_unit(&mut self, id: u64) {
        self.mappings.retain(|_, mapping| mapping.owner != Owner::Unit(id));
        self.by_start.retain(|key| self.mappings.contains(key.0));
    }

    /// Prints a line for each mapping.
    #[cold]
    pub(crate) fn show(&self, device: usize) {
        for key in self.by_start.in_order() {
            say(format_args!("device {device} has {}", self[key]));
        }
    }
}

impl std::ops::Index<Key> for Table {
    type Output = Mapping;

    #[inline]
    fn index(&self, key: Key) -> &Mapping {
        &self.mappings[key.0]
    }
}

impl std::ops::IndexMut<Key> for Table {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Mapping {
        &mut self.mappings[key.0]
    }
}
