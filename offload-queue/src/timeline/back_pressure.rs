//! Slowing the thread that feeds a queue, so that the frees behind its work stay bounded.
//!
//! A queue that makes no progress may be waiting for that very thread. So each time that it
//! stalls, its limits double, until it gives some memory back.

use super::Timeline;
use crate::pending::{PendingList, PoolId};
use offload_hal::{Result, Seq, is_holding_up, lock};
use std::time::Duration;

/// A queue has stalled after this long without progress. One kernel may well take a while.
const STALL: Duration = Duration::from_secs(1);
/// The same while it is in a callback, which is where a queue usually waits for the host.
const STALL_IN_CALLBACK: Duration = Duration::from_millis(250);

impl Timeline {
    /// If more than `limit` bytes of `pool` wait on this queue, waits for it to get further. It
    /// says whether there were so many.
    pub(crate) fn wait_if_over(&self, pool: PoolId, limit: u64) -> Result<bool> {
        self.wait_if(|pending| pending.is_over(pool, limit))
    }

    /// Waits while the queue holds so much of some pool that the pool would have to grow again.
    #[cold]
    pub(super) fn wait_for_ceilings(&self) {
        // A failure shows again in the next poll or wait, whose caller can act on it.
        while let Ok(true) = self.wait_if(PendingList::is_at_a_ceiling) {}
    }

    fn wait_if(&self, is_too_much: impl FnOnce(&PendingList) -> bool) -> Result<bool> {
        let oldest = self.with_pending(|it| it.list().oldest().filter(|_| is_too_much(it)));
        // A callback or kernel is not slowed, since that would slow its own queue.
        let Some(oldest) = oldest.map(Seq).filter(|_| !is_holding_up()) else { return Ok(false) };
        let (before, callback) = (self.passed(), *lock(&self.running_callback));
        self.outlast(oldest, Some(if callback.is_some() { STALL_IN_CALLBACK } else { STALL }))?;
        self.poll_markers(oldest)?;
        if self.has_passed(oldest) {
            // Another thread may have seen it pass, and not got round to this yet.
            self.release_passed();
        } else if self.passed() == before {
            self.with_pending(PendingList::note_stall);
        }
        Ok(true)
    }
}
