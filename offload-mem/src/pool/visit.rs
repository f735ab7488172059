//! Calls to the backing. A visit lets go of the central lock around every call.

use super::address_space::{Claim, Extent, Mapping};
use super::backing::{Backing, guarded};
use super::central::Central;
use super::idle::Idle;
use super::plan::Step;
use super::size_class::Span;
use super::sync::MutexGuard;
use super::zone::ZoneId;
use super::{Address, BackingError, BackingFailures, Chunk, ChunkBacking, Pool, VirtualBacking};
use crate::arena::SLAB_BYTES;
use std::sync::PoisonError;

/// A thread's visit to the backing. It holds the central lock except during a call.
pub(super) struct Visit<'a> {
    pub(super) pool: &'a Pool,
    guard: Option<MutexGuard<'a, Central>>,
    pub(super) failures: Vec<BackingError>,
}

/// Whether the budget and the backing had room.
#[derive(PartialEq, Eq)]
pub(super) enum Answer {
    Granted,
    Refused,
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

    pub(super) fn wait_for_another_caller(&mut self) {
        let woken = self.guard.take().map(|guard| self.pool.backing_call_ended.wait(guard));
        self.guard = woken.map(|guard| guard.unwrap_or_else(PoisonError::into_inner));
    }

    pub(super) fn perform(&mut self, step: Step, span: Span) -> Answer {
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
        if padding != 0 {
            central.missed_align = central.missed_align.min(align);
        }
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
                extents.push(Extent { address, size, mapping: Mapping::Mapped(handle) });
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
        let Extent { address, size, mapping: Mapping::Mapped(handle) } = extent else {
            self.central().saved.remove(&extent.address);
            return extent.mapping == Mapping::Asleep;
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

    pub(super) fn give_back(&mut self, idle: Vec<Idle>) -> u64 {
        let is_mapped = |piece: &&Idle| {
            !matches!(
                piece,
                Idle::Extent(_, Extent { mapping: Mapping::Asleep | Mapping::Doubtful, .. }, _)
            )
        };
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
