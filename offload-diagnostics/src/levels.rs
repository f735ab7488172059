//! How much of a pool's memory is in each state.

/// A pool's bytes at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Levels {
    /// Allocated.
    pub live: u64,
    /// Freed, and waiting for work to end.
    pub pending: u64,
    /// Held from the driver.
    pub reserved: u64,
}

impl Levels {
    pub(crate) fn max(self, other: Self) -> Self {
        Self {
            live: self.live.max(other.live),
            pending: self.pending.max(other.pending),
            reserved: self.reserved.max(other.reserved),
        }
    }
}
