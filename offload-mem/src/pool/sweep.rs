//! Giving back the memory that has stayed idle, and keeping what is being reused.

use super::sleep::Wakefulness;
use super::zone::ZoneId;
use super::{BackingFailures, Pool};
use std::collections::BTreeMap;

/// What a [sweep](Pool::sweep) did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sweep {
    /// Bytes that went back to the backing.
    pub released_bytes: u64,
    /// Idle bytes that a later sweep will give back, unless they are used before it.
    pub waiting_bytes: u64,
}

/// The chunks or extents that the last sweep found idle and nothing has used since, by address.
/// It stays empty in a pool that is never swept.
#[derive(Default)]
pub(super) struct IdleAges(BTreeMap<u64, Age>);

struct Age {
    size: u64,
    sweeps: u32,
}

impl IdleAges {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes that these bytes are in use again.
    pub(super) fn forget(&mut self, address: u64, size: u64) {
        while let Some((&start, age)) = self.0.range(..=address + (size - 1)).next_back()
            && start + (age.size - 1) >= address
        {
            self.0.remove(&start);
        }
    }
}

impl Pool {
    /// Gives back each chunk or extent that has been idle, without a break, since `patience` sweeps
    /// ago. Call it at intervals: what a loop reuses within `patience` intervals then stays.
    ///
    /// It empties every thread's cache, and goes on past failures as [`trim`](Self::trim) does.
    pub fn sweep(&self, patience: u32) -> Result<Sweep, BackingFailures> {
        let mut visit = self.gather_idle_memory();
        visit.wait_while(|central| central.wakefulness == Wakefulness::Changing);
        let central = visit.central();
        let (mut sweep, mut expired) = (Sweep::default(), Vec::new());
        for zone in ZoneId::BACKED {
            let earlier = std::mem::take(&mut central.zones[zone].ages).0;
            for piece in central.idle_pieces(zone) {
                let sweeps = earlier.get(&piece.address).map_or(0, |age| age.sweeps + 1);
                if sweeps >= patience {
                    expired.push(central.withdraw(zone, piece));
                } else {
                    central.zones[zone]
                        .ages
                        .0
                        .insert(piece.address, Age { size: piece.size, sweeps });
                    sweep.waiting_bytes += piece.size;
                }
            }
        }
        if !expired.is_empty() {
            sweep.released_bytes = visit.shrink_by(expired);
            visit.release_empty_ranges();
        }
        visit.finish().map(|()| sweep)
    }
}
