//! A pool's backing that tells of what it hands out.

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
    tell: F,
}

impl<B, F: Fn(ExtentChange)> Observed<B, F> {
    /// `tell` is called with no lock of the pool held.
    pub fn new(backing: B, tell: F) -> Self {
        Self { backing, tell }
    }
}

impl<B: ChunkBacking, F: Fn(ExtentChange) + Send + Sync + 'static> ChunkBacking for Observed<B, F> {
    fn allocate(&self, size: u64, align: u64) -> Result<Chunk, BackingError> {
        let chunk = self.backing.allocate(size, align);
        chunk.inspect(|chunk| (self.tell)(ExtentChange::Mapped(chunk.address, chunk.size)))
    }

    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        (self.tell)(ExtentChange::Unmapped(chunk.address));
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
        self.backing
            .map(address, size)
            .inspect(|_| (self.tell)(ExtentChange::Mapped(address, size)))
    }

    fn unmap(&self, address: Address, size: u64, handle: u64) -> Result<(), BackingError> {
        (self.tell)(ExtentChange::Unmapped(address));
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
