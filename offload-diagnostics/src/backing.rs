//! A pool's backing that reports each chunk or extent to an observer.

use offload_mem::{Address, BackingError, Chunk, ChunkBacking, VirtualBacking};

/// A change to the memory that a pool holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtentChange {
    /// This many bytes have been obtained.
    Mapped(Address, u64),
    /// The extent at this address is about to go back.
    Unmapped(Address),
}

/// Wraps a backing, and calls a function for each chunk or extent.
#[derive(Debug)]
pub struct Observed<B, F> {
    backing: B,
    observer: F,
}

impl<B, F: Fn(ExtentChange)> Observed<B, F> {
    /// `observer` is called with no lock of the pool held.
    pub fn new(backing: B, observer: F) -> Self {
        Self { backing, observer }
    }
}

impl<B: ChunkBacking, F: Fn(ExtentChange) + Send + Sync + 'static> ChunkBacking for Observed<B, F> {
    fn allocate(&self, size: u64, align: u64) -> Result<Chunk, BackingError> {
        let chunk = self.backing.allocate(size, align)?;
        (self.observer)(ExtentChange::Mapped(chunk.address, chunk.size));
        Ok(chunk)
    }

    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        (self.observer)(ExtentChange::Unmapped(chunk.address));
        self.backing.free(chunk)
    }
}

impl<B: VirtualBacking, F: Fn(ExtentChange) + Send + Sync + 'static> VirtualBacking
    for Observed<B, F>
{
    fn reserve(&self, size: u64) -> Result<Chunk, BackingError> {
        self.backing.reserve(size)
    }

    fn map(&self, address: Address, size: u64) -> Result<u64, BackingError> {
        let handle = self.backing.map(address, size)?;
        (self.observer)(ExtentChange::Mapped(address, size));
        Ok(handle)
    }

    fn unmap(&self, address: Address, size: u64, handle: u64) -> Result<(), BackingError> {
        (self.observer)(ExtentChange::Unmapped(address));
        self.backing.unmap(address, size, handle)
    }

    fn release(&self, range: Chunk) -> Result<(), BackingError> {
        self.backing.release(range)
    }

    fn save(&self, address: Address, copy: &mut [u8]) -> Result<(), BackingError> {
        self.backing.save(address, copy)
    }

    fn restore(&self, address: Address, copy: &[u8]) -> Result<(), BackingError> {
        self.backing.restore(address, copy)
    }
}
