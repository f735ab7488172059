//! A zone is an arena with memory of its own. Small and large spans have one each, so that a few
//! small blocks that live long cannot pin the memory of large ones.

mod address_space;
mod history;
mod idle_ages;
mod idle_ranges;

pub(crate) use address_space::{AddressSpace, Claim, Extent, Mapping, MappingSite};
pub(crate) use history::MAX_REBUILDS;

use crate::arena::{Allocation, Arena, FreeRange, SLAB_BYTES};
use crate::pool::lookup::ChunkArena;
use crate::pool::size_class::Span;
use history::History;
use idle_ages::IdleAges;
use idle_ranges::IdleRanges;
use std::ops::{Index, IndexMut};

/// The largest span of the small zone. Every slab is smaller.
pub(crate) const SMALL_ZONE_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ZoneId {
    Small,
    Large,
    /// Its chunks are spans of the other two.
    Reserve,
}

impl ZoneId {
    /// The zones that get their memory from the backing.
    pub(crate) const BACKED: [Self; 2] = [Self::Large, Self::Small];

    #[inline]
    pub(crate) fn of(span: Span) -> Self {
        if span.bytes <= SMALL_ZONE_BYTES { Self::Small } else { Self::Large }
    }
}

pub(crate) struct Zone {
    pub(crate) id: ZoneId,
    pub(crate) arena: ChunkArena,
    /// Only with virtual memory.
    pub(crate) space: Option<AddressSpace>,
    /// Bytes in spans that are in use.
    pub(crate) used: u64,
    /// Bytes in chunks or extents.
    pub(crate) held: u64,
    /// Bytes in chunks that hold no span. It stays zero with virtual memory.
    pub(crate) idle_chunk_bytes: u64,
    pub(crate) idle: IdleRanges,
    pub(crate) ages: IdleAges,
    pub(crate) history: History,
}

impl Zone {
    pub(crate) fn new(id: ZoneId, space: Option<AddressSpace>) -> Self {
        Self {
            id,
            arena: Arena::new(),
            space,
            used: 0,
            held: 0,
            idle_chunk_bytes: 0,
            idle: IdleRanges::default(),
            ages: IdleAges::default(),
            history: History::default(),
        }
    }

    /// Puts `bytes` at `offset` of a free range to use.
    #[inline]
    pub(crate) fn allocate(&mut self, range: FreeRange, offset: u64, bytes: u64) -> Allocation {
        let span = self.claim(range, offset, bytes);
        if !self.ages.is_empty() {
            self.ages.forget(self.arena.address(&span), bytes);
        }
        self.history.note_span(self.used, bytes);
        self.used += bytes;
        span
    }

    #[inline]
    pub(crate) fn free(&mut self, span: Allocation) {
        self.used -= span.size();
        self.release(span);
    }

    /// Takes part of a free range out of the arena, without counting it as used.
    #[inline]
    pub(crate) fn claim(&mut self, range: FreeRange, offset: u64, bytes: u64) -> Allocation {
        if self.is_idle_chunk(range) {
            self.idle_chunk_bytes -= range.size;
        }
        let span = self.arena.claim(range, offset, bytes);
        if range.size > SLAB_BYTES && self.space.is_some() {
            for rest in self.arena.free_neighbours(&span).into_iter().flatten() {
                self.idle.note(rest.span);
            }
        }
        span
    }

    /// Undoes a [claim](Self::claim), or adds memory that has just been obtained.
    #[inline]
    pub(crate) fn release(&mut self, span: Allocation) {
        let range = self.arena.release(span);
        if self.is_idle_chunk(range) {
            self.idle_chunk_bytes += range.size;
            self.idle.note(range.span);
        } else if range.size >= SLAB_BYTES && self.space.is_some() {
            self.idle.note(range.span);
        }
    }

    pub(crate) fn grew_by(&mut self, bytes: u64) {
        self.held += bytes;
        self.history.peak_held = self.history.peak_held.max(self.held);
    }

    #[inline]
    pub(crate) fn is_idle_chunk(&self, range: FreeRange) -> bool {
        self.space.is_none() && self.arena.is_whole_chunk(range)
    }

    /// The offset in its chunk of an address that lies in `range`.
    pub(crate) fn offset_in(&self, range: FreeRange, address: u64) -> u64 {
        range.offset + (address - self.arena.range_address(range))
    }

    /// Whether `span` and all spans in use have one size. Memory is then obtained in multiples of
    /// that size, so that equal blocks fill a budget or a device to the last byte.
    pub(crate) fn holds_only(&self, span: Span) -> bool {
        self.used == 0 || self.history.only_size == span.bytes
    }

    /// The bytes that a rebuild has left to be obtained.
    pub(crate) fn take_refill(&mut self) -> u64 {
        std::mem::take(&mut self.history.refill_to).saturating_sub(self.held)
    }

    /// Forgets the workload that the zone's memory was obtained for.
    pub(crate) fn forget_peaks(&mut self) {
        let History { only_size, first_sizes, .. } = std::mem::take(&mut self.history);
        let (peak_used, peak_held) = (self.used, self.held);
        self.history =
            History { peak_used, peak_held, only_size, first_sizes, ..History::default() };
    }

    /// The address space and the arena of a zone on virtual memory.
    pub(crate) fn mapped(&mut self) -> (&mut AddressSpace, &mut ChunkArena) {
        (self.space.as_mut().expect("only a virtual backing maps memory"), &mut self.arena)
    }
}

impl Index<ZoneId> for [Zone; 3] {
    type Output = Zone;

    #[inline(always)]
    fn index(&self, id: ZoneId) -> &Zone {
        &self[id as usize]
    }
}

impl IndexMut<ZoneId> for [Zone; 3] {
    #[inline(always)]
    fn index_mut(&mut self, id: ZoneId) -> &mut Zone {
        &mut self[id as usize]
    }
}
