//! How much the pool holds from its backing, and what it is asking of it right now.

use std::collections::BTreeSet;

#[derive(Default)]
pub(crate) struct BackingUsage {
    pub(crate) reserved: u64,
    pub(super) peak_reserved: u64,
    pub(crate) calls: u64,
    /// Bytes given back to make room for others, since the workload last reached a new peak
    /// or memory was given back on request.
    pub(crate) exchanged: u64,
    /// The sizes of the chunks among them that have not been obtained again.
    pub(crate) exchanged_sizes: BTreeSet<u64>,
    /// Bytes being obtained right now, which count against the budget.
    pub(crate) promised: u64,
    /// Threads that are in the backing.
    pub(crate) callers: usize,
}

impl BackingUsage {
    pub(crate) fn obtained(&mut self, bytes: u64) {
        self.reserved += bytes;
        self.peak_reserved = self.peak_reserved.max(self.reserved);
        self.calls += 1;
    }

    pub(crate) fn forget_exchanges(&mut self) {
        self.exchanged = 0;
        self.exchanged_sizes.clear();
    }

    pub(crate) fn gave_back(&mut self, bytes: u64) {
        self.reserved -= bytes;
        self.calls += 1;
    }
}
