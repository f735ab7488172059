//! Giving idle memory back: on request, after it has stayed idle, or past the release threshold.

use super::state::Pool;
use crate::pool::central::{Central, SleepState};
use crate::pool::interface::BackingFailures;
use crate::pool::session::BackingSession;
use crate::pool::sync::MutexGuard;
use crate::pool::zone::ZoneId;

/// What a [sweep](Pool::sweep) did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sweep {
    /// Bytes that went back to the backing.
    pub released_bytes: u64,
    /// Idle bytes that a later sweep will give back, unless they are used before it.
    pub waiting_bytes: u64,
}

/// Giving idle memory back.
impl Pool {
    /// Empties every thread's cache, gives all idle chunks and extents back, and says how many
    /// bytes that was. It goes on past failures, and reports those of earlier frees too.
    pub fn trim(&self) -> Result<u64, BackingFailures> {
        let mut session = self.gather_idle_memory();
        let bytes = session.shrink(u64::MAX);
        session.release_empty_ranges();
        session.finish().map(|()| bytes)
    }

    /// Gives back each chunk or extent that has been idle, without a break, since `min_age` sweeps
    /// ago. Call it at intervals: what a loop reuses within `min_age` intervals then stays.
    ///
    /// It empties every thread's cache, and goes on past failures as [`trim`](Self::trim) does.
    pub fn sweep(&self, min_age: u32) -> Result<Sweep, BackingFailures> {
        let mut session = self.gather_idle_memory();
        session.wait_while(|central| central.sleep_state == SleepState::Changing);
        let central = session.central();
        let (mut sweep, mut expired) = (Sweep::default(), Vec::new());
        for zone in ZoneId::BACKED {
            let earlier = std::mem::take(&mut central.zones[zone].ages);
            for piece in central.idle_pieces(zone) {
                let sweeps = earlier.sweeps_of(piece.address).map_or(0, |sweeps| sweeps + 1);
                if sweeps >= min_age {
                    expired.push(central.withdraw(zone, piece));
                } else {
                    central.zones[zone].ages.insert(piece.address, piece.size, sweeps);
                    sweep.waiting_bytes += piece.size;
                }
            }
        }
        if !expired.is_empty() {
            sweep.released_bytes = session.shrink_by(expired);
            session.release_empty_ranges();
        }
        session.finish().map(|()| sweep)
    }

    /// Polls the counters and empties the caches. The session starts with the poll's failures.
    fn gather_idle_memory(&self) -> BackingSession<'_> {
        let polled = self.poll_counters();
        self.drain_caches();
        let mut session = self.session();
        if let Err(failures) = polled {
            session.failures = failures.into_vec();
        }
        session
    }

    /// Gives back idle memory past the release threshold.
    #[inline]
    pub(super) fn release_any_excess(&self, central: MutexGuard<'_, Central>) {
        if central.has_excess() {
            drop(central);
            self.release_excess();
        }
    }

    #[cold]
    pub(super) fn release_excess(&self) {
        self.drain_caches();
        let mut session = self.session();
        let excess = session.central().idle_past_threshold();
        session.shrink(excess);
        let first_failure = session.failures.drain(..).next();
        let unreported = &mut session.central().unreported;
        *unreported = unreported.take().or(first_failure);
    }
}
