//! The loops over a run of items.

use super::parameter::{Parameters, Position};
use crate::interface::Grid;
use std::hint::assert_unchecked;
use std::ops::Range;

#[inline(always)]
pub(super) fn coordinates(index: usize, across: [u64; 2]) -> [usize; 3] {
    let [width, height] = across.map(|it| it as usize);
    if index < width {
        [index, 0, 0]
    } else {
        [index % width, index / width % height, index / width / height]
    }
}

/// Whether `at` is neither the first nor the last of `0..len`, in each way that a kernel may ask.
#[inline(always)]
fn is_inside(at: usize, len: usize) -> bool {
    (at > 0) & (at < len - 1) & (at + 1 < len)
}

/// Calls the kernel for each item. The inner loop ends where a row or a round of the lanes does, so
/// that all it changes rises by one, and it can be vectorised.
///
/// A check of an index under an `if` would prevent that. So if the kernel gathers, the launch's
/// border has loops of its own, and within it the optimiser knows that a test for the border fails.
///
/// # Safety
/// As [`run`](crate::run), and these items are this call's alone.
#[inline(always)]
pub(super) unsafe fn run_items<P: Parameters, const LANES: usize>(
    kernel: &impl Fn(P),
    bound: P::Bound,
    lanes: &mut P::Lanes<LANES>,
    grid: &Grid,
    Range { start: mut first, end }: Range<usize>,
) {
    let extent @ [width, height, _] = grid.extent.map(|it| it as usize);
    let mut origin =
        if P::HAS_ITEM && first < end { coordinates(first, grid.across) } else { [0; 3] };
    macro_rules! items {
        ($len:expr, $lane:expr $(, inside: $($axis:literal)*)?) => {
            for offset in 0..$len {
                let (index, lane) = (first + offset, if LANES > 1 { $lane + offset } else { 0 });
                let origin = [origin[0] + offset, origin[1], origin[2]];
                // SAFETY: the run has been cut so that it touches no border of these axes.
                $($(unsafe { assert_unchecked(is_inside(origin[$axis], extent[$axis])) };)*)?
                let at = Position { index, origin, size: [1; 3], lane, extent, blocks: 0 };
                // SAFETY: the item is this call's, and its lane is below `LANES`.
                (*kernel)(unsafe { P::get::<LANES>(bound, lanes, &at) });
            }
        };
    }
    if const { LANES > 1 && !P::HAS_ITEM } {
        // A run starts at the first lane. Whole rounds keep the lanes in registers.
        while end - first >= LANES {
            items!(LANES, 0);
            first += LANES;
        }
    }
    while first < end {
        let (lane, mut len) = (first % LANES, end - first);
        if LANES > 1 {
            len = len.min(LANES - lane);
        }
        if P::HAS_ITEM {
            len = len.min(width - origin[0]);
        }
        if const { !(P::HAS_ITEM && P::HAS_SLICE) } {
            items!(len, lane);
        } else if is_inside(origin[0], width) {
            len = len.min(width - 1 - origin[0]);
            if is_inside(origin[1], height) {
                items!(len, lane, inside: 0 1);
            } else {
                items!(len, lane, inside: 0);
            }
        } else {
            len = 1;
            items!(1, lane);
        }
        first += len;
        origin = match origin {
            [x, y, z] if x + len < width => [x + len, y, z],
            [_, y, z] if y + 1 < height => [0, y + 1, z],
            [.., z] => [0, 0, z + 1],
        };
    }
}
