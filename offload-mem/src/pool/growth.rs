//! The only code that calls the backing. It lets go of the central lock around every call.

use super::address_space::{Claim, Extent};
use super::backing::{Backing, guarded};
use super::central::Central;
use super::plan::{Idle, Pressure, Step};
use super::size_class::Span;
use super::sync::MutexGuard;
use super::{Address, BackingError, BackingFailures, Chunk, ChunkBacking, Pool, VirtualBacking};
use crate::arena::{Placement, SLAB_BYTES};
use std::sync::PoisonError;

/// How often a refused request waits for another thread's backing call, which may make room.
const PATIENCE: usize = 32;

/// A thread's visit to the backing. It holds the central lock except during a call.
pub(super) struct Visit<'a> {
    pool: &'a Pool,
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
    /// Obtains memory for `span` until `take` succeeds. `None` means that there is no room.
    pub(super) fn grow<T>(
        &self,
        span: Span,
        mut take: impl FnMut(&mut Central) -> Option<T>,
    ) -> Result<Option<T>, BackingFailures> {
        let (mut pressure, mut patience) = (Pressure::None, PATIENCE);
        loop {
            self.drain_caches();
            let mut visit = Visit::new(self);
            loop {
                if let Some(taken) = take(visit.central()) {
                    return Ok(Some(taken));
                }
                let step = visit.central().plan(span, pressure);
                let answer = visit.perform(step, span);
                if !visit.failures.is_empty() {
                    return Err(BackingFailures(visit.failures));
                }
                if answer == Answer::Refused {
                    break;
                }
            }
            if pressure == Pressure::Refused {
                if visit.central().main.placement == Placement::AmongEquals {
                    visit.central().main.placement = Placement::Anywhere;
                    let last_resort = take(visit.central());
                    visit.central().main.placement = Placement::AmongEquals;
                    if last_resort.is_some() {
                        return Ok(last_resort);
                    }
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
        let space = visit.central().space.take();
        if let (Backing::Virtual(backing), Some(space)) = (&self.backing, space) {
            space.extents.into_values().for_each(|extent| _ = visit.unmap(&**backing, extent));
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

    fn call<T>(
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
        let failures = Vec::from_iter(unreported.into_iter().chain(self.failures));
        if failures.is_empty() { Ok(()) } else { Err(BackingFailures(failures)) }
    }

    fn wait_for_another_caller(&mut self) {
        let woken = self.guard.take().map(|guard| self.pool.backing_call_ended.wait(guard));
        self.guard = woken.map(|guard| guard.unwrap_or_else(PoisonError::into_inner));
    }

    fn perform(&mut self, step: Step, span: Span) -> Answer {
        let result = match (step, &self.pool.backing) {
            (Step::GiveBack(idle), _) => {
                self.give_back(idle);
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
                self.reserve_range(&**backing, bytes, least)
            }
            (Step::Map { claim, extent_bytes }, Backing::Virtual(backing)) => {
                self.map(&**backing, claim, extent_bytes)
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
        let chunk = chunk?;
        let Some(whole) = (chunk.size == bytes).then(|| central.add_chunk(chunk)).flatten() else {
            return Err(unusable(chunk, bytes));
        };
        let least_block = central.least_block_for(span);
        central.main.arena.keep_chunk_for(&whole, least_block);
        central.ledger.obtained(bytes);
        let padding = chunk.address.0.wrapping_neg() % align;
        central.misaligns |= padding != 0;
        if padding + span.bytes <= bytes {
            central.main.arena.release(whole);
        } else {
            let too_short = central.remove_chunk(whole);
            self.give_back(vec![Idle::Chunk(too_short)]);
        }
        Ok(())
    }

    fn reserve_range(
        &mut self,
        backing: &dyn VirtualBacking,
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
        match (usable.then(|| central.add_chunk(range)).flatten(), &mut central.space) {
            (Some(hole), Some(space)) => space.add_hole(&mut central.main.arena, hole),
            _ => return Err(unusable(range, bytes)),
        }
        Ok(())
    }

    /// Maps all of a claim, or none of it.
    fn map(
        &mut self,
        backing: &dyn VirtualBacking,
        Claim { unmapped, neighbours }: Claim,
        extent_bytes: u64,
    ) -> Result<(), BackingError> {
        let (start, bytes) = (self.central().main.arena.address(&unmapped), unmapped.size());
        self.central().ledger.promised += bytes;
        let (mut extents, mut done) = (Vec::new(), 0);
        let mut result = Ok(());
        while done < bytes && result.is_ok() {
            let (address, size) = (start + done, extent_bytes.min(bytes - done));
            result = self.call(|| backing.map(Address(address), size)).map(|handle| {
                let ledger = &mut self.central().ledger;
                ledger.promised -= size;
                ledger.obtained(size);
                extents.push(Extent { address, size, handle });
                done += size;
            });
        }
        self.central().ledger.promised -= bytes - done;

        let mut still_mapped = false;
        if result.is_err() {
            extents.drain(..).for_each(|extent| still_mapped |= !self.unmap(backing, extent));
        }
        let Central { main, space, .. } = self.central();
        let space = space.as_mut().expect("a virtual backing has an address space");
        space.extents.extend(extents.iter().map(|extent| (extent.address, *extent)));
        for neighbour in neighbours.into_iter().flatten() {
            main.arena.release(neighbour);
        }
        if result.is_ok() {
            main.arena.release(unmapped);
        } else if still_mapped {
            space.stranded.push(unmapped);
        } else {
            space.add_hole(&mut main.arena, unmapped);
        }
        result
    }

    /// Whether the extent's addresses can be mapped again.
    fn unmap(&mut self, backing: &dyn VirtualBacking, extent: Extent) -> bool {
        let result =
            self.call(|| backing.unmap(Address(extent.address), extent.size, extent.handle));
        self.central().ledger.gave_back(extent.size);
        result.map_err(|failure| self.failures.push(failure)).is_ok()
    }

    /// Gives back `wanted` idle bytes, or as many as there are, and says how many.
    pub(super) fn shrink(&mut self, wanted: u64) -> u64 {
        let idle = self.central().take_idle(wanted, [None; 2]);
        self.shrink_by(idle)
    }

    /// Gives `idle` back, and makes the policy forget the peak that it was obtained for.
    pub(super) fn shrink_by(&mut self, idle: Vec<Idle>) -> u64 {
        let central = self.central();
        central.main.peak_used = central.main.used;
        central.ledger.exchanged = 0;
        self.give_back(idle)
    }

    fn give_back(&mut self, idle: Vec<Idle>) -> u64 {
        let bytes = idle.iter().map(Idle::size).sum();
        for piece in idle {
            match (piece, &self.pool.backing) {
                (Idle::Chunk(chunk), Backing::Chunks(backing)) => {
                    let result = self.call(|| backing.free(chunk));
                    self.failures.extend(result.err());
                    self.central().ledger.gave_back(chunk.size);
                }
                (Idle::Extent(extent, block), Backing::Virtual(backing)) => {
                    let reusable = self.unmap(&**backing, extent);
                    if let Central { main, space: Some(space), .. } = self.central() {
                        match reusable {
                            true => space.add_hole(&mut main.arena, block),
                            false => space.stranded.push(block),
                        }
                    }
                }
                _ => unreachable!("idle memory is of its backing's kind"),
            }
        }
        bytes
    }

    pub(super) fn release_empty_ranges(&mut self) {
        let Backing::Virtual(backing) = &self.pool.backing else { return };
        let Central { main, space: Some(space), ledger, .. } = self.central() else { return };
        if space.extents.is_empty() && ledger.callers == 0 {
            // Every range is about to go, so these will not be mapped.
            for stranded in std::mem::take(&mut space.stranded) {
                space.add_hole(&mut main.arena, stranded);
            }
        }
        for hole in space.take_empty_ranges(&main.arena) {
            let range = self.central().remove_chunk(hole);
            let result = self.call(|| backing.release(range));
            self.failures.extend(result.err());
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
