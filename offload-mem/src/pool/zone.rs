//! A zone is an arena with memory of its own. Small and large spans have one each, so that a few
//! small blocks that live long cannot pin the memory of large ones.

use super::address_space::AddressSpace;
use super::idle::IdleRanges;
use super::layout::Layout;
use super::record::ChunkRecord;
use super::size_class::Span;
use super::store::Stored;
use super::sweep::IdleAges;
use crate::arena::{Allocation, Arena, FreeRange, SLAB_BYTES};
use std::ops::{Index, IndexMut};

pub(super) type ChunkArena = Arena<Stored<ChunkRecord>>;

/// The largest span of the small zone. Every slab is smaller.
pub(super) const SMALL_ZONE_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ZoneId {
    Small,
    Large,
    /// Its chunks are spans of the other two.
    Reserve,
}

impl ZoneId {
    /// The zones that get their memory from the backing.
    pub(super) const BACKED: [Self; 2] = [Self::Large, Self::Small];

    #[inline]
    pub(super) fn of(span: Span) -> Self {
        if span.bytes <= SMALL_ZONE_BYTES { Self::Small } else { Self::Large }
    }
}

pub(super) struct Zone {
    pub(super) id: ZoneId,
    pub(super) arena: ChunkArena,
    /// Only with virtual memory.
    pub(super) space: Option<AddressSpace>,
    /// Bytes in spans that are in use.
    pub(super) used: u64,
    /// Bytes in chunks or extents.
    pub(super) held: u64,
    /// Bytes in chunks that hold no span. It stays zero with virtual memory.
    pub(super) idle_chunk_bytes: u64,
    pub(super) idle: IdleRanges,
    pub(super) ages: IdleAges,
    pub(super) layout: Layout,
}

impl Zone {
    pub(super) fn new(id: ZoneId, space: Option<AddressSpace>) -> Self {
        Self {
            id,
            arena: Arena::new(),
            space,
            used: 0,
            held: 0,
            idle_chunk_bytes: 0,
            idle: IdleRanges::default(),
            ages: IdleAges::default(),
            layout: Layout::default(),
        }
    }

    /// Puts `bytes` at `offset` of a free range to use.
    #[inline]
    pub(super) fn allocate(&mut self, range: FreeRange, offset: u64, bytes: u64) -> Allocation {
        let span = self.claim(range, offset, bytes);
        if !self.ages.is_empty() {
            self.ages.forget(self.arena.address(&span), bytes);
        }
        self.layout.note_span(self.used, bytes);
        self.used += bytes;
        span
    }

    #[inline]
    pub(super) fn free(&mut self, span: Allocation) {
        self.used -= span.size();
        self.release(span);
    }

    /// Takes part of a free range out of the arena, without counting it as used.
    #[inline]
    pub(super) fn claim(&mut self, range: FreeRange, offset: u64, bytes: u64) -> Allocation {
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
    pub(super) fn release(&mut self, span: Allocation) {
        let range = self.arena.release(span);
        if self.is_idle_chunk(range) {
            self.idle_chunk_bytes += range.size;
            self.idle.note(range.span);
        } else if range.size >= SLAB_BYTES && self.space.is_some() {
            self.idle.note(range.span);
        }
    }

    pub(super) fn grew_by(&mut self, bytes: u64) {
        self.held += bytes;
        self.layout.peak_held = self.layout.peak_held.max(self.held);
    }

    #[inline]
    pub(super) fn is_idle_chunk(&self, range: FreeRange) -> bool {
        self.space.is_none() && self.arena.is_whole_chunk(range)
    }

    /// The offset in its chunk of an address that lies in `range`.
    pub(super) fn offset_in(&self, range: FreeRange, address: u64) -> u64 {
        range.offset + (address - self.arena.range_address(range))
    }

    /// The address space and the arena of a zone on virtual memory.
    pub(super) fn mapped(&mut self) -> (&mut AddressSpace, &mut ChunkArena) {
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
