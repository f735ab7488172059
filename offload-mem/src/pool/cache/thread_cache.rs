//! The free blocks that one thread keeps at hand.

use crate::pool::central::{Central, Change, Tally};
use crate::pool::interface::{Address, Holder};
use crate::pool::lookup::{ObservedBlock, Phase, Slot};
use crate::pool::size_class::{CLASSES, Class, MAX_SMALL_ALIGN, MEDIUM_BYTES, SMALL_BYTES, Span};
use crate::pool::zone::{SMALL_ZONE_BYTES, ZoneId};
use std::hint::select_unpredictable;

/// Each doubling of medium sizes has 2³ bins, so their edges are multiples of 4 KiB.
const MEDIUM_BIN_BITS: u32 = 3;
const MEDIUM_BIN_UNIT: u64 = SMALL_BYTES >> MEDIUM_BIN_BITS;
/// More would spare the central lock a few calls, but make a pool on chunks hold more memory.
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
    newest: Option<Newest>,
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

/// The last block that the thread was given. A temporary is freed, and asked for again, with no lookup
/// and no bin. If another thread has freed the block meanwhile, its generation tells.
#[derive(Clone, Copy)]
struct Newest {
    /// Once this shows it free, it is the cache's, though the tally still counts it as live.
    block: ObservedBlock,
    size: u64,
    align: u64,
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

    /// Issues a block that is at hand. It is also `None` for a request that is not valid.
    #[inline(always)]
    pub(crate) fn allocate(&mut self, holder: Holder, size: u64, align: u64) -> Option<Address> {
        self.reissue_newest(holder, size, align).or_else(|| self.issue_binned(holder, size, align))
    }

    /// Issues the newest block again, if it has been freed and the request is the same.
    #[inline(always)]
    fn reissue_newest(&mut self, holder: Holder, size: u64, align: u64) -> Option<Address> {
        let newest = self.newest.as_mut()?;
        if !newest.block.state.is(Phase::Free) || (newest.size, newest.align) != (size, align) {
            return None;
        }
        newest.block.reissue(holder);
        Some(newest.block.base())
    }

    /// Issues a block from a bin.
    #[inline(never)]
    fn issue_binned(&mut self, holder: Holder, size: u64, align: u64) -> Option<Address> {
        self.put_newest_away()?;
        let slot = self.take(size, align)?;
        Some(self.issue(slot, holder, size, align))
    }

    /// Frees `holder`'s block at `address` if that is the newest, and gives its size.
    #[inline(always)]
    pub(crate) fn free_newest(&mut self, holder: Holder, address: Address) -> Option<u64> {
        let Newest { block, size, .. } = self.newest.as_mut()?;
        let is_live = block.base() == address && block.state.is(Phase::live_for(holder));
        let free = block.state.with(Phase::Free);
        if !is_live || block.slot.capacity > self.largest || !block.change_to(free) {
            return None;
        }
        block.state = free;
        Some(*size)
    }

    /// Moves the newest block among the others, if it is free. `None` if there is no room for it.
    #[inline(always)]
    fn put_newest_away(&mut self) -> Option<()> {
        let Some(Newest { block, size, .. }) =
            self.newest.filter(|it| it.block.state.is(Phase::Free))
        else {
            return Some(());
        };
        if !self.keep(block.slot) && !self.keep_large(block.slot) {
            return None;
        }
        self.tally.count(Change::Freed(size));
        self.newest = None;
        Some(())
    }

    #[inline(always)]
    fn take(&mut self, size: u64, align: u64) -> Option<Slot> {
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

    /// Makes a free block live. An earlier newest block has been put away, or reported.
    #[inline(always)]
    pub(crate) fn issue(&mut self, slot: Slot, holder: Holder, size: u64, align: u64) -> Address {
        self.tally.count(Change::Issued(size));
        self.remember(slot.issue(holder, size), size, align);
        slot.address
    }

    /// Makes a block that has just been issued the newest.
    #[inline(always)]
    pub(crate) fn remember(&mut self, block: ObservedBlock, size: u64, align: u64) {
        debug_assert!(self.newest.is_none_or(|newest| newest.block.state.is_live()));
        self.newest = Some(Newest { block, size, align });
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

    /// A block for a span that the top of its bin does not suit: one from deeper in that bin, or the
    /// large one.
    #[inline]
    pub(crate) fn search(&mut self, span: Span) -> Option<Slot> {
        self.put_newest_away()?;
        let is_aligned = |slot: &Slot| slot.address.0 & (span.align - 1) == 0;
        let is_exact = |slot: &mut Slot| slot.capacity == span.bytes && is_aligned(slot);
        let slot = self.last_large.take_if(is_exact).or_else(|| {
            let bin = &mut self.bins[bin_of(span.bytes - 1)];
            let fits = |slot: &Slot| slot.capacity >= span.bytes && is_aligned(slot);
            let found = bin.iter().rposition(fits).filter(|_| span.bytes > SMALL_BYTES)?;
            Some(bin.swap_remove(found))
        })?;
        self.bytes -= slot.capacity;
        Some(slot)
    }

    #[inline(always)]
    fn keep_large(&mut self, slot: Slot) -> bool {
        let has_room = self.last_large.is_none() && slot.capacity > self.largest_binned;
        if has_room {
            self.last_large = Some(slot);
            self.bytes += slot.capacity;
        }
        has_room
    }

    /// Hands the counts and the large block over, and learns how much this cache may hold.
    #[inline]
    pub(crate) fn report(&mut self, central: &mut Central) {
        if let Some(Newest { block, size, .. }) = self.newest.take()
            && block.state.is(Phase::Free)
        {
            self.tally.count(Change::Freed(size));
            if !self.keep(block.slot) {
                self.overflow(block.slot, central);
            }
        }
        central.tally.absorb(&mut self.tally);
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
