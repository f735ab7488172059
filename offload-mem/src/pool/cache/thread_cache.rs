//! The free blocks that one thread keeps at hand.

use crate::pool::central::{Central, Change, Tally};
use crate::pool::interface::{Address, Holder};
use crate::pool::lookup::{ObservedBlock, Slot};
use crate::pool::size_class::{CLASSES, Class, MAX_SMALL_ALIGN, MEDIUM_BYTES, SMALL_BYTES, Span};
use crate::pool::zone::{SMALL_ZONE_BYTES, ZoneId};
use std::hint::select_unpredictable;

/// Each doubling of medium sizes has 2³ bins, so their edges are multiples of 4 KiB.
const MEDIUM_BIN_BITS: u32 = 3;
const MEDIUM_BIN_UNIT: u64 = SMALL_BYTES >> MEDIUM_BIN_BITS;
const MEDIUM_BIN_BLOCKS: usize = 8;
/// A power of two, so that indexing needs no check. The last few stay empty.
const BINS: usize = 128;

static MEDIUM_BIN_OF: [u8; (MEDIUM_BYTES / MEDIUM_BIN_UNIT) as usize] = {
    let mut table = [0; (MEDIUM_BYTES / MEDIUM_BIN_UNIT) as usize];
    let mut units = 1 << MEDIUM_BIN_BITS;
    while units < table.len() {
        let doublings = units.ilog2() - MEDIUM_BIN_BITS;
        let bin = ((doublings as usize) << MEDIUM_BIN_BITS) + (units >> doublings)
            - (1 << MEDIUM_BIN_BITS);
        table[units] = (CLASSES + bin) as u8;
        units += 1;
    }
    table
};

/// The bins are a magazine for each small class, and then the bins of medium blocks. Medium blocks
/// keep their exact size, so caching them wastes nothing when sizes repeat. Both sorts take the same
/// path, with no branch between them to mispredict.
#[repr(align(128))]
pub(crate) struct ThreadCache {
    pub(crate) tally: Tally,
    /// The last block that it issued, which spares a temporary's free the lookup. If that block has
    /// changed since, its generation tells.
    pub(crate) newest: Option<ObservedBlock>,
    pub(crate) bytes: u64,
    /// Past this many bytes, it takes no more medium blocks.
    allowance: u64,
    /// The largest block that goes in a bin.
    largest_binned: u64,
    /// Freed straight after it was allocated, and only for a request of the same size that comes
    /// next. So it is the block that best fit would choose.
    last_large: Option<Slot>,
    largest: u64,
    /// A bin's capacity is its limit. It is zero until first use.
    bins: [Vec<Slot>; BINS],
}

/// For a `last_byte` below 1 MiB.
#[inline(always)]
fn bin_of(last_byte: u64) -> usize {
    let medium = MEDIUM_BIN_OF[(last_byte % MEDIUM_BYTES / MEDIUM_BIN_UNIT) as usize].into();
    select_unpredictable(last_byte < SMALL_BYTES, Class::holding(last_byte).index(), medium) % BINS
}

fn magazine_limit(class: Class) -> usize {
    if cfg!(loom) { 2 } else { ((512 << 10) / class.bytes()).min(64) as usize }
}

impl ThreadCache {
    pub(crate) fn new() -> Self {
        let bins = std::array::from_fn(|_| Vec::new());
        let tally = Tally::default();
        Self {
            tally,
            newest: None,
            bytes: 0,
            allowance: 0,
            largest_binned: 0,
            last_large: None,
            largest: 0,
            bins,
        }
    }

    /// Also `None` for a request that is not valid.
    #[inline(always)]
    pub(crate) fn take(&mut self, size: u64, align: u64) -> Option<Slot> {
        let last_byte = size.saturating_sub(1) | align.wrapping_sub(1);
        if !align.is_power_of_two() || align > MAX_SMALL_ALIGN || last_byte >= MEDIUM_BYTES {
            return None;
        }
        let own = bin_of(last_byte);
        let too_short = self.bins[own].last().map_or(0, |slot| slot.capacity) < size;
        let bin = &mut self.bins[(own + usize::from(too_short & (own >= CLASSES))) % BINS];
        let slot = bin.pop_if(|slot| slot.address.0 & (align - 1) == 0)?;
        self.bytes -= slot.capacity;
        Some(slot)
    }

    #[inline(always)]
    pub(crate) fn issue(&mut self, slot: Slot, holder: Holder, size: u64) -> Address {
        self.tally.count(Change::Issued(size));
        self.newest.insert(slot.issue(holder, size)).base()
    }

    /// Keeps a free block, unless there is no room for it.
    #[inline(always)]
    pub(crate) fn keep(&mut self, slot: Slot) -> bool {
        let (bin, bytes) = (&mut self.bins[bin_of(slot.capacity - 1)], self.bytes + slot.capacity);
        let allowance =
            select_unpredictable(slot.capacity <= SMALL_BYTES, u64::MAX, self.allowance);
        let has_room = slot.capacity <= self.largest_binned
            && bytes <= allowance
            && bin.len() < bin.capacity();
        if has_room {
            bin.push(slot);
            self.bytes = bytes;
        }
        has_room
    }

    #[inline]
    pub(crate) fn take_large(&mut self, span: Span) -> Option<Slot> {
        let fits =
            |slot: &mut Slot| slot.capacity == span.bytes && slot.address.0 & (span.align - 1) == 0;
        let slot = self.last_large.take_if(fits)?;
        self.bytes -= slot.capacity;
        Some(slot)
    }

    #[inline]
    pub(crate) fn keep_large(&mut self, slot: Slot) -> bool {
        let has_room = self.last_large.is_none()
            && self.newest.is_some_and(|newest| newest.base() == slot.address)
            && slot.capacity > self.largest_binned
            && slot.capacity <= self.largest;
        if has_room {
            self.last_large = Some(slot);
            self.bytes += slot.capacity;
        }
        has_room
    }

    /// Hands the counts and the large block over, and learns how much this cache may hold.
    #[inline]
    pub(crate) fn report(&mut self, central: &mut Central) {
        central.tally.absorb(&mut self.tally);
        self.newest = None;
        (self.allowance, self.largest) = (central.cache_allowance(), central.largest_cached());
        if let Some(slot) = self.last_large.take() {
            self.bytes -= slot.capacity;
            central.put(slot);
        }
        if self.largest_binned != central.largest_binned {
            self.change_largest_binned(central);
        }
    }

    #[cold]
    fn change_largest_binned(&mut self, central: &mut Central) {
        self.largest_binned = central.largest_binned;
        self.drain_zone(ZoneId::Large, central);
    }

    /// Fills a magazine half way, from slabs that exist already.
    pub(crate) fn refill(&mut self, class: Class, central: &mut Central) {
        let (magazine, limit) = (&mut self.bins[class.index()], magazine_limit(class));
        magazine.reserve_exact(limit.saturating_sub(magazine.len()));
        while magazine.len() < limit / 2
            && let Some(slot) = central.main.take_from_slab(class)
        {
            magazine.push(slot);
            self.bytes += slot.capacity;
        }
    }

    /// Takes a block that [`keep`](Self::keep) refused.
    pub(crate) fn overflow(&mut self, slot: Slot, central: &mut Central) {
        let bin = &mut self.bins[bin_of(slot.capacity - 1)];
        if let Some(class) = slot.record.class {
            for old in bin.drain(..bin.len() / 2) {
                self.bytes -= old.capacity;
                central.put(old);
            }
            bin.reserve_exact(magazine_limit(class).saturating_sub(bin.len()));
        } else if bin.capacity() == 0 && (SMALL_BYTES + 1..=MEDIUM_BYTES).contains(&slot.capacity) {
            bin.reserve_exact(MEDIUM_BIN_BLOCKS);
        }
        if !self.keep(slot) {
            central.put(slot);
        }
    }

    pub(crate) fn drain(&mut self, central: &mut Central) {
        ZoneId::BACKED.into_iter().for_each(|zone| self.drain_zone(zone, central));
    }

    /// Empties the bins whose sizes belong to `zone`.
    pub(crate) fn drain_zone(&mut self, zone: ZoneId, central: &mut Central) {
        // Blocks of the largest size of the small zone end its last bin.
        let (small, large) = self.bins.split_at_mut(bin_of(SMALL_ZONE_BYTES));
        for bin in if zone == ZoneId::Small { small } else { large } {
            while let Some(slot) = bin.pop() {
                self.bytes -= slot.capacity;
                central.put(slot);
            }
        }
    }

    /// Drains the cache, and leaves it no room until it next [overflows](Self::overflow).
    pub(crate) fn close(&mut self, central: &mut Central) {
        self.drain(central);
        self.bins.fill_with(Vec::new);
    }
}
