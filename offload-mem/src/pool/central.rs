//! Everything that a pool's threads share, under one lock.

use super::address_space::AddressSpace;
use super::backing::Backing;
use super::heap::Heap;
use super::page_map::MapWriter;
use super::pending::PendingFrees;
use super::record::{ChunkRecord, Origin, Slot};
use super::sleep::{Saved, Wakefulness};
use super::stats::Tally;
use super::store::{Store, Stored};
use super::sync::OwnerLock;
use super::thread_cache::{MEDIUM_BYTES, ThreadCache};
use super::zone::{Zone, ZoneId};
use super::{Address, BackingError, Chunk, PoolOptions, Stats};
use crate::arena::{Allocation, Placement};
use std::collections::{BTreeMap, BTreeSet};

/// A thread may take this lock while it holds a cache's, never the other way round.
pub(super) struct Central {
    pub(super) main: Heap,
    pub(super) reserve: Heap,
    pub(super) zones: [Zone; 3],
    pub(super) placement: Placement,
    /// The most that the zones have used together since memory was last given back on request.
    pub(super) peak_used: u64,
    /// The largest block that a cache keeps for long. Medium blocks lie in the large zone, where
    /// they would split the free ranges of larger ones, so they are kept only until there is one.
    pub(super) largest_shelved: u64,
    /// The spans that are the chunks of the reserve's zone, by address.
    pub(super) lent: BTreeMap<u64, (ZoneId, Allocation)>,
    pub(super) pending: PendingFrees,
    /// The last large block that was placed for a stream.
    pub(super) newest_on_stream: Address,
    /// Where parked memory last made room for a span.
    pub(super) unparked_at: u64,
    pub(super) wakefulness: Wakefulness,
    pub(super) saved: Saved,
    pub(super) map: MapWriter,
    pub(super) tally: Tally,
    pub(super) ledger: Ledger,
    /// The backing's chunks or address ranges, by address.
    pub(super) chunks: BTreeMap<u64, Chunk>,
    /// The least alignment that a chunk has been asked for in vain.
    pub(super) missed_align: u64,
    /// A failure that a free could not report, kept for the next trim.
    pub(super) unreported: Option<BackingError>,
    pub(super) options: PoolOptions,
    pub(super) caches: Store<OwnerLock<ThreadCache>>,
    chunk_records: Store<ChunkRecord>,
    spare_chunk_records: Vec<Stored<ChunkRecord>>,
}

/// The pool's dealings with its backing.
#[derive(Default)]
pub(super) struct Ledger {
    pub(super) reserved: u64,
    pub(super) peak_reserved: u64,
    pub(super) calls: u64,
    /// Bytes given back to make room for others, since the workload last reached a new peak
    /// or memory was given back on request.
    pub(super) exchanged: u64,
    /// The sizes of the chunks among them that have not been obtained again.
    pub(super) exchanged_sizes: BTreeSet<u64>,
    /// Bytes being obtained right now, which count against the budget.
    pub(super) promised: u64,
    /// Threads that are in the backing.
    pub(super) callers: usize,
}

impl Ledger {
    pub(super) fn obtained(&mut self, bytes: u64) {
        self.reserved += bytes;
        self.peak_reserved = self.peak_reserved.max(self.reserved);
        self.calls += 1;
    }

    pub(super) fn forget_exchanges(&mut self) {
        self.exchanged = 0;
        self.exchanged_sizes.clear();
    }

    pub(super) fn gave_back(&mut self, bytes: u64) {
        self.reserved -= bytes;
        self.calls += 1;
    }
}

impl Central {
    pub(super) fn new(options: PoolOptions, backing: &Backing) -> Self {
        let space = || matches!(backing, Backing::Virtual(_)).then(AddressSpace::default);
        let is_alone = options.chunk_for_each_block;
        Self {
            main: Heap::new(Origin::Main),
            reserve: Heap::new(Origin::Reserve),
            zones: [
                Zone::new(ZoneId::Small, space()),
                Zone::new(ZoneId::Large, space()),
                Zone::new(ZoneId::Reserve, None),
            ],
            placement: if is_alone { Placement::Alone } else { Placement::AmongEquals },
            peak_used: 0,
            largest_shelved: MEDIUM_BYTES,
            lent: BTreeMap::new(),
            pending: PendingFrees::default(),
            newest_on_stream: Address(0),
            unparked_at: 0,
            wakefulness: Wakefulness::Awake,
            saved: Saved::new(),
            map: MapWriter::new(),
            tally: Tally::default(),
            ledger: Ledger::default(),
            chunks: BTreeMap::new(),
            missed_align: u64::MAX,
            unreported: None,
            options,
            caches: Store::default(),
            chunk_records: Store::default(),
            spare_chunk_records: Vec::new(),
        }
    }

    pub(super) fn put(&mut self, slot: Slot) {
        let heap = match slot.record.origin {
            Origin::Main => &mut self.main,
            Origin::Reserve => &mut self.reserve,
        };
        heap.put(slot, &mut self.zones, &mut self.map);
    }

    pub(super) fn is_virtual(&self) -> bool {
        self.zones[ZoneId::Large].space.is_some()
    }

    /// Bytes in spans that are in use, the reserve among them.
    #[inline]
    pub(super) fn used(&self) -> u64 {
        self.zones[ZoneId::Small].used + self.zones[ZoneId::Large].used
    }

    /// Bytes in the zones' chunks or extents, also while those sleep.
    pub(super) fn held(&self) -> u64 {
        self.zones[ZoneId::Small].held + self.zones[ZoneId::Large].held
    }

    /// Up to how many cached bytes a thread may keep medium blocks.
    #[inline]
    pub(super) fn cache_allowance(&self) -> u64 {
        (self.ledger.reserved / 16).clamp(4 << 20, 128 << 20).min(self.largest_cached())
    }

    #[inline]
    pub(super) fn largest_cached(&self) -> u64 {
        self.options.release_threshold.map_or(u64::MAX, |idle| idle / 8)
    }

    /// Adds a chunk or range to a zone, as one block. `None` if it overlaps another or wraps.
    pub(super) fn add_chunk(&mut self, zone: ZoneId, chunk: Chunk) -> Option<Allocation> {
        let last = chunk.address.0.checked_add(chunk.size.checked_sub(1)?)?;
        let below = self.chunks.range(..=last).next_back().map(|(_, below)| below);
        if below.is_some_and(|below| below.address.0 + (below.size - 1) >= chunk.address.0) {
            return None;
        }
        let spare = self.spare_chunk_records.pop();
        let record = spare.unwrap_or_else(|| self.chunk_records.add(ChunkRecord::new()));
        record.set(chunk);
        // Ranges double, so this fills the older ones first, as the workload's first pass did.
        let is_ranked = self.is_virtual() && zone == ZoneId::Large;
        let rank = if is_ranked { chunk.size.ilog2() as u8 } else { 0 };
        let arena = &mut self.zones[zone].arena;
        let whole = arena.add_taken_chunk(record, chunk.address.0, chunk.size, rank).ok()?;
        self.chunks.insert(chunk.address.0, chunk);
        Some(whole)
    }

    /// Removes the chunk or range that `whole` covers.
    pub(super) fn remove_chunk(&mut self, zone: ZoneId, whole: Allocation) -> Chunk {
        let record = self.zones[zone].arena.remove_taken_chunk(whole);
        self.spare_chunk_records.push(record);
        let chunk = record.get();
        self.chunks.remove(&chunk.address.0);
        chunk
    }

    pub(super) fn stats(&self, thread_cached_bytes: u64) -> Stats {
        let Tally { live, peak_live, blocks, pending } = self.tally;
        // Another thread's free may have been counted before the allocation that it undoes.
        let [live, peak_live, blocks, pending] =
            [live, peak_live, blocks, pending].map(|count| count.max(0) as u64);
        let pending = pending + self.pending.bytes;
        let [large, small] = ZoneId::BACKED.map(|id| self.zones[id].arena.largest_free());
        Stats {
            live_bytes: live,
            live_blocks: blocks,
            pending_bytes: pending,
            cached_bytes: self.ledger.reserved.saturating_sub(live + pending),
            thread_cached_bytes,
            reserved_bytes: self.ledger.reserved,
            peak_live_bytes: peak_live.min(self.ledger.peak_reserved),
            peak_reserved_bytes: self.ledger.peak_reserved,
            largest_free_block: large.max(small),
            backing_calls: self.ledger.calls,
        }
    }
}
