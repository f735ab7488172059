//! Where a pool gets its memory. The pool calls these with none of its locks held.

use super::block::Address;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{error::Error, fmt, sync::Arc};

/// A piece of memory, or a reserved range of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// Its first address.
    pub address: Address,
    /// Its size in bytes.
    pub size: u64,
    /// A word of the backing's own, such as a buffer handle.
    pub handle: u64,
    /// A second such word, meant for the address of a host mapping.
    pub mapping: u64,
}

impl Chunk {
    /// A chunk with no handle and no mapping.
    pub fn new(address: Address, size: u64) -> Self {
        Self { address, size, handle: 0, mapping: 0 }
    }
}

/// Why a backing call failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum BackingError {
    /// There is no room. The pool gives idle memory back, and asks for less.
    OutOfMemory,
    /// Anything else. The pool passes it on.
    Failed(Box<dyn Error + Send + Sync>),
}

impl fmt::Display for BackingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfMemory => f.write_str("the backing is out of memory"),
            Self::Failed(cause) => cause.fmt(f),
        }
    }
}

impl Error for BackingError {}

/// Memory that comes in separate chunks.
pub trait ChunkBacking: Send + Sync + 'static {
    /// Obtains `size` bytes. `align` is a wish: a chunk may lie at any address.
    fn allocate(&self, size: u64, align: u64) -> Result<Chunk, BackingError>;

    /// Gives a chunk back. The pool never uses it again, even if this fails.
    fn free(&self, chunk: Chunk) -> Result<(), BackingError>;
}

/// Memory that is mapped, an extent at a time, into ranges of addresses. Every size and address is
/// a multiple of [2 MiB](crate::arena::SLAB_BYTES), and a block may cross from one extent to the next.
pub trait VirtualBacking: Send + Sync + 'static {
    /// Reserves a range of addresses with no memory behind it.
    fn reserve(&self, size: u64) -> Result<Chunk, BackingError>;

    /// Puts memory behind an extent, and returns a handle for [`unmap`](Self::unmap).
    fn map(&self, address: Address, size: u64) -> Result<u64, BackingError>;

    /// Gives back the memory of one whole extent. If this fails, its addresses are never used again.
    fn unmap(&self, address: Address, size: u64, handle: u64) -> Result<(), BackingError>;

    /// Gives back a range in which nothing is mapped.
    fn release(&self, range: Chunk) -> Result<(), BackingError>;

    /// Copies one whole extent to the host, for a pool that [sleeps](crate::Pool::sleep) with its
    /// contents saved. By default it fails, and so does that sleep.
    fn save(&self, _address: Address, _copy: &mut [u8]) -> Result<(), BackingError> {
        Err(BackingError::Failed("this backing cannot save contents".into()))
    }

    /// Copies back what [`save`](Self::save) copied, and returns once it has arrived.
    fn restore(&self, _address: Address, _copy: &[u8]) -> Result<(), BackingError> {
        Err(BackingError::Failed("this backing cannot restore contents".into()))
    }
}

impl<B: ChunkBacking> ChunkBacking for Arc<B> {
    fn allocate(&self, size: u64, align: u64) -> Result<Chunk, BackingError> {
        B::allocate(self, size, align)
    }

    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        B::free(self, chunk)
    }
}

impl<B: VirtualBacking> VirtualBacking for Arc<B> {
    fn reserve(&self, size: u64) -> Result<Chunk, BackingError> {
        B::reserve(self, size)
    }

    fn map(&self, address: Address, size: u64) -> Result<u64, BackingError> {
        B::map(self, address, size)
    }

    fn unmap(&self, address: Address, size: u64, handle: u64) -> Result<(), BackingError> {
        B::unmap(self, address, size, handle)
    }

    fn release(&self, range: Chunk) -> Result<(), BackingError> {
        B::release(self, range)
    }

    fn save(&self, address: Address, copy: &mut [u8]) -> Result<(), BackingError> {
        B::save(self, address, copy)
    }

    fn restore(&self, address: Address, copy: &[u8]) -> Result<(), BackingError> {
        B::restore(self, address, copy)
    }
}

pub(crate) enum Backing {
    Chunks(Box<dyn ChunkBacking>),
    Virtual(Box<dyn VirtualBacking>),
}

/// Turns a backing's panic into an error, since other threads may be waiting for the call to end.
pub(crate) fn catch_panic<T>(
    call: impl FnOnce() -> Result<T, BackingError>,
) -> Result<T, BackingError> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(BackingError::Failed("the backing panicked".into())))
}
