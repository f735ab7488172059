//! The global memory that a launch has touched.

use crate::{Allocation, Device, Global, Residence};
use std::collections::BTreeMap;

const NOTHING: Allocation =
    Allocation { start: 0, bytes: 0, host: 0, residence: Residence::Device };

pub(super) struct Allocations<'a> {
    pub(super) device: &'a mut dyn Device,
    globals: &'a [Global],
    /// By first address.
    known: BTreeMap<u64, Allocation>,
    recent: Allocation,
}

impl<'a> Allocations<'a> {
    pub(super) fn new(globals: &'a [Global], device: &'a mut dyn Device) -> Self {
        Self { device, globals, known: BTreeMap::new(), recent: NOTHING }
    }

    /// The allocation that holds all of an access, or else where the access is.
    #[inline]
    pub(super) fn holding(&mut self, address: u64, bytes: u64) -> Result<Allocation, String> {
        if !self.recent.holds(address, bytes) {
            self.recent = self.around(address)?;
        }
        let Allocation { start, bytes: size, .. } = self.recent;
        match self.recent.holds(address, bytes) {
            true => Ok(self.recent),
            false => Err(format!("outside its allocation of {size} bytes at {start:#x}")),
        }
    }

    fn around(&mut self, address: u64) -> Result<Allocation, String> {
        let holds = |allocation: &Allocation| allocation.holds(address, 1);
        let below = self.known.range(..=address).next_back().map(|(_, allocation)| *allocation);
        if let Some(known) = below.filter(holds) {
            return Ok(known);
        }
        let own = self.globals.iter().map(|global| global.allocation).find(holds);
        let found = own.map_or_else(|| self.device.find(address), Ok)?;
        self.known.insert(found.start, found);
        Ok(found)
    }

    /// Serves the kernel's `free`, and gives the size of what was freed.
    pub(super) fn free(&mut self, address: u64) -> Result<u64, String> {
        let bytes = self.known.remove(&address).map_or(0, |allocation| allocation.bytes);
        self.recent = NOTHING;
        self.device.free(address).map(|()| bytes)
    }
}
