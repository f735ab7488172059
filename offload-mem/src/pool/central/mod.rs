//! Everything that a pool's threads share, under one lock.

mod backing_usage;
mod heap;
mod sleep_state;
mod tally;

pub(crate) use heap::Heap;
pub(crate) use sleep_state::{Saved, SleepState};
pub(crate) use tally::{Change, Tally};

use crate::arena::{Allocation, Placement};
use crate::pool::interface::{Address, Backing, BackingError, Chunk, PoolOptions, Stats};
use crate::pool::lookup::{ChunkRecord, MapWriter, Origin, Slot, Store, Stored};
use crate::pool::pending::PendingFrees;
use crate::pool::size_class::MEDIUM_BYTES;
use crate::pool::zone::{AddressSpace, Extent, Mapping, Zone, ZoneId};
use backing_usage::BackingUsage;
use std::collections::BTreeMap;

/// Lock order: a thread's cache, then this.
pub(crate) struct Central {
    pub(crate) main: Heap,
    pub(crate) reserve: Heap,
    pub(crate) zones: [Zone; 3],
    pub(crate) placement: Placement,
    /// The most that the zones have used together since memory was last given back on request.
    pub(crate) peak_used: u64,
    /// The largest block that a cache keeps for long. Medium blocks lie in the large zone, where
    /// they would split the free ranges of larger ones, so they are kept only until there is one.
    pub(crate) largest_binned: u64,
    /// The spans that are the chunks of the reserve's zone, by address.
    pub(crate) lent: BTreeMap<u64, (ZoneId, Allocation)>,
    pub(crate) pending: PendingFrees,
    /// The last large block that was placed for a stream.
    pub(crate) newest_on_stream: Address,
    /// Where parked memory last made room for a span.
    pub(crate) unparked_at: u64,
    pub(crate) sleep_state: SleepState,
    pub(crate) saved: Saved,
    pub(crate) map: MapWriter,
    pub(crate) tally: Tally,
    pub(crate) usage: BackingUsage,
    /// The backing's chunks or address ranges, by address.
    pub(crate) chunks: BTreeMap<u64, Chunk>,
    /// The least alignment that a chunk has been asked for in vain.
    pub(crate) missed_align: u64,
    /// A failure that a free could not report, kept for the next trim.
    pub(crate) unreported: Option<BackingError>,
    pub(crate) options: PoolOptions,
    chunk_records: Store<ChunkRecord>,
    spare_chunk_records: Vec<Stored<ChunkRecord>>,
}

impl Central {
    pub(crate) fn new(options: PoolOptions, backing: &Backing) -> Self {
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
            largest_binned: MEDIUM_BYTES,
            lent: BTreeMap::new(),
            pending: PendingFrees::default(),
            newest_on_stream: Address(0),
            unparked_at: 0,
            sleep_state: SleepState::Awake,
            saved: Saved::new(),
            map: MapWriter::new(),
            tally: Tally::default(),
            usage: BackingUsage::default(),
            chunks: BTreeMap::new(),
            missed_align: u64::MAX,
            unreported: None,
            options,
            chunk_records: Store::default(),
            spare_chunk_records: Vec::new(),
        }
    }

    pub(crate) fn put(&mut self, slot: Slot) {
        let heap = match slot.record.origin {
            Origin::Main => &mut self.main,
            Origin::Reserve => &mut self.reserve,
        };
        heap.put(slot, &mut self.zones, &mut self.map);
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.zones[ZoneId::Large].space.is_some()
    }

    /// Bytes in spans that are in use, the reserve among them.
    #[inline]
    pub(crate) fn used(&self) -> u64 {
        self.zones[ZoneId::Small].used + self.zones[ZoneId::Large].used
    }

    /// Bytes in the zones' chunks or extents, also while those sleep.
    pub(crate) fn held(&self) -> u64 {
        self.zones[ZoneId::Small].held + self.zones[ZoneId::Large].held
    }

    /// Up to how many cached bytes a thread may keep medium blocks.
    #[inline]
    pub(crate) fn cache_allowance(&self) -> u64 {
        (self.usage.reserved / 16).clamp(4 << 20, 128 << 20).min(self.largest_cached())
    }

    #[inline]
    pub(crate) fn largest_cached(&self) -> u64 {
        self.options.release_threshold.map_or(u64::MAX, |idle| idle / 8)
    }

    pub(crate) fn extents(&self) -> Vec<(ZoneId, Extent)> {
        let spaces =
            ZoneId::BACKED.into_iter().filter_map(|id| Some((id, self.zones[id].space.as_ref()?)));
        spaces
            .flat_map(|(id, space)| space.extents.values().map(move |extent| (id, *extent)))
            .collect()
    }

    pub(crate) fn set_mapping(&mut self, zone: ZoneId, extent: Extent, mapping: Mapping) {
        self.zones[zone].mapped().0.extents.insert(extent.address, Extent { mapping, ..extent });
    }

    /// Adds a chunk or range to a zone, as one block. `None` if it overlaps another or wraps.
    pub(crate) fn add_chunk(&mut self, zone: ZoneId, chunk: Chunk) -> Option<Allocation> {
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
    pub(crate) fn remove_chunk(&mut self, zone: ZoneId, whole: Allocation) -> Chunk {
        let record = self.zones[zone].arena.remove_taken_chunk(whole);
        self.spare_chunk_records.push(record);
        let chunk = record.get();
        self.chunks.remove(&chunk.address.0);
        chunk
    }

    pub(crate) fn stats(&self, thread_cached_bytes: u64) -> Stats {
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
            cached_bytes: self.usage.reserved.saturating_sub(live + pending),
            thread_cached_bytes,
            reserved_bytes: self.usage.reserved,
            peak_live_bytes: peak_live.min(self.usage.peak_reserved),
            peak_reserved_bytes: self.usage.peak_reserved,
            largest_free_block: large.max(small),
            backing_calls: self.usage.calls,
        }
    }
}
