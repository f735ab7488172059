//! The loops over a range of blocks.

use super::parameter::{Parameters, Position};
use crate::fault::{self, Fault};
use crate::interface::{DEFAULT_THREADS, Division, Grid};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicU32, Ordering::AcqRel};

/// Runs some blocks of a launch. If the grid has none, a reduction still gets a call for one.
///
/// # Safety
/// - `arguments` are laid out for `P`'s interface, with a grid from it, and buffers of at least the
///   lengths that it asks for.
/// - Nothing else writes those buffers meanwhile, or reads those that the kernel writes.
/// - The calls of one launch cover its blocks once.
/// - `kernel` keeps no parameter past its call.
#[inline]
pub unsafe fn run<P: Parameters>(
    kernel: &impl Fn(P),
    blocks: Range<u64>,
    arguments: &[u8],
) -> Result<(), Fault> {
    let blocks = blocks.start as usize..blocks.end as usize;
    // SAFETY: the caller vouches for the launch, and each build runs only where the CPU has its features.
    fault::catch(|| unsafe {
        #[cfg(target_arch = "x86_64")]
        match x86::level() {
            x86::Level::V4 => return x86::run_v4(kernel, blocks, arguments),
            x86::Level::V3 => return x86::run_v3(kernel, blocks, arguments),
            x86::Level::Baseline => {}
        }
        run_blocks(kernel, blocks, arguments);
    })
}

/// The same loops, compiled again for the higher levels of the x86-64 psABI.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Parameters, Range, run_blocks};
    use std::sync::LazyLock;

    #[derive(Clone, Copy)]
    pub(super) enum Level {
        Baseline,
        V3,
        V4,
    }

    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        match has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "popcnt") {
            true if has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") => Level::V4,
            true => Level::V3,
            false => Level::Baseline,
        }
    });

    #[inline]
    pub(super) fn level() -> Level {
        *LEVEL
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,f16c,fma,lzcnt,popcnt")]
    pub(super) unsafe fn run_v3<P: Parameters>(
        kernel: &impl Fn(P),
        blocks: Range<usize>,
        arguments: &[u8],
    ) {
        // SAFETY: the caller keeps the conditions of `run`.
        unsafe { run_blocks(kernel, blocks, arguments) }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,f16c,fma,lzcnt,popcnt")]
    #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
    pub(super) unsafe fn run_v4<P: Parameters>(
        kernel: &impl Fn(P),
        blocks: Range<usize>,
        arguments: &[u8],
    ) {
        // SAFETY: the caller keeps the conditions of `run`.
        unsafe { run_blocks(kernel, blocks, arguments) }
    }
}

/// # Safety
/// As [`run`].
#[inline(always)]
unsafe fn run_blocks<P: Parameters>(kernel: &impl Fn(P), blocks: Range<usize>, arguments: &[u8]) {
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
fn coordinates(index: usize, across: [u64; 2]) -> [usize; 3] {
    let [width, height] = across.map(|it| it as usize);
    if index < width {
        [index, 0, 0]
    } else {
        [index % width, index / width % height, index / width / height]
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

/// Calls the kernel for each item. The inner loop ends where a row or a round of the lanes does, so
/// that all it changes rises by one, and it can be vectorised.
///
/// # Safety
/// As [`run`], and these items are this call's alone.
#[inline(always)]
unsafe fn run_items<P: Parameters, const LANES: usize>(
    kernel: &impl Fn(P),
    bound: P::Bound,
    lanes: &mut P::Lanes<LANES>,
    grid: &Grid,
    Range { start: mut first, end }: Range<usize>,
) {
    let extent = grid.extent.map(|it| it as usize);
    let mut origin =
        if P::HAS_ITEM && first < end { coordinates(first, grid.across) } else { [0; 3] };
    macro_rules! items {
        ($len:expr, $lane:expr) => {
            for offset in 0..$len {
                let (index, lane) = (first + offset, if LANES > 1 { $lane + offset } else { 0 });
                let origin = [origin[0] + offset, origin[1], origin[2]];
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
            len = len.min(extent[0] - origin[0]);
        }
        items!(len, lane);
        first += len;
        origin = match origin {
            [x, y, z] if x + len < extent[0] => [x + len, y, z],
            [_, y, z] if y + 1 < extent[1] => [0, y + 1, z],
            [.., z] => [0, 0, z + 1],
        };
    }
}
