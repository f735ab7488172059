//! The spans that tile each chunk, linked by address and, when free, by size.

use super::allocation::FreeRange;
use super::bins::{Bins, MAX_BINNED, NONE, bin_of};
use super::sorted::{Key, Sorted};
use alloc::vec::Vec;
use core::iter::successors;

// What `Span::listing` holds in place of a bin's number.
const SORTED: u16 = u16::MAX - 3;
/// Sorted, and followed by a hole. Such a range is tried last in its chunk, since it alone can grow.
const TOP: u16 = u16::MAX - 2;
const TAKEN: u16 = u16::MAX - 1;
/// Taken, and standing for addresses with no memory behind them.
const HOLE: u16 = u16::MAX;

#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) offset: u64,
    pub(super) size: u64,
    pub(super) chunk: u32,
    pub(super) before: u32,
    pub(super) after: u32,
    previous_free: u32,
    next_free: u32,
    listing: u16,
    /// Its chunk's. Large ranges of a lower rank are tried first.
    rank: u8,
}

impl Span {
    fn key(&self, span: u32) -> Key {
        let tier = u16::from(self.rank) * 2 + u16::from(self.listing == TOP);
        Key { tier, size: self.size, chunk: self.chunk, offset: self.offset, span }
    }
}

/// No two free spans are ever neighbours.
#[derive(Debug)]
pub(super) struct Spans {
    all: Vec<Span>,
    unused: Vec<u32>,
    bins: Bins,
    sorted: Sorted,
}

impl core::ops::Index<u32> for Spans {
    type Output = Span;

    #[inline]
    fn index(&self, id: u32) -> &Span {
        &self.all[id as usize]
    }
}

impl Spans {
    pub(super) fn new() -> Self {
        Self { all: Vec::new(), unused: Vec::new(), bins: Bins::new(), sorted: Sorted::default() }
    }

    /// Whether ids remain for the few splits that one operation makes.
    #[inline]
    pub(super) fn has_room(&self) -> bool {
        self.all.len() - self.unused.len() < NONE as usize - 8
    }

    /// A taken span that covers a whole new chunk.
    pub(super) fn cover(&mut self, chunk: u32, size: u64, rank: u8) -> u32 {
        self.bins.extend_to(size);
        let (before, after, previous_free, next_free, listing) = (NONE, NONE, NONE, NONE, TAKEN);
        self.create(Span {
            offset: 0,
            size,
            chunk,
            before,
            after,
            previous_free,
            next_free,
            listing,
            rank,
        })
    }

    /// Forgets a taken span that covers a whole chunk.
    pub(super) fn discard(&mut self, id: u32) {
        self.unused.push(id);
    }

    #[inline]
    fn create(&mut self, span: Span) -> u32 {
        if let Some(id) = self.unused.pop() {
            self.all[id as usize] = span;
            return id;
        }
        self.all.push(span);
        (self.all.len() - 1) as u32
    }

    #[inline]
    pub(super) fn as_free(&self, id: u32) -> Option<FreeRange> {
        let span = self.all.get(id as usize).filter(|span| span.listing < TAKEN)?;
        Some(FreeRange { span: id, offset: span.offset, size: span.size })
    }

    /// Cuts a taken span after `size` bytes, and returns the taken remainder.
    #[inline]
    pub(super) fn split(&mut self, id: u32, size: u64) -> u32 {
        let whole = self[id];
        let offset = whole.offset + size;
        let rest = self.create(Span { offset, size: whole.size - size, before: id, ..whole });
        if let Some(next) = self.all.get_mut(whole.after as usize) {
            next.before = rest;
        }
        let first = &mut self.all[id as usize];
        (first.size, first.after) = (size, rest);
        rest
    }

    /// Extends a taken span over the taken one after it.
    #[inline]
    pub(super) fn absorb_next(&mut self, id: u32) {
        let absorbed = self[id].after;
        let Span { size, after, .. } = self[absorbed];
        if let Some(next) = self.all.get_mut(after as usize) {
            next.before = id;
        }
        let span = &mut self.all[id as usize];
        (span.size, span.after) = (span.size + size, after);
        self.unused.push(absorbed);
    }

    /// Takes `size` bytes at `offset` out of a free range, and leaves the rest free.
    #[inline]
    pub(super) fn carve(&mut self, range: FreeRange, offset: u64, size: u64) -> u32 {
        self.unlist(range.span);
        let mut id = range.span;
        if offset > range.offset {
            id = self.split(range.span, offset - range.offset);
            self.list(range.span);
        }
        if self[id].size > size {
            let rest = self.split(id, size);
            self.list(rest);
        }
        id
    }

    /// Frees a taken span, and returns the range that it has become part of.
    #[inline]
    pub(super) fn release(&mut self, mut id: u32) -> FreeRange {
        if let Some(next) = self.as_free(self[id].after) {
            self.unlist(next.span);
            self.absorb_next(id);
        }
        if let Some(previous) = self.as_free(self[id].before) {
            id = previous.span;
            self.unlist(id);
            self.absorb_next(id);
        }
        self.list(id);
        FreeRange { span: id, offset: self[id].offset, size: self[id].size }
    }

    /// Marks a taken span as a hole, until it is released. Its parts are holes too.
    #[cfg(feature = "std")]
    pub(super) fn mark_hole(&mut self, id: u32) {
        self.all[id as usize].listing = HOLE;
        if let Some(top) = self.as_free(self[id].before) {
            self.unlist(top.span);
            self.list(top.span);
        }
    }

    #[inline]
    fn list(&mut self, id: u32) {
        let Span { size, after, .. } = self[id];
        let is_top = self.all.get(after as usize).is_some_and(|next| next.listing == HOLE);
        if is_top || size > MAX_BINNED {
            let span = &mut self.all[id as usize];
            span.listing = if is_top { TOP } else { SORTED };
            return self.sorted.insert(span.key(id));
        }
        let bin = bin_of(size);
        let head = self.bins.head(bin);
        if let Some(head) = self.all.get_mut(head as usize) {
            head.previous_free = id;
        }
        let span = &mut self.all[id as usize];
        (span.previous_free, span.next_free, span.listing) = (NONE, head, bin as u16);
        self.bins.set_head(bin, id);
    }

    #[inline]
    fn unlist(&mut self, id: u32) {
        let span @ Span { previous_free, next_free, listing: bin, .. } = self[id];
        self.all[id as usize].listing = TAKEN;
        if bin >= SORTED {
            return self.sorted.remove(span.key(id));
        }
        if let Some(next) = self.all.get_mut(next_free as usize) {
            next.previous_free = previous_free;
        }
        match self.all.get_mut(previous_free as usize) {
            Some(previous) => previous.next_free = next_free,
            None => self.bins.set_head(bin as usize, next_free),
        }
    }

    /// The non-empty bins that can hold a range of `size` bytes or more, smallest first.
    #[inline]
    pub(super) fn bins_from(&self, size: u64) -> impl Iterator<Item = usize> {
        let mut from = bin_of(size);
        core::iter::from_fn(move || {
            let bin = self.bins.first_from(from)?;
            from = bin + 1;
            Some(bin)
        })
    }

    #[inline]
    pub(super) fn in_bin(&self, bin: usize) -> impl Iterator<Item = FreeRange> {
        successors(self.as_free(self.bins.head(bin)), |at| self.as_free(self[at.span].next_free))
    }

    /// The free ranges that have no bin and hold `size` bytes, in the order to try them.
    pub(super) fn sorted_from(&self, size: u64) -> impl Iterator<Item = FreeRange> {
        self.sorted.from(size)
    }

    /// For each rank, the largest `count` ranges that a hole follows.
    #[cfg(feature = "std")]
    pub(super) fn largest_tops(&self, count: usize) -> impl Iterator<Item = FreeRange> {
        let tops = self.sorted.largest_of_tiers(count).filter(|(tier, _)| tier % 2 == 1);
        tops.map(|(_, range)| range)
    }

    pub(super) fn largest_free(&self) -> u64 {
        let sorted =
            self.sorted.largest_of_tiers(1).map(|(_, range)| range.size).max().unwrap_or(0);
        let last_bin = self.bins.last().filter(|_| sorted < MAX_BINNED);
        let binned = last_bin.into_iter().flat_map(|bin| self.in_bin(bin));
        binned.map(|range| range.size).fold(sorted, u64::max)
    }
}
