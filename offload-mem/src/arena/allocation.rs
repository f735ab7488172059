//! What an arena hands out, and why it may not.

use core::fmt;

/// A block of an [`Arena`](super::Arena). It cannot be cloned, so it cannot be freed twice.
#[derive(Debug, PartialEq, Eq)]
#[must_use = "the block stays allocated until it is passed to `Arena::free`"]
pub struct Allocation {
    pub(super) arena: u32,
    pub(super) span: u32,
    pub(super) offset: u64,
    pub(super) size: u64,
}

impl Allocation {
    /// Bytes from the start of its chunk.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// A smaller form to keep it in. The arena makes a block of it again.
    #[cfg(feature = "std")]
    pub(crate) fn into_number(self) -> u32 {
        self.span
    }
}

/// A run of free bytes, valid until the arena next changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FreeRange {
    /// A small number that no other range has at the same time.
    pub(crate) span: u32,
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

/// Why an arena did not do as asked. It is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArenaError {
    /// No free range fits. Add a chunk and ask again.
    NeedsChunk {
        /// The smallest chunk that serves the request.
        least: u64,
        /// A size that keeps the number of chunks low.
        suggested: u64,
    },
    /// The size is zero.
    ZeroSize,
    /// The alignment is not a power of two.
    InvalidAlignment(u64),
    /// The arena holds 2³² blocks and gaps, or its chunks would add up to 2⁶⁴ bytes.
    Full,
}

impl fmt::Display for ArenaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeedsChunk { least, .. } => {
                write!(f, "no free range fits; add a chunk of at least {least} bytes")
            }
            Self::ZeroSize => f.write_str("an arena has no blocks or chunks of zero bytes"),
            Self::InvalidAlignment(align) => write!(f, "alignment {align} is not a power of two"),
            Self::Full => f.write_str("the arena cannot count more blocks or bytes"),
        }
    }
}

impl core::error::Error for ArenaError {}
