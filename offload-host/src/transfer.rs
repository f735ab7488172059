//! Copies and fills. Large ones are spread over the cores.

use crate::memory::pointer;
use crate::team::Team;
use offload_hal::{Endpoint, Extent, HostPtr, Pitch, PitchedCopy, PitchedFill, Place, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Work is spread over the cores in pieces of this size.
const PIECE_BYTES: u64 = 512 << 10;
/// A short row costs as much as a whole cache line does.
const LEAST_ROW_COST: u64 = 64;

/// Whether moving these bytes is worth waking a thread for.
#[inline]
pub(crate) fn is_long(extent: Extent) -> bool {
    extent.width.max(LEAST_ROW_COST).saturating_mul(extent.rows()) >= PIECE_BYTES
}

#[inline]
fn start_of(end: Endpoint) -> *mut u8 {
    match end {
        Endpoint::Place(place) => pointer(place.address),
        Endpoint::Pageable(host) => host.as_ptr(),
    }
}

/// An address of this back end is a pointer, even in memory that was imported with no mapping.
fn as_pageable(end: Endpoint) -> Endpoint {
    HostPtr::new(start_of(end)).map_or(end, Endpoint::Pageable)
}

/// # Safety
/// These are the parts of a valid copy.
#[inline]
pub(crate) unsafe fn copy(team: &Arc<Team>, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
    in_pieces(team, size, PIECE_BYTES, |offset, length| {
        let (to, from) = (start_of(to.advance(offset)), start_of(from.advance(offset)));
        // SAFETY: it is a piece of two valid ranges that do not overlap.
        unsafe { to.copy_from_nonoverlapping(from, length as usize) };
    })
}

/// # Safety
/// These are the parts of a valid fill.
pub(crate) unsafe fn fill(team: &Arc<Team>, to: Place, pattern: &[u8], size: u64) -> Result<()> {
    let piece = PIECE_BYTES.next_multiple_of(pattern.len() as u64);
    in_pieces(team, size, piece, |offset, length| {
        // SAFETY: it is a piece of a valid range, and a whole number of patterns long.
        unsafe { repeat(pointer(to.address.offset(offset)), length as usize, pattern) }
    })
}

/// # Safety
/// The copy is valid.
pub(crate) unsafe fn copy_rows(team: &Arc<Team>, copy: &PitchedCopy) -> Result<()> {
    let copy = PitchedCopy { to: as_pageable(copy.to), from: as_pageable(copy.from), ..*copy };
    // SAFETY: the CPU reaches all memory of this back end, and each piece is part of a valid copy.
    in_boxes(team, copy.extent, |origin, extent| unsafe { copy.part(origin, extent).run_on_cpu() })
}

/// # Safety
/// These are the parts of a valid fill.
pub(crate) unsafe fn fill_rows(team: &Arc<Team>, rows: &PitchedFill, pattern: &[u8]) -> Result<()> {
    in_boxes(team, rows.extent, |origin, extent| {
        let first = rows.to.advance(rows.pitch.offset(origin));
        // SAFETY: the piece's rows are valid, and each is a whole number of patterns long.
        unsafe {
            repeat(pointer(first.address), extent.width as usize, pattern);
            // With a pitch of zero, every row is copied from the first.
            let (from_first, first) = (Pitch { row: 0, plane: 0 }, as_pageable(first.into()));
            let copy = PitchedCopy::new((first, rows.pitch), (first, from_first), extent);
            copy.part([0, 1, 0], Extent { height: extent.height - 1, depth: 1, ..extent })
                .run_on_cpu();
        }
    })
}

/// Calls `work` with the first unit and the length of pieces that cover `units` once.
#[inline]
fn in_pieces(
    team: &Arc<Team>,
    units: u64,
    piece: u64,
    work: impl Fn(u64, u64) + Sync,
) -> Result<()> {
    if units < 2 * piece {
        work(0, units);
        return Ok(());
    }
    let run = |pieces: std::ops::Range<u64>| {
        let start = pieces.start * piece;
        work(start, units.min(pieces.end * piece) - start);
        Ok(())
    };
    team.spread(0..units.div_ceil(piece), &run).map(drop)
}

/// Calls `work` with the origin and the extent of runs of whole rows, each within one plane.
fn in_boxes(
    team: &Arc<Team>,
    extent: Extent,
    work: impl Fn([u64; 3], Extent) + Sync,
) -> Result<()> {
    let rows_per_piece = PIECE_BYTES.div_ceil(extent.width.max(LEAST_ROW_COST));
    in_pieces(team, extent.rows(), rows_per_piece, |first, count| {
        let (mut y, mut z, mut left) = (first % extent.height, first / extent.height, count);
        while left > 0 {
            let height = left.min(extent.height - y);
            work([0, y, z], Extent { height, depth: 1, ..extent });
            (y, z, left) = (0, z + 1, left - height);
        }
    })
}

/// # Safety
/// `length` bytes at `to` are writable, and a non-zero multiple of the pattern's length.
unsafe fn repeat(to: *mut u8, length: usize, pattern: &[u8]) {
    /// The source of the copies stops doubling here, so that it stays in the first-level cache.
    const SOURCE_BYTES: usize = 8 << 10;
    // SAFETY: every write ends within `length`, and every read is of bytes already written.
    unsafe {
        // As on a GPU, one word is one store, so a thread may watch it meanwhile.
        if length == 4 && to.cast::<u32>().is_aligned() {
            let word = u32::from_ne_bytes(std::array::from_fn(|at| pattern[at % pattern.len()]));
            return AtomicU32::from_ptr(to.cast()).store(word, Relaxed);
        }
        if pattern.iter().all(|byte| *byte == pattern[0]) {
            return to.write_bytes(pattern[0], length);
        }
        to.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
        let (mut done, mut source) = (pattern.len(), pattern.len());
        while done < length {
            let step = source.min(length - done);
            to.add(done).copy_from_nonoverlapping(to, step);
            done += step;
            source = if source < SOURCE_BYTES { done } else { source };
        }
    }
}
