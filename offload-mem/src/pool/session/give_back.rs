//! Giving chunks, extents and ranges back.

use super::calls::BackingSession;
use crate::pool::interface::{Address, Backing, BackingFailures, VirtualBacking};
use crate::pool::policy::Idle;
use crate::pool::zone::{Extent, Mapping, ZoneId};

impl BackingSession<'_> {
    /// Whether the extent's addresses can be mapped again.
    pub(super) fn unmap(&mut self, backing: &dyn VirtualBacking, extent: Extent) -> bool {
        let Extent { address, size, mapping: Mapping::Mapped(handle) } = extent else {
            self.central().saved.remove(&extent.address);
            return extent.mapping == Mapping::Asleep;
        };
        let result = self.call(|| backing.unmap(Address(address), size, handle));
        self.central().usage.gave_back(size);
        let is_unmapped = result.is_ok();
        self.failures.extend(result.err());
        is_unmapped
    }

    /// Gives back `wanted` idle bytes, or as many as there are, and says how many.
    pub(crate) fn shrink(&mut self, wanted: u64) -> u64 {
        let idle = self.central().take_idle(wanted);
        self.shrink_by(idle)
    }

    /// Gives `idle` back, and makes the policy forget the peak that it was obtained for.
    pub(crate) fn shrink_by(&mut self, idle: Vec<Idle>) -> u64 {
        let central = self.central();
        central.peak_used = central.used();
        ZoneId::BACKED.into_iter().for_each(|id| central.zones[id].forget_peaks());
        central.usage.forget_exchanges();
        self.give_back(idle)
    }

    pub(crate) fn give_back(&mut self, idle: Vec<Idle>) -> u64 {
        let is_mapped = |piece: &&Idle| {
            !matches!(
                piece,
                Idle::Extent(_, Extent { mapping: Mapping::Asleep | Mapping::UnmapFailed, .. }, _)
            )
        };
        let bytes = idle.iter().filter(is_mapped).map(Idle::size).sum();
        for piece in idle {
            match (piece, self.backing) {
                (Idle::Chunk(chunk), Backing::Chunks(backing)) => {
                    let result = self.call(|| backing.free(chunk));
                    self.failures.extend(result.err());
                    self.central().usage.gave_back(chunk.size);
                }
                (Idle::Extent(zone, extent, block), Backing::Virtual(backing)) => {
                    let reusable = self.unmap(&**backing, extent);
                    let (space, arena) = self.central().zones[zone].mapped();
                    match reusable {
                        true => space.add_hole(arena, block),
                        false => space.quarantined.push(block),
                    }
                }
                _ => unreachable!("idle memory is of its backing's kind"),
            }
        }
        bytes
    }

    pub(crate) fn release_empty_ranges(&mut self) {
        let Backing::Virtual(backing) = self.backing else { return };
        for zone in ZoneId::BACKED {
            let is_alone = self.central().usage.callers == 0;
            let (space, arena) = self.central().zones[zone].mapped();
            if space.extents.is_empty() && is_alone {
                // Every range is about to go, so these will not be mapped.
                for quarantined in std::mem::take(&mut space.quarantined) {
                    space.add_hole(arena, quarantined);
                }
            }
            for hole in Vec::from_iter(std::iter::from_fn(|| space.take_empty_range())) {
                let range = self.central().remove_chunk(zone, hole);
                let result = self.call(|| backing.release(range));
                self.failures.extend(result.err());
            }
        }
    }

    /// Gives back every chunk, extent and range, whatever blocks are in them.
    pub(crate) fn give_back_everything(mut self) -> Result<(), BackingFailures> {
        let backing = self.backing;
        let chunks = std::mem::take(&mut self.central().chunks);
        for zone in ZoneId::BACKED {
            let space = self.central().zones[zone].space.take();
            if let (Backing::Virtual(backing), Some(space)) = (backing, space) {
                for extent in space.extents.into_values() {
                    self.unmap(&**backing, extent);
                }
            }
        }
        for chunk in chunks.into_values() {
            let result = self.call(|| match backing {
                Backing::Chunks(backing) => backing.free(chunk),
                Backing::Virtual(backing) => backing.release(chunk),
            });
            self.failures.extend(result.err());
        }
        self.finish()
    }
}
