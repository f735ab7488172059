//! Whether any queue of a back end may be busy, so that a free by pointer mostly needs no lock.

use crate::Fences;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

const QUIET: u8 = 0;
const BUSY: u8 = 1;
const SURVEYING: u8 = 2;

/// SeqCst, with a queue's count of operations: either a survey sees a new operation, or its
/// submitter sees the survey and spoils it.
#[derive(Debug, Default)]
pub(crate) struct Activity(AtomicU8);

impl Activity {
    /// Follows each operation, once it is counted.
    #[inline]
    pub(crate) fn note(&self) {
        if self.0.load(SeqCst) != BUSY {
            self.0.store(BUSY, SeqCst);
        }
    }

    #[inline]
    pub(crate) fn is_quiet(&self) -> bool {
        self.0.load(SeqCst) == QUIET
    }

    /// Only one thread at a time may survey.
    pub(crate) fn survey(&self, busy_queues: impl FnOnce() -> Fences) -> Fences {
        self.0.store(SURVEYING, SeqCst);
        let tails = busy_queues();
        if tails.0.is_empty() {
            let _ = self.0.compare_exchange(SURVEYING, QUIET, SeqCst, SeqCst);
        }
        tails
    }
}
