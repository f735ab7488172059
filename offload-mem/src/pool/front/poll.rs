//! Learning of the streams' progress from the embedder's counters.

use super::state::Pool;
use crate::pool::interface::{BackingError, BackingFailures, SleepError, SyncPoint, catch_panic};

impl Pool {
    /// Reclaims what the counters say has passed, going on past those that fail.
    pub(super) fn poll_counters(&self) -> Result<(), BackingFailures> {
        let Some(counters) = &self.counters else { return Ok(()) };
        let (awaited, mut failures) = (self.central().pending.newest_points(), Vec::new());
        for SyncPoint { counter, .. } in awaited {
            match catch_panic(|| counters.completed(counter)) {
                Ok(Some(completed)) => self.central().reclaim(SyncPoint::new(counter, completed)),
                Ok(None) => {}
                Err(failure) => failures.push(failure),
            }
        }
        BackingFailures::check(failures)
    }

    /// Waits for `point` and reclaims, or returns false if the pool has no way to wait.
    pub(super) fn wait_for(&self, point: SyncPoint) -> Result<bool, BackingError> {
        let Some(counters) = &self.counters else { return Ok(false) };
        let has_passed = catch_panic(|| counters.wait(point))?;
        if has_passed {
            self.central().reclaim(point);
        }
        Ok(has_passed)
    }

    /// The first wait of the oldest deferred free that has one within `limits`.
    pub(super) fn oldest_wait(&self, limits: &[SyncPoint]) -> Option<SyncPoint> {
        let mut central = self.central();
        let firsts = limits.iter().filter_map(|limit| {
            let (value, number) = central.pending.oldest(limit.counter)?;
            (value <= limit.value).then_some((number, SyncPoint::new(limit.counter, value)))
        });
        firsts.min_by_key(|(number, _)| *number).map(|(_, point)| point)
    }

    pub(super) fn wait_for_pending_frees(&self) -> Result<(), SleepError> {
        self.poll_counters().map_err(SleepError::Backing)?;
        let awaited = self.central().pending.newest_points();
        for point in awaited {
            self.wait_for(point).map_err(|failure| SleepError::Backing(failure.into()))?;
        }
        Ok(())
    }
}
