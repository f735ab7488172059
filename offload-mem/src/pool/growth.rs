//! Calls to the backing. A visit lets go of the central lock around every call.

use super::address_space::{Claim, Extent};
use super::backing::{Backing, guarded};
use super::central::Central;
use super::idle::Idle;
use super::placing::Reach;
use super::plan::{Pressure, Step};
use super::size_class::{Shape, Span};
use super::sleep::Wakefulness;
use super::sync::MutexGuard;
use super::zone::ZoneId;
use super::{
    Address, AllocError, BackingError, BackingFailures, Chunk, ChunkBacking, Pool, VirtualBacking,
};
use crate::arena::SLAB_BYTES;
use std::sync::PoisonError;

/// How often a refused request waits for another thread's backing call, which may make room.
const PATIENCE: usize = 32;

/// A thread's visit to the backing. It holds the central lock except during a call.
pub(super) struct Visit<'a> {
    pub(super) pool: &'a Pool,
    guard: Option<MutexGuard<'a, Central>>,
    pub(super) failures: Vec<BackingError>,
}

/// Whether the budget and the backing had room.
#[derive(PartialEq, Eq)]
enum Answer {
    Granted,
    Refused,
}

impl Pool {
    /// Obtains memory until `take` succeeds. While there is no room, it waits for the frees that
    /// are deferred now, oldest first.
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
        let has_pending_frees = self.counters.is_some() && self.pending_blocks() > 0;
        if has_pending_frees {
            self.poll_counters().map_err(AllocError::Backing)?;
        }
        let limits = match self.counters {
            Some(_) => self.central().pending.newest_points(),
            None => Vec::new(),
        };
        loop {
            // Chosen first, so that a free which another thread reclaims meanwhile gets its try.
            let oldest = self.oldest_wait(&limits);
            if let Some(taken) = self.grow(shape, &mut take)? {
                if has_pending_frees {
                    // The polls and waits may have ended more frees than the request needed.
                    self.shed_if_needed(self.central());
                }
                return Ok(taken);
            }
            let waited = oldest.map_or(Ok(false), |point| self.wait_for(point));
            if !waited.map_err(|failure| AllocError::Backing(failure.into()))? {
                return Err(self.out_of_memory(requested));
            }
        }
    }

    /// `None` means that there is no room.
    fn grow<T>(
        &self,
        shape: Shape,
        take: &mut impl FnMut(&mut Central, Reach) -> Option<T>,
    ) -> Result<Option<T>, AllocError> {
        let (mut pressure, mut patience) = (Pressure::None, PATIENCE);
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
                if let Some(taken) = take(visit.central(), Reach::Usual) {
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

impl<'a> Visit<'a> {
    pub(super) fn new(pool: &'a Pool) -> Self {
        Self { pool, guard: None, failures: Vec::new() }
    }

    pub(super) fn central(&mut self) -> &mut Central {
        self.guard.get_or_insert_with(|| self.pool.central())
    }

    pub(super) fn call<T>(
        &mut self,
        call: impl FnOnce() -> Result<T, BackingError>,
    ) -> Result<T, BackingError> {
        self.central().ledger.callers += 1;
        self.guard = None;
        let result = guarded(call);
        self.central().ledger.callers -= 1;
        self.pool.backing_call_ended.notify_all();
        result
    }

    /// Reports this visit's failures, after one that an earlier free could not report.
    pub(super) fn finish(mut self) -> Result<(), BackingFailures> {
        let unreported = self.central().unreported.take();
        BackingFailures::check(unreported.into_iter().chain(self.failures).collect())
    }

    /// Waits for other threads' visits while `condition` holds.
    pub(super) fn wait_while(&mut self, condition: impl Fn(&Central) -> bool) {
        while condition(self.central()) {
            self.wait_for_another_caller();
        }
    }

    fn wait_for_another_caller(&mut self) {
        let woken = self.guard.take().map(|guard| self.pool.backing_call_ended.wait(guard));
        self.guard = woken.map(|guard| guard.unwrap_or_else(PoisonError::into_inner));
    }

    fn perform(&mut self, step: Step, span: Span) -> Answer {
        let zone = ZoneId::of(span);
        let result = match (step, &self.pool.backing) {
            (Step::GiveBack(idle), _) => {
                self.give_back(idle);
                Ok(())
            }
            (Step::Replace(idle), _) => {
                self.give_back(idle);
                self.release_empty_ranges();
                Ok(())
            }
            (Step::ReleaseEmptyRanges, _) => {
                self.release_empty_ranges();
                Ok(())
            }
            (Step::AllocateChunk { bytes, align }, Backing::Chunks(backing)) => {
                self.allocate_chunk(&**backing, bytes, align, span)
            }
            (Step::ReserveRange { bytes, least }, Backing::Virtual(backing)) => {
                self.reserve_range(&**backing, zone, bytes, least)
            }
            (Step::Map { claim, extent_bytes }, Backing::Virtual(backing)) => {
                self.map(&**backing, zone, claim, extent_bytes)
            }
            _ => Err(BackingError::OutOfMemory),
        };
        match result {
            Ok(()) => return Answer::Granted,
            Err(BackingError::OutOfMemory) if self.failures.is_empty() => {}
            // The cause goes before the failures of its clean-up.
            Err(cause) => self.failures.insert(0, cause),
        }
        Answer::Refused
    }

    fn allocate_chunk(
        &mut self,
        backing: &dyn ChunkBacking,
        bytes: u64,
        align: u64,
        span: Span,
    ) -> Result<(), BackingError> {
        self.central().ledger.promised += bytes;
        let chunk = self.call(|| backing.allocate(bytes, align));
        let central = self.central();
        central.ledger.promised -= bytes;
        let (chunk, id) = (chunk?, ZoneId::of(span));
        let Some(whole) = (chunk.size == bytes).then(|| central.add_chunk(id, chunk)).flatten()
        else {
            return Err(unusable(chunk, bytes));
        };
        let least_block = central.least_block_for(span, bytes);
        central.zones[id].arena.keep_chunk_for(&whole, least_block);
        central.ledger.obtained(bytes);
        let padding = chunk.address.0.wrapping_neg() % align;
        central.misaligns |= padding != 0;
        if padding + span.bytes <= bytes {
            central.zones[id].release(whole);
            central.zones[id].grew_by(bytes);
        } else {
            let too_short = central.remove_chunk(id, whole);
            self.give_back(vec![Idle::Chunk(too_short)]);
        }
        Ok(())
    }

    fn reserve_range(
        &mut self,
        backing: &dyn VirtualBacking,
        zone: ZoneId,
        mut bytes: u64,
        least: u64,
    ) -> Result<(), BackingError> {
        let range = loop {
            match self.call(|| backing.reserve(bytes)) {
                Err(BackingError::OutOfMemory) if bytes > least => {
                    bytes = (bytes / 4).next_multiple_of(SLAB_BYTES).max(least);
                }
                result => break result?,
            }
        };
        let usable = range.size == bytes && range.address.0.is_multiple_of(SLAB_BYTES);
        let central = self.central();
        let whole = usable.then(|| central.add_chunk(zone, range)).flatten();
        let (space, arena) = central.zones[zone].mapped();
        space.add_range(arena, whole.ok_or_else(|| unusable(range, bytes))?);
        Ok(())
    }

    /// Maps all of a claim, or none of it.
    fn map(
        &mut self,
        backing: &dyn VirtualBacking,
        id: ZoneId,
        Claim { unmapped, neighbours }: Claim,
        extent_bytes: u64,
    ) -> Result<(), BackingError> {
        let (start, bytes) = (self.central().zones[id].arena.address(&unmapped), unmapped.size());
        self.central().ledger.promised += bytes;
        let (mut extents, mut done) = (Vec::new(), 0);
        let mut result = Ok(());
        while done < bytes && result.is_ok() {
            let (address, size) = (start + done, extent_bytes.min(bytes - done));
            result = self.call(|| backing.map(Address(address), size)).map(|handle| {
                let ledger = &mut self.central().ledger;
                ledger.promised -= size;
                ledger.obtained(size);
                extents.push(Extent { address, size, handle: Some(handle) });
                done += size;
            });
        }
        self.central().ledger.promised -= bytes - done;

        let mut still_mapped = false;
        if result.is_err() {
            extents.drain(..).for_each(|extent| still_mapped |= !self.unmap(backing, extent));
        }
        let zone = &mut self.central().zones[id];
        neighbours.into_iter().flatten().for_each(|neighbour| zone.release(neighbour));
        let (space, arena) = zone.mapped();
        space.extents.extend(extents.iter().map(|extent| (extent.address, *extent)));
        if result.is_ok() {
            zone.release(unmapped);
            zone.grew_by(bytes);
        } else if still_mapped {
            space.stranded.push(unmapped);
        } else {
            space.add_hole(arena, unmapped);
        }
        result
    }

    /// Whether the extent's addresses can be mapped again.
    pub(super) fn unmap(&mut self, backing: &dyn VirtualBacking, extent: Extent) -> bool {
        let Extent { address, size, handle: Some(handle) } = extent else {
            self.central().saved.remove(&extent.address);
            return true;
        };
        let result = self.call(|| backing.unmap(Address(address), size, handle));
        self.central().ledger.gave_back(size);
        result.map_err(|failure| self.failures.push(failure)).is_ok()
    }

    /// Gives back `wanted` idle bytes, or as many as there are, and says how many.
    pub(super) fn shrink(&mut self, wanted: u64) -> u64 {
        let idle = self.central().take_idle(wanted);
        self.shrink_by(idle)
    }

    /// Gives `idle` back, and makes the policy forget the peak that it was obtained for.
    pub(super) fn shrink_by(&mut self, idle: Vec<Idle>) -> u64 {
        let central = self.central();
        central.peak_used = central.used();
        ZoneId::BACKED.into_iter().for_each(|id| central.zones[id].forget_peaks());
        central.ledger.forget_exchanges();
        self.give_back(idle)
    }

    fn give_back(&mut self, idle: Vec<Idle>) -> u64 {
        let is_mapped =
            |piece: &&Idle| !matches!(piece, Idle::Extent(_, Extent { handle: None, .. }, _));
        let bytes = idle.iter().filter(is_mapped).map(Idle::size).sum();
        for piece in idle {
            match (piece, &self.pool.backing) {
                (Idle::Chunk(chunk), Backing::Chunks(backing)) => {
                    let result = self.call(|| backing.free(chunk));
                    self.failures.extend(result.err());
                    self.central().ledger.gave_back(chunk.size);
                }
                (Idle::Extent(zone, extent, block), Backing::Virtual(backing)) => {
                    let reusable = self.unmap(&**backing, extent);
                    let (space, arena) = self.central().zones[zone].mapped();
                    match reusable {
                        true => space.add_hole(arena, block),
                        false => space.stranded.push(block),
                    }
                }
                _ => unreachable!("idle memory is of its backing's kind"),
            }
        }
        bytes
    }

    pub(super) fn release_empty_ranges(&mut self) {
        let Backing::Virtual(backing) = &self.pool.backing else { return };
        for zone in ZoneId::BACKED {
            let is_alone = self.central().ledger.callers == 0;
            let (space, arena) = self.central().zones[zone].mapped();
            if space.extents.is_empty() && is_alone {
                // Every range is about to go, so these will not be mapped.
                for stranded in std::mem::take(&mut space.stranded) {
                    space.add_hole(arena, stranded);
                }
            }
            for hole in Vec::from_iter(std::iter::from_fn(|| space.take_empty_range())) {
                let range = self.central().remove_chunk(zone, hole);
                let result = self.call(|| backing.release(range));
                self.failures.extend(result.err());
            }
        }
    }
}

/// Such a chunk is not given back: that could free the one that it overlaps.
fn unusable(Chunk { address, size, .. }: Chunk, wanted: u64) -> BackingError {
    let message = format!(
        "asked for {wanted} bytes, the backing returned {size} at {address:?}; it must return the \
         size asked for, overlap nothing that the pool holds, and align a range to 2 MiB"
    );
    BackingError::Failed(message.into())
}
