//! Slowing the thread that feeds a queue, so that the frees behind its work stay bounded.

use super::{Fences, Timeline};
use crate::pending::PendingList;
use crate::shared_pool::PoolId;
use offload_hal::{Result, Seq, is_holding_up, lock};
use std::time::Duration;

/// A queue has stalled after this long without progress. One kernel may well take a while.
const STALL: Duration = Duration::from_secs(1);
/// The same while it is in a callback, which is where a queue usually waits for the host.
const STALL_IN_CALLBACK: Duration = Duration::from_millis(500);

/// How a pause for a queue ended.
#[derive(PartialEq, Eq)]
pub(crate) enum Pause {
    Progress,
    Stall,
}

impl Timeline {
    /// Waits while the values [kept alive](Fences::keep_alive) for this queue hold more than
    /// `limit` bytes, and the queue makes progress.
    pub fn limit_kept_values(&self, limit: u64) -> Result<()> {
        while self.wait_if_over(PoolId::NONE, limit)? {}
        Ok(())
    }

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

    fn wait_if(&self, is_too_much: impl FnOnce(&PendingList<Fences>) -> bool) -> Result<bool> {
        // A callback or kernel is not slowed, since that would slow its own queue.
        if !self.with_pending(|pending| is_too_much(pending.recount())) || is_holding_up() {
            return Ok(false);
        }
        if self.pause_for_oldest_free()? == Pause::Stall {
            self.with_pending(PendingList::note_stall);
        }
        Ok(true)
    }

    /// Waits for the first work that something is pending on, or until the queue has stalled.
    pub(crate) fn pause_for_oldest_free(&self) -> Result<Pause> {
        let oldest = Seq(self.with_pending(|pending| pending.recount().oldest()).unwrap_or(0));
        let (before, callback) = (self.passed(), *lock(&self.running_callback));
        self.wait_until_passed(
            oldest,
            Some(if callback.is_some() { STALL_IN_CALLBACK } else { STALL }),
        )?;
        self.poll_markers(oldest)?;
        // Another thread may have seen the work pass, and not got round to this yet.
        self.release_passed();
        let made_progress = self.has_passed(oldest) || self.passed() > before;
        Ok(if made_progress { Pause::Progress } else { Pause::Stall })
    }
}
