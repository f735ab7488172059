//! Why a pool did not do as asked.

use super::backing::BackingError;
use super::block::{Address, MAX_ALLOCATION_BYTES};
use super::stats::Stats;
use std::{error::Error, fmt};

/// Why an allocation failed. The pool is still usable.
#[derive(Debug)]
#[non_exhaustive]
pub enum AllocError {
    /// No room, even after idle memory was given back.
    OutOfMemory(Box<OutOfMemory>),
    /// The size is past [`MAX_ALLOCATION_BYTES`].
    TooLarge(u64),
    /// The alignment is not a power of two, or is past [`MAX_ALLOCATION_BYTES`].
    InvalidAlignment(u64),
    /// The backing failed for a reason other than being full.
    Backing(BackingFailures),
    /// The pool is [asleep](crate::Pool::sleep).
    Asleep,
}

impl fmt::Display for AllocError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfMemory(report) => report.fmt(f),
            Self::TooLarge(size) => {
                write!(f, "{size} bytes is past the limit of {MAX_ALLOCATION_BYTES} for one block")
            }
            Self::InvalidAlignment(align) => {
                write!(f, "alignment {align} is not a power of two up to {MAX_ALLOCATION_BYTES}")
            }
            Self::Backing(failures) => failures.fmt(f),
            Self::Asleep => f.write_str("the pool is asleep; wake it before allocating"),
        }
    }
}

impl Error for AllocError {}

/// Where a pool's memory was when a request did not fit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutOfMemory {
    /// The size that was asked for.
    pub requested: u64,
    /// The pool's budget.
    pub budget: Option<u64>,
    /// The pool's statistics just afterwards.
    pub stats: Stats,
}

impl OutOfMemory {
    /// Whether the budget has no room for the request, whatever the backing has.
    pub fn is_over_budget(&self) -> bool {
        let total = self.stats.reserved_bytes.saturating_add(self.requested);
        self.budget.is_some_and(|budget| total > budget)
    }
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Stats { live_bytes, cached_bytes, pending_bytes, largest_free_block, .. } = self.stats;
        write!(
            f,
            "out of memory: {} bytes requested, with {live_bytes} live, {cached_bytes} cached and \
             {pending_bytes} pending; the largest free block is {largest_free_block}",
            self.requested
        )?;
        match self.budget {
            Some(budget) => write!(f, " and the budget is {budget}"),
            None => Ok(()),
        }
    }
}

impl Error for OutOfMemory {}

/// Every backing call that failed during one operation, in order. There is at least one.
#[derive(Debug)]
pub struct BackingFailures(pub(crate) Vec<BackingError>);

impl From<BackingError> for BackingFailures {
    fn from(failure: BackingError) -> Self {
        Self(vec![failure])
    }
}

impl BackingFailures {
    pub(crate) fn check(failures: Vec<BackingError>) -> Result<(), Self> {
        if failures.is_empty() { Ok(()) } else { Err(Self(failures)) }
    }

    /// The failures.
    pub fn into_vec(self) -> Vec<BackingError> {
        self.0
    }
}

impl fmt::Display for BackingFailures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<_> = self.0.iter().map(BackingError::to_string).collect();
        f.write_str(&messages.join("; also "))
    }
}

impl Error for BackingFailures {}

/// Why a pool did not go to sleep or wake as asked.
#[derive(Debug)]
#[non_exhaustive]
pub enum SleepError {
    /// The pool is made of chunks, whose addresses cannot outlive their memory.
    NotVirtual,
    /// A block is retired, or work from before a deferred free may still touch the pool's memory and
    /// the pool has no way to wait for it.
    PendingFrees,
    /// The host has no room for the contents, or the backing has none to wake the pool.
    OutOfMemory {
        /// The bytes that are needed in all.
        needed: u64,
    },
    /// The backing failed, and the pool is as it was.
    Backing(BackingFailures),
    /// The pool is asleep, but the backing failed to take some of its memory back.
    Unmapping(BackingFailures),
}

impl fmt::Display for SleepError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotVirtual => f.write_str("only a pool on virtual memory can sleep"),
            Self::PendingFrees => f.write_str(
                "deferred frees are pending; wait for their work and reclaim them first",
            ),
            Self::OutOfMemory { needed } => {
                write!(f, "out of memory: {needed} bytes are needed; make room and try again")
            }
            Self::Backing(failures) => failures.fmt(f),
            Self::Unmapping(failures) => write!(f, "the pool is asleep, but: {failures}"),
        }
    }
}

impl Error for SleepError {}

/// Why an address names no block. The pool is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FreeError {
    /// The address is not from this pool, or has been freed already.
    NotAllocated(Address),
    /// The address lies inside a block, past its start.
    Interior {
        /// The address that was given.
        address: Address,
        /// The start of the block.
        base: Address,
    },
    /// The block has another [holder](crate::Holder) than the one who frees it.
    OtherHolder(Address),
}

impl fmt::Display for FreeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAllocated(address) => {
                write!(f, "{address:?} is not allocated: it is foreign, or was freed already")
            }
            Self::Interior { address, base } => {
                write!(f, "{address:?} lies inside the block at {base:?}; pass the block's start")
            }
            Self::OtherHolder(address) => write!(
                f,
                "{address:?} is not the caller's to free: it was freed already, or is the runtime's"
            ),
        }
    }
}

impl Error for FreeError {}
