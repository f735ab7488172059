//! A back end's virtual memory as a pool's backing.

use offload_hal::{DevicePtr, Error, ErrorKind, Memory, MemoryKind, Result, VirtualMemory};
use offload_mem::{Address, BackingError, Chunk, VirtualBacking};

/// Virtual memory whose extents can be copied to and from the host.
pub(crate) trait Mappable: Send + Sync + 'static {
    fn virtual_memory(&self) -> &dyn VirtualMemory;

    /// # Safety
    /// As many bytes as `copy` has are mapped at `address`, and nothing writes them meanwhile.
    unsafe fn read(&self, address: Address, copy: &mut [u8]) -> Result<()>;

    /// # Safety
    /// As many bytes as `copy` has are mapped at `address`, and nothing else uses them meanwhile.
    unsafe fn write(&self, address: Address, copy: &[u8]) -> Result<()>;
}

/// It is private, since these safe calls are sound only when a pool makes them.
pub(crate) struct Mapping<M>(pub(crate) M);

pub(crate) fn backing_error(error: Error) -> BackingError {
    match error.kind() {
        ErrorKind::OutOfMemory => BackingError::OutOfMemory,
        _ => BackingError::Failed(Box::new(error)),
    }
}

pub(crate) fn to_chunk(memory: Memory) -> Chunk {
    Chunk::new(Address(memory.address.0), memory.size)
}

pub(crate) fn to_memory(Chunk { address: Address(address), size, .. }: Chunk) -> Memory {
    Memory::new(DevicePtr(address), size, MemoryKind::Device)
}

impl<M: Mappable> VirtualBacking for Mapping<M> {
    fn reserve(&self, size: u64) -> Result<Chunk, BackingError> {
        self.0
            .virtual_memory()
            .reserve(MemoryKind::Device, size)
            .map(to_chunk)
            .map_err(backing_error)
    }

    fn map(&self, Address(address): Address, size: u64) -> Result<u64, BackingError> {
        // SAFETY: the pool maps only unmapped addresses of its own ranges.
        unsafe { self.0.virtual_memory().map(DevicePtr(address), size) }.map_err(backing_error)
    }

    fn unmap(&self, Address(address): Address, size: u64, handle: u64) -> Result<(), BackingError> {
        // SAFETY: the pool unmaps whole extents, which are idle or which its user has put to sleep.
        unsafe { self.0.virtual_memory().unmap(DevicePtr(address), size, handle) }
            .map_err(backing_error)
    }

    fn release(&self, range: Chunk) -> Result<(), BackingError> {
        // SAFETY: the pool releases only ranges in which nothing is mapped.
        unsafe { self.0.virtual_memory().release(to_memory(range)) }.map_err(backing_error)
    }

    fn save(&self, address: Address, copy: &mut [u8]) -> Result<(), BackingError> {
        // SAFETY: the pool saves mapped extents, which nothing may touch while it goes to sleep.
        unsafe { self.0.read(address, copy) }.map_err(backing_error)
    }

    fn restore(&self, address: Address, copy: &[u8]) -> Result<(), BackingError> {
        // SAFETY: the pool has mapped the extent, which nothing may touch until it is awake.
        unsafe { self.0.write(address, copy) }.map_err(backing_error)
    }
}
