//! Addresses, and what a lookup tells of one.

use std::fmt;

/// The largest block: 4 TiB. The lookup map has an entry for every 2 MiB of a block.
pub const MAX_ALLOCATION_BYTES: u64 = 1 << 42;

/// An address in the memory that a pool manages. Any 64-bit value may be one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Address(pub u64);

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// Where a pool's memory lives. The pool only reports it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// On the device.
    #[default]
    Device,
    /// Pinned host memory.
    Host,
    /// Memory that both host and device use.
    Shared,
}

/// Who may free a block. A runtime that takes frees by bare pointer allocates its own blocks as
/// [`Runtime`](Self::Runtime), so that a user's stale free cannot release one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Holder {
    /// The pool's ordinary calls allocate and free as this.
    #[default]
    User,
    /// Only a free that names this holder is accepted.
    Runtime,
}

/// An allocated block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The address that allocation returned.
    pub base: Address,
    /// The size that was asked for.
    pub size: u64,
    /// The pool's [kind](crate::PoolOptions::kind).
    pub kind: MemoryKind,
    /// The pool's [owner](crate::PoolOptions::owner).
    pub owner: u64,
    /// Who may free it.
    pub holder: Holder,
}
