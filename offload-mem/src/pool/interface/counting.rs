//! A backing of addresses alone.

use super::backing::{BackingError, Chunk, ChunkBacking, VirtualBacking};
use super::block::Address;
use crate::arena::SLAB_BYTES;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A backing with no memory behind it, which counts what a pool asks for. Use it to size a device
/// for a workload, or in tests. Like a strict driver, it refuses a partial unmap.
#[derive(Debug, Default)]
pub struct CountingBacking {
    capacity: Option<u64>,
    state: Mutex<State>,
}

/// What a [`CountingBacking`] has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BackingCounts {
    /// Bytes obtained and not given back.
    pub held_bytes: u64,
    /// The most that `held_bytes` has been.
    pub peak_held_bytes: u64,
    /// Chunks and extents obtained or given back.
    pub calls: u64,
    /// Address ranges reserved and not released.
    pub ranges: usize,
}

#[derive(Debug, Default)]
struct State {
    counts: BackingCounts,
    addresses_used: u64,
    pieces: BTreeMap<u64, u64>,
    ranges: BTreeMap<u64, u64>,
}

fn refusal(what: &str, address: Address, size: u64) -> BackingError {
    BackingError::Failed(format!("{size} bytes at {address:?} {what}").into())
}

impl State {
    fn fresh_addresses(&mut self, size: u64) -> Result<Address, BackingError> {
        const FIRST: u64 = 1 << 40;
        let start = FIRST + self.addresses_used;
        let end = size.checked_next_multiple_of(SLAB_BYTES).and_then(|n| start.checked_add(n));
        self.addresses_used = end.ok_or(BackingError::OutOfMemory)? - FIRST;
        Ok(Address(start))
    }

    fn overlaps_piece(&self, address: Address, size: u64) -> bool {
        let last = self.pieces.range(..address.0.saturating_add(size)).next_back();
        last.is_some_and(|(start, length)| start + length > address.0)
    }

    fn obtain(&mut self, at: Address, size: u64, cap: Option<u64>) -> Result<(), BackingError> {
        let held = self.counts.held_bytes + size;
        if cap.is_some_and(|capacity| held > capacity) {
            return Err(BackingError::OutOfMemory);
        }
        self.pieces.insert(at.0, size);
        self.counts.held_bytes = held;
        self.counts.peak_held_bytes = self.counts.peak_held_bytes.max(held);
        self.counts.calls += 1;
        Ok(())
    }

    fn give_back(&mut self, address: Address, size: u64) -> Result<(), BackingError> {
        if self.pieces.get(&address.0) != Some(&size) {
            return Err(refusal("are not one whole chunk or extent", address, size));
        }
        self.pieces.remove(&address.0);
        self.counts.held_bytes -= size;
        self.counts.calls += 1;
        Ok(())
    }
}

impl CountingBacking {
    /// A backing that never runs out.
    pub fn new() -> Self {
        Self::default()
    }

    /// A backing that runs out past `bytes`.
    pub fn with_capacity(bytes: u64) -> Self {
        Self { capacity: Some(bytes), ..Self::default() }
    }

    /// The counts so far.
    pub fn counts(&self) -> BackingCounts {
        let state = self.state();
        BackingCounts { ranges: state.ranges.len(), ..state.counts }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ChunkBacking for CountingBacking {
    fn allocate(&self, size: u64, _align: u64) -> Result<Chunk, BackingError> {
        let mut state = self.state();
        let address = state.fresh_addresses(size)?;
        state.obtain(address, size, self.capacity)?;
        Ok(Chunk::new(address, size))
    }

    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        self.state().give_back(chunk.address, chunk.size)
    }
}

impl VirtualBacking for CountingBacking {
    fn reserve(&self, size: u64) -> Result<Chunk, BackingError> {
        let mut state = self.state();
        let address = state.fresh_addresses(size)?;
        state.ranges.insert(address.0, size);
        Ok(Chunk::new(address, size))
    }

    fn map(&self, address: Address, size: u64) -> Result<u64, BackingError> {
        let mut state = self.state();
        let range = state.ranges.range(..=address.0).next_back();
        let room = range.and_then(|(start, length)| (start + length).checked_sub(address.0));
        let whole_slabs = size != 0 && (address.0 | size).is_multiple_of(SLAB_BYTES);
        if !whole_slabs || room < Some(size) || state.overlaps_piece(address, size) {
            return Err(refusal("are not unmapped slabs of a reserved range", address, size));
        }
        state.obtain(address, size, self.capacity).map(|()| 0)
    }

    fn unmap(&self, address: Address, size: u64, _handle: u64) -> Result<(), BackingError> {
        self.state().give_back(address, size)
    }

    fn release(&self, Chunk { address, size, .. }: Chunk) -> Result<(), BackingError> {
        let mut state = self.state();
        if state.ranges.get(&address.0) != Some(&size) || state.overlaps_piece(address, size) {
            return Err(refusal("are not one whole unmapped range", address, size));
        }
        state.ranges.remove(&address.0);
        Ok(())
    }
}
