//! Budgets, thresholds, the reserve, labels and growth, on one thread.

use offload_mem::{
    Address, AllocError, BackingError, Chunk, ChunkBacking, CountingBacking, FreeError, Holder,
    MAX_ALLOCATION_BYTES, MemoryKind, Pool, PoolOptions, SyncPoint, VirtualBacking,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MIB: u64 = 1 << 20;

fn both(options: PoolOptions) -> [(Pool, Arc<CountingBacking>); 2] {
    let [chunks, slabs] = [(), ()].map(|()| Arc::new(CountingBacking::new()));
    [
        (Pool::with_chunks(Arc::clone(&chunks), options), chunks),
        (Pool::with_virtual_memory(Arc::clone(&slabs), options), slabs),
    ]
}

fn allocate_many(pool: &Pool, count: usize, size: u64) -> Vec<Address> {
    (0..count).map(|_| pool.allocate(size, 1).unwrap()).collect()
}

#[test]
fn a_lookup_gives_the_pools_kind_and_owner() {
    for (pool, _) in both(PoolOptions::new().kind(MemoryKind::Shared).owner(7)) {
        let base = pool.allocate(5 * MIB + 1, 1).unwrap();
        let block = pool.lookup(Address(base.0 + 5 * MIB)).unwrap();
        assert_eq!((block.base, block.kind, block.owner), (base, MemoryKind::Shared, 7));
    }
}

#[test]
fn with_a_chunk_for_each_block_no_two_share_one_and_chunks_are_reused() {
    let options = PoolOptions::new().chunk_for_each_block();
    for options in [options, options.budget(4 * MIB)] {
        let [(pool, backing), _] = both(options);
        let round = || {
            let sizes = [1, 1, 0, 4096, 100_000, MIB, 16].into_iter().cycle().take(100);
            let blocks = Vec::from_iter(sizes.filter_map(|size| pool.allocate(size, 1).ok()));
            let chunks = blocks.iter().filter_map(|block| Some(pool.locate(*block)?.1.address));
            let mut chunks = Vec::from_iter(chunks.map(|address| address.0));
            chunks.sort_unstable();
            assert!(chunks.len() > 10 && chunks.is_sorted_by(|a, b| a < b));
            blocks.into_iter().for_each(|block| pool.free(block).unwrap());
        };
        round();
        let warm = backing.counts().calls;
        round();
        assert!(backing.counts().calls == warm || pool.stats().reserved_bytes <= 4 * MIB);
    }
}

#[test]
fn idle_extents_move_instead_of_the_pool_growing() {
    let [_, (pool, backing)] = both(PoolOptions::new());
    let blocks = allocate_many(&pool, 20, 32 * MIB);
    blocks.iter().step_by(2).for_each(|block| pool.free(*block).unwrap());
    // It fits in no gap, only in their sum.
    pool.allocate(320 * MIB, 1).unwrap();
    assert!(backing.counts().peak_held_bytes < 700 * MIB);
}

#[test]
fn a_repeating_workload_ends_up_making_no_calls() {
    for (pool, backing) in both(PoolOptions::new()) {
        let round = || {
            let blocks = allocate_many(&pool, 8, 20 * MIB);
            blocks.iter().step_by(2).for_each(|block| pool.free(*block).unwrap());
            pool.free(pool.allocate(80 * MIB, 1).unwrap()).unwrap();
            blocks.iter().skip(1).step_by(2).for_each(|block| pool.free(*block).unwrap());
        };
        (0..100).for_each(|_| round());
        let warm = backing.counts().calls;
        (0..100).for_each(|_| round());
        assert_eq!(backing.counts().calls, warm);
    }
}

#[test]
fn a_budget_can_be_used_to_the_last_byte() {
    for (pool, backing) in both(PoolOptions::new().budget(200 * MIB)) {
        pool.free(pool.allocate(199 * MIB, 1).unwrap()).unwrap();
        let blocks = allocate_many(&pool, 200, MIB);
        assert!(matches!(pool.allocate(1, 1), Err(AllocError::OutOfMemory(_))));
        pool.free(blocks[7]).unwrap();
        allocate_many(&pool, 256, 4096);
        assert_eq!(backing.counts().peak_held_bytes, 200 * MIB);
    }
}

#[test]
fn virtual_memory_maps_no_padding_for_a_huge_alignment() {
    let [_, (pool, backing)] = both(PoolOptions::new().budget(64 * MIB));
    (0..5).for_each(|_| assert!(pool.allocate(64, 1 << 30).unwrap().0.is_multiple_of(1 << 30)));
    assert_eq!(backing.counts().peak_held_bytes, 10 * MIB);
}

#[test]
fn idle_memory_past_the_release_threshold_goes_back() {
    for (pool, backing) in both(PoolOptions::new().release_threshold(8 * MIB)) {
        for size in [4 * MIB, 100_000, 4096] {
            let blocks = allocate_many(&pool, (64 * MIB / size) as usize, size);
            blocks.into_iter().for_each(|block| pool.free(block).unwrap());
            let held = backing.counts().held_bytes;
            assert!((MIB..=10 * MIB).contains(&held), "{held} bytes after blocks of {size}");
        }
    }
}

#[test]
fn the_reserve_serves_until_it_is_spent_and_refills_at_once() {
    for (pool, backing) in both(PoolOptions::new().release_threshold(0)) {
        assert_eq!(pool.set_reserve(3 * MIB).unwrap(), 4 * MIB);
        let ordinary = allocate_many(&pool, 10, MIB);
        ordinary.into_iter().for_each(|block| pool.free(block).unwrap());
        pool.trim().unwrap();

        let calls = backing.counts().calls;
        let spend = |size| {
            Vec::from_iter(
                std::iter::from_fn(|| pool.allocate_reserved(size, 1).ok()).take(100_000),
            )
        };
        for size in [64, MIB, 4096] {
            let blocks = spend(size);
            assert_eq!(blocks.len() as u64, 4 * MIB / size);
            blocks.into_iter().for_each(|block| pool.free(block).unwrap());
        }
        assert_eq!(backing.counts().calls, calls);

        pool.set_reserve(0).unwrap();
        pool.trim().unwrap();
        assert_eq!((backing.counts().held_bytes, backing.counts().ranges), (0, 0));
    }
}

#[test]
fn a_label_names_one_life_of_a_block() {
    let [(pool, _), _] = both(PoolOptions::new());
    let (first, weights) = (pool.allocate(100, 1).unwrap(), pool.allocate(MIB, 1).unwrap());
    pool.set_label(weights, "weights\n").unwrap();
    assert!(pool.set_label(Address(weights.0 + 1), "inside").is_err());
    pool.set_label(first, "scratch").unwrap();
    pool.free(first).unwrap();
    assert_eq!(pool.allocate(100, 1).unwrap(), first);
    for block in allocate_many(&pool, 1000, 8) {
        pool.set_label(block, "brief").and_then(|()| pool.free(block)).unwrap();
    }

    let expected = format!(
        "1048676 bytes in 2 block(s) were never freed\n  1048576 bytes at {weights:?}: \
         \"weights\\n\"\n  100 bytes at {first:?}"
    );
    assert_eq!(pool.leaks().unwrap().to_string(), expected);
    pool.free(first).and(pool.free(weights)).unwrap();
    assert!(pool.leaks().is_none());
}

#[test]
fn impossible_requests_are_refused_before_the_backing_hears_of_them() {
    for (pool, backing) in both(PoolOptions::new().budget(MIB << 10)) {
        for size in [MAX_ALLOCATION_BYTES + 1, u64::MAX - 255, u64::MAX] {
            assert!(matches!(pool.allocate(size, 4096), Err(AllocError::TooLarge(_))));
            assert!(matches!(pool.set_reserve(size), Err(AllocError::TooLarge(_))));
        }
        for align in [0, 24, 1 << 63] {
            assert!(matches!(pool.allocate(1, align), Err(AllocError::InvalidAlignment(_))));
        }
        assert!(matches!(pool.allocate(MAX_ALLOCATION_BYTES, 1), Err(AllocError::OutOfMemory(_))));
        assert_eq!(backing.counts().calls, 0);
    }
}

#[test]
fn a_retired_block_belongs_to_its_own_pool() {
    let [(one, _), (two, _)] = both(PoolOptions::new());
    let [mine, _theirs] =
        [&one, &two].map(|pool| pool.retire(pool.allocate(8, 1).unwrap()).unwrap());
    let mine = two.release(mine).unwrap_err();
    one.release(mine).unwrap();
    assert_eq!((one.stats().pending_bytes, two.stats().pending_bytes), (0, 8));
}

#[test]
fn a_stale_free_never_releases_a_block_of_the_runtime() {
    for (pool, _) in both(PoolOptions::new()) {
        for size in [64, 100_000, 16 * MIB] {
            let stale = pool.allocate(size, 1).unwrap();
            pool.free(stale).unwrap();
            let held = pool.allocate_as(Holder::Runtime, size, 1).unwrap();
            assert_eq!(held, stale);
            assert_eq!(pool.free(stale), Err(FreeError::OtherHolder(stale)));
            assert_eq!(pool.retire(stale).unwrap_err(), FreeError::OtherHolder(stale));
            assert_eq!(pool.lookup(held).map(|block| block.holder), Some(Holder::Runtime));

            pool.free_after_as(Holder::Runtime, held, &[SyncPoint::new(0, 1)]).unwrap();
            let users = pool.allocate_on(size, 1, 0).unwrap();
            assert_eq!(users, held);
            assert_eq!(pool.free_as(Holder::Runtime, users), Err(FreeError::OtherHolder(users)));
            pool.free(users).unwrap();
            pool.reclaim(0, 1);
        }
        assert_eq!(pool.stats().live_blocks, 0);
    }
}

#[test]
fn sweeps_give_back_what_stays_idle_and_keep_what_a_loop_reuses() {
    const PATIENCE: u32 = 3;
    for (pool, _) in both(PoolOptions::new()) {
        let [reused, idle] = [64 * MIB, 256 * MIB].map(|size| pool.allocate(size, 1).unwrap());
        [idle, reused].into_iter().for_each(|block| pool.free(block).unwrap());
        let turn = || {
            pool.free(pool.allocate(64 * MIB, 1).unwrap()).unwrap();
            pool.sweep(PATIENCE).unwrap().released_bytes
        };
        let released = [(); 4].map(|()| turn());
        assert_eq!(released, [0, 0, 0, 256 * MIB]);

        let calls = pool.stats().backing_calls;
        (0..20).for_each(|_| _ = turn());
        assert_eq!(pool.stats().backing_calls, calls);

        let sweeps = [(); 3].map(|()| pool.sweep(PATIENCE).unwrap().waiting_bytes);
        assert_eq!((sweeps, pool.stats().reserved_bytes), ([64 * MIB, 64 * MIB, 0], 0));
    }
}

#[test]
fn a_backing_that_lies_or_panics_is_an_error() {
    struct WrongChunks(AtomicU64);
    impl ChunkBacking for WrongChunks {
        fn allocate(&self, size: u64, _: u64) -> Result<Chunk, BackingError> {
            Ok(match self.0.fetch_add(1, Relaxed) {
                0 | 1 => Chunk::new(Address(4096), size),
                2 => Chunk::new(Address(u64::MAX - 5), size),
                3 => Chunk::new(Address(1 << 40), size - 1),
                4 => std::panic::resume_unwind(Box::new("on purpose")),
                _ => Chunk::new(Address(1 << 40), size),
            })
        }
        fn free(&self, _: Chunk) -> Result<(), BackingError> {
            Ok(())
        }
    }
    let pool = Pool::with_chunks(WrongChunks(0.into()), PoolOptions::new());
    let served =
        [(); 6].map(|()| !matches!(pool.allocate(2 * MIB, 1), Err(AllocError::Backing(_))));
    assert_eq!(served, [true, false, false, false, false, true]);
}

#[test]
fn a_failed_growth_is_undone_and_reports_its_failed_clean_up_too() {
    struct Flaky(CountingBacking);
    impl VirtualBacking for Flaky {
        fn reserve(&self, size: u64) -> Result<Chunk, BackingError> {
            self.0.reserve(size)
        }
        fn map(&self, address: Address, size: u64) -> Result<u64, BackingError> {
            match self.0.counts().calls {
                1 => Err(BackingError::Failed("no map".into())),
                _ => self.0.map(address, size),
            }
        }
        fn unmap(&self, address: Address, size: u64, handle: u64) -> Result<(), BackingError> {
            self.0.unmap(address, size, handle).and(Err(BackingError::Failed("no unmap".into())))
        }
        fn release(&self, range: Chunk) -> Result<(), BackingError> {
            self.0.release(range)
        }
    }
    let pool = Pool::with_virtual_memory(Flaky(CountingBacking::new()), PoolOptions::new());
    assert_eq!(pool.allocate(100 * MIB, 1).unwrap_err().to_string(), "no map; also no unmap");
    assert_eq!(pool.stats().reserved_bytes, 0);
    pool.allocate(100 * MIB, 1).unwrap();
}

#[test]
fn the_counting_backing_refuses_a_partial_unmap() {
    let backing = CountingBacking::new();
    let start = backing.reserve(8 * MIB).unwrap().address;
    backing.map(start, 4 * MIB).unwrap();
    assert!(backing.map(Address(start.0 + 2 * MIB), 2 * MIB).is_err());
    assert!(backing.unmap(start, 2 * MIB, 0).is_err());
    backing.unmap(start, 4 * MIB, 0).unwrap();
    assert_eq!(backing.counts().calls, 2);
}

#[test]
fn a_budget_can_be_lowered_raised_and_lifted() {
    for (pool, _) in both(PoolOptions::new()) {
        let blocks = allocate_many(&pool, 4, 8 * MIB);
        pool.set_budget(Some(16 * MIB));
        let Err(AllocError::OutOfMemory(refusal)) = pool.allocate(8 * MIB, 1) else { panic!() };
        assert_eq!(refusal.budget, Some(16 * MIB));

        blocks.into_iter().for_each(|block| pool.free(block).unwrap());
        pool.trim().unwrap();
        allocate_many(&pool, 2, 8 * MIB);
        assert!(pool.allocate(8 * MIB, 1).is_err());
        pool.set_budget(Some(24 * MIB));
        allocate_many(&pool, 1, 8 * MIB);
        pool.set_budget(None);
        allocate_many(&pool, 1, 100 * MIB);
    }
}

#[test]
fn the_listed_memory_adds_up_to_what_is_reserved_and_holds_every_block() {
    for (pool, _) in both(PoolOptions::new()) {
        let blocks = [100, 5 * MIB, 70 * MIB].map(|size| pool.allocate(size, 1).unwrap());
        let listed = pool.reserved_memory();
        assert_eq!(listed.iter().map(|(_, size)| size).sum::<u64>(), pool.stats().reserved_bytes);
        for block in blocks {
            assert!(
                listed.iter().any(|(start, size)| (start.0..start.0 + size).contains(&block.0))
            );
        }
    }
}

#[test]
fn a_lean_pool_moves_the_holes_that_a_larger_block_cannot_use() {
    let peak_with = |options| {
        let pool = Pool::with_virtual_memory(CountingBacking::new(), options);
        let blocks = allocate_many(&pool, 40, 10 * MIB);
        blocks.into_iter().step_by(4).for_each(|block| pool.free(block).unwrap());
        allocate_many(&pool, 5, 20 * MIB);
        pool.stats().peak_reserved_bytes
    };
    assert!(peak_with(PoolOptions::new()) >= 480 * MIB);
    assert!(peak_with(PoolOptions::new().lean()) <= 440 * MIB);
}

#[test]
fn a_temporary_that_is_gone_adds_nothing_to_a_later_peak() {
    let pool = Pool::with_virtual_memory(CountingBacking::new(), PoolOptions::new());
    pool.grow_reserve(2 << 20).unwrap();
    pool.free(pool.allocate(64 << 20, 1).unwrap()).unwrap();
    pool.allocate_reserved(1 << 20, 1).unwrap();
    pool.free(pool.allocate(63 << 20, 1).unwrap()).unwrap();
    pool.allocate(1000, 1).unwrap();
    assert_eq!(pool.stats().peak_live_bytes, 64 << 20);
}
