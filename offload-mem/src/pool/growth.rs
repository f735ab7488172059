//! What an allocation does when nothing fits: poll, grow, make room, and wait.

use super::backing::Backing;
use super::central::Central;
use super::placing::Reach;
use super::plan::Pressure;
use super::size_class::Shape;
use super::sleep::Wakefulness;
use super::visit::{Answer, Visit};
use super::zone::ZoneId;
use super::{AllocError, BackingFailures, Pool, Stats};

/// How often a refused request waits for another thread's backing call, which may make room.
const PATIENCE: usize = 32;
/// How often it waits for all pending frees. Other threads may take their memory first, and defer
/// new frees. The limit ends a request that fragmentation keeps from ever fitting.
const ROUNDS: usize = 256;

impl Pool {
    /// Obtains memory until `take` succeeds. While there is no room, it waits for deferred frees,
    /// oldest first.
    pub(super) fn grow_or_report<T>(
        &self,
        shape: Shape,
        requested: u64,
        mut take: impl FnMut(&mut Central, Reach) -> Option<T>,
    ) -> Result<T, AllocError> {
        // A request that can never fit must not cost the pool its idle memory.
        if self.options.budget.is_some_and(|budget| requested > budget) {
            return Err(self.out_of_memory(requested));
        }
        let (mut limits, mut rounds) = (Vec::new(), 0);
        loop {
            // Chosen first, so that a free which another thread reclaims meanwhile gets its try.
            let mut oldest = self.oldest_wait(&limits);
            if oldest.is_none() && self.has_another_round(rounds, requested) {
                rounds += 1;
                self.poll_counters().map_err(AllocError::Backing)?;
                limits = self.central().pending.newest_points();
                oldest = self.oldest_wait(&limits);
            }
            if let Some(taken) = self.grow(shape, &mut take)? {
                if rounds > 0 {
                    // The polls and waits may have ended more frees than the request needed.
                    self.shed_if_needed(self.central());
                }
                return Ok(taken);
            }
            let tries_again = match oldest {
                Some(point) => self.wait_for(point).map_err(|it| AllocError::Backing(it.into()))?,
                None => self.has_another_round(rounds, requested),
            };
            if !tries_again {
                return Err(self.out_of_memory(requested));
            }
        }
    }

    fn has_another_round(&self, rounds: usize, requested: u64) -> bool {
        let could_fit = || {
            let Stats { live_bytes, reserved_bytes, .. } = self.stats();
            live_bytes + requested <= self.options.budget.unwrap_or(reserved_bytes)
        };
        let can_wait = self.counters.is_some() && self.pending_blocks() > 0;
        can_wait && (rounds == 0 || rounds < ROUNDS && could_fit())
    }

    /// `None` means that there is no room.
    fn grow<T>(
        &self,
        shape: Shape,
        take: &mut impl FnMut(&mut Central, Reach) -> Option<T>,
    ) -> Result<Option<T>, AllocError> {
        let (mut pressure, mut patience, mut spares_ranges) = (Pressure::None, PATIENCE, true);
        let zone = ZoneId::of(shape.span());
        loop {
            match pressure {
                Pressure::None => {
                    self.for_each_cache(|cache, central| cache.drain_zone(zone, central))
                }
                Pressure::Refused => self.drain_caches(),
            }
            let mut visit = Visit::new(self);
            loop {
                if visit.central().wakefulness != Wakefulness::Awake {
                    return Err(AllocError::Asleep);
                }
                if let Some(taken) = take(visit.central(), Reach::BeforeGrowing) {
                    return Ok(Some(taken));
                }
                let step = visit.central().plan(shape, pressure);
                let answer = visit.perform(step, shape.span());
                if !visit.failures.is_empty() {
                    return Err(AllocError::Backing(BackingFailures(visit.failures)));
                }
                if answer == Answer::Refused {
                    break;
                }
            }
            if pressure == Pressure::Refused && visit.central().wakefulness == Wakefulness::Awake {
                if let Some(taken) = take(visit.central(), Reach::LastResort) {
                    return Ok(Some(taken));
                }
                // Without the free ranges that its site leaned on, another site may be the better one.
                let spared = visit.central().take_idle(if spares_ranges { u64::MAX } else { 0 });
                if !spared.is_empty() {
                    spares_ranges = false;
                    visit.give_back(spared);
                    BackingFailures::check(visit.failures).map_err(AllocError::Backing)?;
                    continue;
                }
                if visit.central().ledger.callers == 0 || patience == 0 {
                    return Ok(None);
                }
                patience -= 1;
                visit.wait_for_another_caller();
            }
            pressure = Pressure::Refused;
        }
    }

    /// Gives back every chunk, extent and range, whatever blocks are in them.
    pub(super) fn give_back_everything(&self) -> Result<(), BackingFailures> {
        let mut visit = Visit::new(self);
        let chunks = std::mem::take(&mut visit.central().chunks);
        for zone in ZoneId::BACKED {
            let space = visit.central().zones[zone].space.take();
            if let (Backing::Virtual(backing), Some(space)) = (&self.backing, space) {
                space.extents.into_values().for_each(|extent| _ = visit.unmap(&**backing, extent));
            }
        }
        for chunk in chunks.into_values() {
            let result = visit.call(|| match &self.backing {
                Backing::Chunks(backing) => backing.free(chunk),
                Backing::Virtual(backing) => backing.release(chunk),
            });
            visit.failures.extend(result.err());
        }
        visit.finish()
    }
}
