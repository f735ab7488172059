//! Obtaining chunks, ranges and extents, one planned step at a time.

use super::calls::BackingSession;
use crate::arena::SLAB_BYTES;
use crate::pool::interface::{Address, Backing, BackingError, Chunk, ChunkBacking, VirtualBacking};
use crate::pool::policy::{Idle, Step};
use crate::pool::size_class::Span;
use crate::pool::zone::{Claim, Extent, Mapping, ZoneId};

/// Whether the budget and the backing had room.
#[derive(PartialEq, Eq)]
pub(crate) enum StepOutcome {
    Granted,
    Refused,
}

impl BackingSession<'_> {
    pub(crate) fn perform(&mut self, step: Step, span: Span) -> StepOutcome {
        let zone = ZoneId::of(span);
        let result = match (step, self.backing) {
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
            Ok(()) => return StepOutcome::Granted,
            Err(BackingError::OutOfMemory) if self.failures.is_empty() => {}
            // The cause goes before the failures of its clean-up.
            Err(cause) => self.failures.insert(0, cause),
        }
        StepOutcome::Refused
    }

    fn allocate_chunk(
        &mut self,
        backing: &dyn ChunkBacking,
        bytes: u64,
        align: u64,
        span: Span,
    ) -> Result<(), BackingError> {
        self.central().usage.promised += bytes;
        let chunk = self.call(|| backing.allocate(bytes, align));
        let central = self.central();
        central.usage.promised -= bytes;
        let (chunk, id) = (chunk?, ZoneId::of(span));
        let Some(whole) = (chunk.size == bytes).then(|| central.add_chunk(id, chunk)).flatten()
        else {
            return Err(unusable(chunk, bytes));
        };
        let least_block = central.least_block_for(span, bytes);
        central.zones[id].arena.keep_chunk_for(&whole, least_block);
        central.usage.obtained(bytes);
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
        self.central().usage.promised += bytes;
        let (mut extents, mut done) = (Vec::new(), 0);
        let mut result = Ok(());
        while done < bytes && result.is_ok() {
            let (address, size) = (start + done, extent_bytes.min(bytes - done));
            result = self.call(|| backing.map(Address(address), size)).map(|handle| {
                let usage = &mut self.central().usage;
                usage.promised -= size;
                usage.obtained(size);
                extents.push(Extent { address, size, mapping: Mapping::Mapped(handle) });
                done += size;
            });
        }
        self.central().usage.promised -= bytes - done;

        let mut still_mapped = false;
        if result.is_err() {
            for extent in extents.drain(..) {
                still_mapped |= !self.unmap(backing, extent);
            }
        }
        let zone = &mut self.central().zones[id];
        neighbours.into_iter().flatten().for_each(|neighbour| zone.release(neighbour));
        let (space, arena) = zone.mapped();
        space.extents.extend(extents.iter().map(|extent| (extent.address, *extent)));
        if result.is_ok() {
            zone.release(unmapped);
            zone.grew_by(bytes);
        } else if still_mapped {
            space.quarantined.push(unmapped);
        } else {
            space.add_hole(arena, unmapped);
        }
        result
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
