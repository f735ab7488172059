//! Placing a graph's temporaries in one block, so that those whose lives do not overlap share memory.

use super::slot::{Slot, Source};
use crate::{Error, ErrorKind, Result};
use offload_mem::arena::{Allocation, Arena};
use std::cmp::Reverse;

/// Sizes are rounded up to this, as the pool rounds its own, so that offsets suit any vector load.
const GRANULE: u64 = 256;

/// More than any device has.
const ARENA_BYTES: u64 = 1 << 46;

pub(super) struct Placement {
    /// Each temporary that is used: its slot, and its offset in the block.
    pub(super) offsets: Vec<(usize, u64)>,
    pub(super) size: u64,
    pub(super) align: u64,
}

/// Plays the steps through on an arena: a temporary is allocated at its first use, and freed after
/// its last.
pub(super) fn place(slots: &[Slot], steps: usize) -> Result<Placement> {
    let too_large = |_| {
        Error::new(ErrorKind::OutOfMemory, "graph", "its temporaries are larger than any device")
    };
    let mut births = Vec::from_iter(slots.iter().enumerate().filter_map(|(index, slot)| {
        let Source::Temporary { align } = slot.source else { return None };
        Some((slot.used.as_ref()?.steps.clone(), slot.size, align, index))
    }));
    births.sort_by_key(|(life, size, ..)| (*life.start(), Reverse(*size)));

    let mut placement = Placement { offsets: Vec::new(), size: 0, align: 1 };
    let mut arena = Arena::new();
    arena.add_chunk((), ARENA_BYTES).map_err(too_large)?;
    let mut deaths: Vec<Vec<Allocation>> = std::iter::repeat_with(Vec::new).take(steps).collect();
    let mut step = 0;
    for (life, size, align, index) in births {
        for block in deaths[step..*life.start()].iter_mut().flat_map(std::mem::take) {
            arena.free(block).expect("the block is this arena's");
        }
        step = *life.start();
        let size = size.min(ARENA_BYTES + 1).next_multiple_of(GRANULE);
        let block = arena.allocate(size, align).map_err(too_large)?;
        placement.offsets.push((index, block.offset()));
        placement.size = placement.size.max(block.offset() + size);
        placement.align = placement.align.max(align);
        deaths[*life.end()].push(block);
    }
    Ok(placement)
}
