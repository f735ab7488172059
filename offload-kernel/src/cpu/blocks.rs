//! The loops over a range of blocks.

use super::items::{coordinates, run_items};
use super::parameter::{Parameters, Position};
use crate::interface::{DEFAULT_THREADS, Division, Grid};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicU32, Ordering::AcqRel};

/// # Safety
/// As [`run`](crate::run).
#[inline(always)]
pub(super) unsafe fn run_blocks<P: Parameters>(
    kernel: &impl Fn(P),
    blocks: Range<usize>,
    arguments: &[u8],
) {
    let (grid, arguments) = arguments.split_at(size_of::<Grid>());
    let (grid, bound) = (bytemuck::pod_read_unaligned::<Grid>(grid), P::bind(arguments));
    let (items, share) = (grid.items as usize, grid.share as usize);
    let with_work = blocks.start..blocks.end.min(grid.blocks as usize);
    let count = with_exposed_provenance_mut::<u8>(grid.reduction as usize);
    let partials = count.wrapping_add(Grid::PARTIALS as usize).cast::<u64>();
    let slots = |block: usize| partials.wrapping_add(block * P::TOTALS);

    // SAFETY: each position lies in the launch, and in this call's blocks alone. So do their slots.
    unsafe {
        if const { !matches!(P::DIVISION, Division::Items) } {
            for block in with_work {
                let mut lanes = P::lanes::<1>();
                (*kernel)(P::get::<1>(
                    bound,
                    &mut lanes,
                    &block_position(P::DIVISION, &grid, block),
                ));
                P::end_block::<1>(lanes, slots(block));
            }
        } else if const { P::TOTALS == 0 } {
            let run = blocks.start * share..items.min(blocks.end * share);
            run_items::<P, 1>(kernel, bound, &mut P::lanes(), &grid, run);
        } else {
            for block in with_work {
                let mut lanes = P::lanes::<DEFAULT_THREADS>();
                let run = block * share..items.min((block + 1) * share);
                run_items::<P, DEFAULT_THREADS>(kernel, bound, &mut lanes, &grid, run);
                P::end_block::<DEFAULT_THREADS>(lanes, slots(block));
            }
        }
    }
    if const { P::TOTALS > 0 } {
        // SAFETY: a launch with totals has a reduction buffer, which starts with a count.
        let ended = unsafe { AtomicU32::from_ptr(count.cast()) };
        // AcqRel: whoever ends last sees the slots that the others have written.
        let before = ended.fetch_add(blocks.len() as u32, AcqRel);
        if before as usize + blocks.len() == grid.blocks.max(1) as usize {
            // SAFETY: every block has been counted, so each has written its slots.
            unsafe { P::end_launch(bound, partials, P::TOTALS, &grid) };
        }
    }
}

#[inline(always)]
fn block_position(division: Division, grid: &Grid, index: usize) -> Position {
    let extent = grid.extent.map(|it| it as usize);
    let (origin, size) = match division {
        // Rows are numbered through all planes, as if there were one.
        Division::Rows => ([0, index, 0], [extent[0], 1, 1]),
        Division::Chunks => {
            let (first, share) = (index * grid.share as usize, grid.share as usize);
            ([first, 0, 0], [share.min(grid.items as usize - first), 1, 1])
        }
        Division::Tiles { size: [width, height, depth], .. } => {
            let [x, y, z] = coordinates(index, grid.across);
            let [x, y, z] = [x * width, y * height, z * depth];
            (
                [x, y, z],
                [width.min(extent[0] - x), height.min(extent[1] - y), depth.min(extent[2] - z)],
            )
        }
        Division::Items | Division::Blocks => ([0; 3], [0; 3]),
    };
    Position { index, origin, size, lane: 0, extent, blocks: grid.blocks as usize }
}
