//! The free blocks that one thread keeps at hand.

use super::central::Central;
use super::record::Slot;
use super::size_class::{CLASSES, Class, GRANULE, SMALL_BYTES, Shape, Span};
use super::stats::Tally;
use std::array::from_fn;

/// Larger blocks always go back to the arena.
const MEDIUM_BYTES: u64 = 1 << 20;
/// Each doubling of medium sizes has 2³ shelves.
const SHELF_BITS: u32 = 3;
const SHELVES: usize = (((MEDIUM_BYTES / SMALL_BYTES).ilog2() as usize) << SHELF_BITS) + 1;
const SHELF_BLOCKS: usize = 8;

/// Small blocks sit in a magazine for each class. Medium blocks keep their exact size, so that
/// caching them wastes nothing when sizes repeat, and sit on shelves of similar sizes.
#[repr(align(128))]
pub(super) struct ThreadCache {
    pub(super) tally: Tally,
    shelved_bytes: u64,
    shelf_allowance: u64,
    /// A magazine's capacity is its limit. It is zero until first use.
    magazines: [Vec<Slot>; CLASSES],
    shelves: [Vec<Slot>; SHELVES],
}

#[inline(always)]
fn shelf_of(bytes: u64) -> usize {
    let shift = bytes.ilog2() - SHELF_BITS;
    let first_shift = SMALL_BYTES.ilog2() - SHELF_BITS;
    (((shift - first_shift) as usize) << SHELF_BITS) + (bytes >> shift) as usize - (1 << SHELF_BITS)
}

fn magazine_limit(class: Class) -> usize {
    if cfg!(loom) { 2 } else { ((512 << 10) / class.bytes()).min(64) as usize }
}

impl ThreadCache {
    pub(super) fn new() -> Self {
        Self {
            tally: Tally::default(),
            shelved_bytes: 0,
            shelf_allowance: 0,
            magazines: from_fn(|_| Vec::new()),
            shelves: from_fn(|_| Vec::new()),
        }
    }

    #[inline(always)]
    pub(super) fn take(&mut self, shape: Shape) -> Option<Slot> {
        match shape {
            Shape::Small(class) => self.magazines[class.index()].pop(),
            Shape::Large(span) => self.take_medium(span),
        }
    }

    #[inline]
    fn take_medium(&mut self, span: Span) -> Option<Slot> {
        if span.bytes > MEDIUM_BYTES {
            return None;
        }
        let fits = |slot: &mut Slot| {
            slot.record.stride() >= span.bytes
                && (span.align == GRANULE || slot.record.base() & (span.align - 1) == 0)
        };
        let mut nearest = self.shelves.iter_mut().skip(shelf_of(span.bytes)).take(2);
        let slot = nearest.find_map(|shelf| shelf.pop_if(fits))?;
        self.shelved_bytes -= slot.record.stride();
        Some(slot)
    }

    /// Keeps a free block, unless there is no room for it.
    #[inline(always)]
    pub(super) fn keep(&mut self, slot: Slot) -> bool {
        let Some(class) = slot.record.class else { return self.keep_medium(slot) };
        let magazine = &mut self.magazines[class.index()];
        let has_room = magazine.len() < magazine.capacity();
        if has_room {
            magazine.push(slot);
        }
        has_room
    }

    #[inline]
    fn keep_medium(&mut self, slot: Slot) -> bool {
        let bytes = slot.record.stride();
        if bytes > MEDIUM_BYTES || self.shelved_bytes + bytes > self.shelf_allowance {
            return false;
        }
        let shelf = &mut self.shelves[shelf_of(bytes)];
        let has_room = shelf.len() < SHELF_BLOCKS;
        if has_room {
            shelf.push(slot);
            self.shelved_bytes += bytes;
        }
        has_room
    }

    /// Hands the counts over, and learns how much this cache may hold.
    #[inline]
    pub(super) fn report(&mut self, central: &mut Central) {
        central.tally.absorb(&mut self.tally);
        self.shelf_allowance = central.shelf_allowance();
    }

    /// Fills an empty magazine half way, from slabs that exist already.
    pub(super) fn refill(&mut self, class: Class, central: &mut Central) {
        let magazine = &mut self.magazines[class.index()];
        let limit = magazine_limit(class);
        magazine.reserve_exact(limit - magazine.len());
        let wanted = (limit / 2).saturating_sub(magazine.len());
        magazine.extend(std::iter::from_fn(|| central.main.take_from_slab(class)).take(wanted));
    }

    /// Takes a block that [`keep`](Self::keep) refused.
    pub(super) fn overflow(&mut self, slot: Slot, central: &mut Central) {
        let Some(class) = slot.record.class else { return central.put(slot) };
        let magazine = &mut self.magazines[class.index()];
        let oldest_half = ..magazine.len() / 2;
        magazine.drain(oldest_half).for_each(|slot| central.put(slot));
        magazine.reserve_exact(magazine_limit(class) - magazine.len());
        magazine.push(slot);
    }

    pub(super) fn drain(&mut self, central: &mut Central) {
        for blocks in self.magazines.iter_mut().chain(&mut self.shelves) {
            blocks.drain(..).for_each(|slot| central.put(slot));
        }
        self.shelved_bytes = 0;
    }

    pub(super) fn bytes(&self) -> u64 {
        let small = Class::all().map(|c| c.bytes() * self.magazines[c.index()].len() as u64);
        self.shelved_bytes + small.sum::<u64>()
    }
}
