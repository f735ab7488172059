//! The arena: chunks, and the choice of where a block goes.

use super::allocation::{Allocation, ArenaError, FreeRange};
use super::bins::NONE;
use super::spans::Spans;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The unit in which memory is mapped and looked up: 2 MiB.
pub const SLAB_BYTES: u64 = 2 << 20;

/// How many ranges of like size are tried before larger ones, which keeps allocation quick.
const CANDIDATES: usize = 8;

/// Allocates offsets inside chunks, each described by a `C` of the caller's, such as a buffer.
#[derive(Debug)]
pub struct Arena<C> {
    id: u32,
    spans: Spans,
    chunks: Vec<Option<Chunk<C>>>,
    vacant_chunks: Vec<u32>,
    capacity: u64,
    allocated: u64,
}

#[derive(Debug)]
struct Chunk<C> {
    value: C,
    base: u64,
    /// Smaller blocks go here only as a last resort.
    least_block: u64,
}

/// Whether a block may go into a chunk that is kept for larger ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    #[cfg_attr(not(feature = "std"), expect(dead_code))]
    AmongEquals,
    Anywhere,
    /// Among equals, and only in a chunk that has no block.
    #[cfg_attr(not(feature = "std"), expect(dead_code))]
    Alone,
}

/// The least that an allocator holding `capacity` bytes should grow by.
pub(crate) fn chunk_step(capacity: u64) -> u64 {
    (capacity / 36).clamp(SLAB_BYTES, 512 * SLAB_BYTES).next_multiple_of(SLAB_BYTES)
}

impl<C> Default for Arena<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C> Arena<C> {
    /// An arena with no chunks.
    pub fn new() -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        Self {
            // Relaxed: only uniqueness matters.
            id: NEXT_ID.fetch_add(1, Relaxed),
            spans: Spans::new(),
            chunks: Vec::new(),
            vacant_chunks: Vec::new(),
            capacity: 0,
            allocated: 0,
        }
    }

    /// Adds a chunk of `size` bytes.
    pub fn add_chunk(&mut self, chunk: C, size: u64) -> Result<(), ArenaError> {
        let whole = self.add_taken_chunk(chunk, 0, size, 0)?;
        self.release(whole);
        Ok(())
    }

    /// Allocates `size` bytes at an offset that is a multiple of `align`.
    pub fn allocate(&mut self, size: u64, align: u64) -> Result<Allocation, ArenaError> {
        if size == 0 {
            return Err(ArenaError::ZeroSize);
        }
        if !align.is_power_of_two() {
            return Err(ArenaError::InvalidAlignment(align));
        }
        if !self.spans.has_room() {
            return Err(ArenaError::Full);
        }
        match self.find(size, align, Placement::Anywhere) {
            Some((range, offset)) => Ok(self.claim(range, offset, size)),
            None => {
                let rounded = size.checked_next_multiple_of(SLAB_BYTES).unwrap_or(size);
                let suggested = rounded.max(chunk_step(self.capacity));
                Err(ArenaError::NeedsChunk { least: size, suggested })
            }
        }
    }

    /// Frees a block. One that belongs to another arena comes back as the error.
    pub fn free(&mut self, block: Allocation) -> Result<(), Allocation> {
        if block.arena != self.id {
            return Err(block);
        }
        self.release(block);
        Ok(())
    }

    /// The chunk that holds `block`, or `None` if it belongs to another arena.
    pub fn chunk(&self, block: &Allocation) -> Option<&C> {
        (block.arena == self.id).then(|| &self.chunk_of(block.span).value)
    }

    /// Removes a chunk with no block in it, if there is one.
    pub fn take_idle_chunk(&mut self) -> Option<C> {
        let idle = self.free_ranges(1).find(|range| self.is_whole_chunk(*range))?;
        let whole = self.claim(idle, 0, idle.size);
        Some(self.remove_taken_chunk(whole))
    }

    /// Bytes in all chunks.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// Bytes in all blocks.
    pub fn allocated(&self) -> u64 {
        self.allocated
    }

    /// The size of the largest free range.
    pub fn largest_free(&self) -> u64 {
        self.spans.largest_free()
    }

    /// The free range for a block, and the block's offset in its chunk.
    #[inline]
    pub(crate) fn find(
        &self,
        size: u64,
        align: u64,
        placement: Placement,
    ) -> Option<(FreeRange, u64)> {
        if !self.spans.has_room() {
            return None;
        }
        let found = self.find_in_bins(size, align, placement, CANDIDATES);
        found.or_else(|| self.find_beyond_bins(size, align, placement))
    }

    #[inline(always)]
    fn find_in_bins(
        &self,
        size: u64,
        align: u64,
        placement: Placement,
        candidates: usize,
    ) -> Option<(FreeRange, u64)> {
        for bin in self.spans.bins_from(size) {
            let mut best = None::<(FreeRange, u64)>;
            for range in self.spans.in_bin(bin).take(candidates) {
                let is_better = best
                    .is_none_or(|(best, _)| (range.size, range.offset) < (best.size, best.offset));
                if range.size >= size && is_better {
                    best = self.admit(range, size, align, placement).or(best);
                }
            }
            if best.is_some() {
                return best;
            }
        }
        None
    }

    #[inline(never)]
    fn find_beyond_bins(
        &self,
        size: u64,
        align: u64,
        placement: Placement,
    ) -> Option<(FreeRange, u64)> {
        let admit = |range| self.admit(range, size, align, placement);
        let padded = size.saturating_add(align - 1);
        let best = self.spans.sorted_from(size).take(CANDIDATES).find_map(admit);
        best.or_else(|| self.spans.sorted_from(padded).find_map(admit))
            // Only a search that is about to fail tries every range of nearly the right size.
            .or_else(|| self.spans.sorted_from(size).find_map(admit))
            .or_else(|| self.find_in_bins(size, align, placement, usize::MAX))
    }

    #[inline]
    fn admit(
        &self,
        range: FreeRange,
        size: u64,
        align: u64,
        placement: Placement,
    ) -> Option<(FreeRange, u64)> {
        let is_equal = || size >= self.chunk_of(range.span).least_block;
        let is_allowed = match placement {
            Placement::Anywhere => true,
            Placement::AmongEquals => is_equal(),
            Placement::Alone => is_equal() && self.is_whole_chunk(range),
        };
        Some((range, is_allowed.then(|| self.fit(range, size, align))??))
    }

    /// The offset at which a block would lie in `range`.
    #[inline]
    fn fit(&self, range: FreeRange, size: u64, align: u64) -> Option<u64> {
        let spare = range.size.checked_sub(size)?;
        let address = self.chunk_of(range.span).base.wrapping_add(range.offset);
        let padding = address.wrapping_neg() & (align - 1);
        (padding <= spare).then(|| range.offset + padding)
    }

    #[inline]
    fn chunk_of(&self, span: u32) -> &Chunk<C> {
        let chunk = &self.chunks[self.spans[span].chunk as usize];
        chunk.as_ref().expect("a chunk outlives its spans")
    }

    /// The block whose [number](Allocation::into_number) is `span`.
    #[inline]
    pub(crate) fn allocation(&self, span: u32) -> Allocation {
        let (offset, size) = (self.spans[span].offset, self.spans[span].size);
        Allocation { arena: self.id, span, offset, size }
    }

    /// Adds a chunk as one block. Blocks in it are aligned as if it began at `base`. Its large
    /// free ranges are used only when those of every lower `rank` are too small.
    pub(crate) fn add_taken_chunk(
        &mut self,
        value: C,
        base: u64,
        size: u64,
        rank: u8,
    ) -> Result<Allocation, ArenaError> {
        if size == 0 {
            return Err(ArenaError::ZeroSize);
        }
        let capacity = self.capacity.checked_add(size).filter(|_| self.spans.has_room());
        self.capacity = capacity.ok_or(ArenaError::Full)?;
        self.allocated += size;
        let index = self.vacant_chunks.pop().unwrap_or_else(|| {
            self.chunks.push(None);
            (self.chunks.len() - 1) as u32
        });
        self.chunks[index as usize] = Some(Chunk { value, base, least_block: 0 });
        let span = self.spans.cover(index, size, rank);
        Ok(self.allocation(span))
    }

    /// Removes the chunk that `whole` covers.
    pub(crate) fn remove_taken_chunk(&mut self, whole: Allocation) -> C {
        let index = self.spans[whole.span].chunk;
        self.spans.discard(whole.span);
        self.vacant_chunks.push(index);
        self.capacity -= whole.size;
        self.allocated -= whole.size;
        self.chunks[index as usize].take().expect("a chunk outlives its spans").value
    }

    /// Allocates exactly the given part of a free range.
    #[inline]
    pub(crate) fn claim(&mut self, range: FreeRange, offset: u64, size: u64) -> Allocation {
        self.allocated += size;
        let span = self.spans.carve(range, offset, size);
        self.allocation(span)
    }

    /// Frees a block of this arena, and returns the range that it has become part of.
    #[inline]
    pub(crate) fn release(&mut self, block: Allocation) -> FreeRange {
        self.allocated -= block.size;
        self.spans.release(block.span)
    }

    #[inline]
    pub(crate) fn is_whole_chunk(&self, range: FreeRange) -> bool {
        let span = &self.spans[range.span];
        span.before == NONE && span.after == NONE
    }

    /// Every free range of `least` bytes or more.
    pub(crate) fn free_ranges(&self, least: u64) -> impl Iterator<Item = FreeRange> {
        let ranges = self.spans.bins_from(least).flat_map(|bin| self.spans.in_bin(bin));
        ranges.filter(move |range| range.size >= least).chain(self.spans.sorted_from(least))
    }
}

/// What only the pool needs.
#[cfg(feature = "std")]
impl<C> Arena<C> {
    /// The address of a block, in a chunk added at its real base.
    #[inline]
    pub(crate) fn address(&self, block: &Allocation) -> u64 {
        self.chunk_of(block.span).base + block.offset
    }

    /// Keeps the chunk around `block` for blocks of `least_block` bytes or more.
    pub(crate) fn keep_chunk_for(&mut self, block: &Allocation, least_block: u64) {
        let chunk = &mut self.chunks[self.spans[block.span].chunk as usize];
        chunk.as_mut().expect("a chunk outlives its spans").least_block = least_block;
    }

    #[inline]
    pub(crate) fn range_address(&self, range: FreeRange) -> u64 {
        self.chunk_of(range.span).base + range.offset
    }

    /// The free range that has the number `span` now, if any has. After a claim inside a range, its
    /// number is that of what is left at its front.
    pub(crate) fn free_range(&self, span: u32) -> Option<FreeRange> {
        self.spans.as_free(span)
    }

    /// Marks a block as addresses with no memory behind them. The free range before it is then
    /// the last of its rank to be used.
    pub(crate) fn mark_hole(&mut self, block: &Allocation) {
        self.spans.mark_hole(block.span);
    }

    /// For each rank, the largest `count` free ranges that a hole follows.
    pub(crate) fn largest_tops(&self, count: usize) -> impl Iterator<Item = FreeRange> {
        self.spans.largest_tops(count)
    }

    /// The free ranges just before and just after a block.
    pub(crate) fn free_neighbours(&self, block: &Allocation) -> [Option<FreeRange>; 2] {
        let span = &self.spans[block.span];
        [span.before, span.after].map(|neighbour| self.spans.as_free(neighbour))
    }

    /// Leaves `block` its first `size` bytes, and returns the rest if there is any.
    pub(crate) fn split_off(&mut self, block: &mut Allocation, size: u64) -> Option<Allocation> {
        let rest = (size < block.size).then(|| self.spans.split(block.span, size))?;
        block.size = size;
        Some(self.allocation(rest))
    }

    pub(crate) fn are_neighbours(&self, first: &Allocation, second: &Allocation) -> bool {
        self.spans[first.span].after == second.span
    }

    /// Makes one block of two neighbours.
    pub(crate) fn join(&mut self, first: Allocation, second: Allocation) -> Allocation {
        debug_assert!(self.are_neighbours(&first, &second));
        self.spans.absorb_next(first.span);
        self.allocation(first.span)
    }
}
