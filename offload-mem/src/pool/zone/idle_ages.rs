//! How long each of a zone's chunks or extents has been idle, counted in sweeps.

use std::collections::BTreeMap;

/// The chunks or extents that the last sweep found idle and nothing has used since, by address.
/// It stays empty in a pool that is never swept.
#[derive(Default)]
pub(crate) struct IdleAges(BTreeMap<u64, Age>);

struct Age {
    size: u64,
    sweeps: u32,
}

impl IdleAges {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many sweeps before the last one found the memory at `address` idle too.
    pub(crate) fn sweeps_of(&self, address: u64) -> Option<u32> {
        self.0.get(&address).map(|age| age.sweeps)
    }

    pub(crate) fn insert(&mut self, address: u64, size: u64, sweeps: u32) {
        self.0.insert(address, Age { size, sweeps });
    }

    /// Notes that these bytes are in use again.
    pub(super) fn forget(&mut self, address: u64, size: u64) {
        while let Some((&start, age)) = self.0.range(..=address + (size - 1)).next_back()
            && start + (age.size - 1) >= address
        {
            self.0.remove(&start);
        }
    }
}
