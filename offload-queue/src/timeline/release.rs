//! Releasing the values and blocks that waited for work, once that work is known to be over.

use super::{Fences, Timeline};
use crate::pending::{Cargo, Pending};
use offload_hal::{Dependant, holding_up, lock, run_user_code};
use std::sync::atomic::Ordering::Release;

impl Fences {
    /// Drops `value` once every fence has passed, in whichever call first sees that. The more
    /// `bytes` it holds, the sooner a call looks.
    pub fn keep_alive(self, value: impl Send + 'static, bytes: u64) {
        defer(self, Cargo::Owned(Box::new(value), bytes));
    }
}

/// Releases `cargo` once every fence has passed, which may be now. An owned value runs a destructor,
/// so pass one with no lock held.
#[inline]
pub(super) fn defer(rest: Fences, cargo: Cargo) {
    let mut pending = Pending { cargo, rest };
    while let Some(fence) = pending.rest.pop_unpassed() {
        match fence.timeline().hold(fence.seq(), pending) {
            Some(passed_meanwhile) => pending = passed_meanwhile,
            None => return,
        }
    }
    match pending.cargo {
        Cargo::Marker(marker) => drop(marker),
        // A destructor must not unwind through a caller who has yet to track what it submitted.
        Cargo::Owned(value, _) => {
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
        // Under the lock, where `hold` looks at the counter.
        if !self.with_pending(|_| self.holds_anything()) {
            return;
        }
        let (releasing, mut values) = (lock(&self.releasing), Vec::new());
        let pools = self.with_pending(|pending| pending.pools());
        pools.iter().for_each(|pool| pool.reclaim(self.id, seq));
        while let Some(pending) = self.with_pending(|list| list.pop(seq.0)) {
            match pending.cargo {
                Cargo::Owned(..) => values.push(pending),
                cargo => defer(pending.rest, cargo),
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
        values.into_iter().for_each(|value| defer(value.rest, value.cargo));
    }
}
