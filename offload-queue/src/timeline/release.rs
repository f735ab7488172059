//! Releasing the values and blocks that waited for work, once that work is known to be over.

use super::{Fences, Timeline};
use crate::pending::{Pending, Retained};
use offload_hal::{Dependant, holding_up, run_user_code};
use std::sync::atomic::Ordering::Release;

impl Fences {
    /// Drops `value` once every fence has passed, in whichever call first sees that. The more
    /// `bytes` it holds, the sooner a call looks.
    pub fn keep_alive(self, value: impl Send + 'static, bytes: u64) {
        release_after(self, Retained::Owned(Box::new(value), bytes));
    }
}

/// Releases `retained` once every fence has passed, which may be now. An owned value runs a destructor,
/// so pass one with no lock held.
#[inline]
pub(super) fn release_after(rest: Fences, retained: Retained) {
    let mut pending = Pending { retained, rest };
    while let Some(fence) = pending.rest.pop_unpassed() {
        match fence.timeline().hold(fence.seq(), pending) {
            Some(passed_meanwhile) => pending = passed_meanwhile,
            None => return,
        }
    }
    match pending.retained {
        Retained::Marker(marker) => drop(marker),
        // A destructor must not unwind through a caller who has yet to track what it submitted.
        Retained::Owned(value, _) => {
            _ = holding_up(Dependant::Shutdown, || run_user_code("drop", || drop(value)));
        }
    }
}

impl Timeline {
    /// Sees that the blocks of finished work are back, even if another thread saw it end first.
    #[inline]
    pub(crate) fn finish_releasing(&self) {
        if self.holds_anything() {
            self.release_passed();
        }
    }

    /// Lets go of everything that waits for work which is known to be over.
    #[inline]
    pub(crate) fn release_passed(&self) {
        let seq = self.passed();
        // Asked under the lock, so that a `hold` which saw the work unfinished has set the flag.
        if !self.with_pending(|_| self.holds_anything()) {
            return;
        }
        let (releasing, mut values) = (self.releasing.lock(), Vec::new());
        let pools = self.with_pending(|pending| pending.pools());
        for pool in &pools {
            pool.reclaim(self.id, seq);
        }
        while let Some(pending) = self.with_pending(|list| list.pop(seq.0)) {
            match pending.retained {
                Retained::Owned(..) => values.push(pending),
                retained => release_after(pending.rest, retained),
            }
        }
        self.with_pending(|pending| {
            pending.pools_reclaimed(seq);
            self.holds_anything.store(pending.holds_anything(), Release);
        });
        // A pool that nothing else holds gives its memory back here, before the work counts as over.
        drop(pools);
        drop(releasing);
        // Their destructors may be a user's code, which runs under no lock.
        for value in values {
            release_after(value.rest, value.retained);
        }
    }
}
