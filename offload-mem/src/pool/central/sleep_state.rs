//! Whether a pool is asleep, and what it has saved meanwhile.

use std::collections::BTreeMap;

/// Only a pool that is awake hands out blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SleepState {
    Awake,
    /// One thread is putting the pool to sleep or waking it.
    Changing,
    Asleep,
}

/// The contents of sleeping extents, by address.
pub(crate) type Saved = BTreeMap<u64, Vec<u8>>;
