//! How much a pool holds beyond what is live, over a whole run.

mod workload;

use offload_mem::{CountingBacking, Pool, PoolOptions};
use workload::{MIB, both, training_steps};

fn over_live(pool: &Pool) -> f64 {
    pool.stats().peak_reserved_bytes as f64 / pool.stats().peak_live_bytes as f64
}

#[test]
fn a_workload_that_repeats_stays_tight_and_stops_calling_the_backing() {
    for pool in both(PoolOptions::new()) {
        let pass = || {
            training_steps(
                12,
                |size| pool.allocate(size, 256).unwrap(),
                |block| pool.free(block).unwrap(),
            );
            pool.stats().backing_calls
        };
        let calls = [(); 30].map(|()| pass());
        assert_eq!(calls[29], calls[10]);
        assert!(over_live(&pool) < 1.2, "{}", over_live(&pool));
    }
}

#[test]
fn small_results_do_not_pin_the_memory_of_growing_work_arrays() {
    for pool in both(PoolOptions::new()) {
        for round in 0..300 {
            let array = pool.allocate(64 * MIB + round * 65_536, 256).unwrap();
            pool.allocate(65_536, 256).unwrap();
            pool.free(array).unwrap();
        }
        assert!(over_live(&pool) < 1.15, "{}", over_live(&pool));
        assert!(pool.stats().backing_calls < 50, "{}", pool.stats().backing_calls);
    }
}

#[test]
fn equal_blocks_fill_a_budget_or_a_device_whatever_came_and_went_before() {
    let sizes = [4096, 96 << 10, MIB / 2, MIB, 3 * MIB / 2, 3 * MIB, 5 * MIB, 32 * MIB, 120 * MIB];
    let earlier: [&[u64]; 4] = [&[], &[100], &[1_000_192], &[70_000, 300_000, 2_500_000]];
    const ALL: u64 = 480 * MIB;
    for (size, earlier) in sizes.into_iter().flat_map(|size| earlier.map(|earlier| (size, earlier)))
    {
        let device = || CountingBacking::with_capacity(ALL);
        let devices = [
            Pool::with_chunks(device(), PoolOptions::new()),
            Pool::with_virtual_memory(device(), PoolOptions::new()),
        ];
        for (index, pool) in
            both(PoolOptions::new().budget(ALL)).into_iter().chain(devices).enumerate()
        {
            let blocks =
                Vec::from_iter(earlier.iter().map(|size| pool.allocate(*size, 256).unwrap()));
            blocks.into_iter().for_each(|block| pool.free(block).unwrap());
            let fitted = std::iter::from_fn(|| pool.allocate(size, 256).ok()).count() as u64;
            assert_eq!(fitted, ALL / size, "pool {index}, blocks of {size} after {earlier:?}");
        }
    }
}

#[test]
fn equal_blocks_of_an_odd_size_fill_a_budget() {
    for (size, count) in [(8_650_752, 8), (5_308_416, 128), (33_792, 2048), (40_192, 8192)] {
        for pool in both(PoolOptions::new().budget(size * count)) {
            assert_eq!(std::iter::from_fn(|| pool.allocate(size, 256).ok()).count() as u64, count);
        }
    }
}

#[test]
fn a_full_device_gives_up_the_idle_memory_on_both_sides_of_a_hole() {
    let pool =
        Pool::with_virtual_memory(CountingBacking::with_capacity(42 * MIB), PoolOptions::new());
    let [below, between, above] = [20, 2, 20].map(|size| pool.allocate(size * MIB, 1).unwrap());
    pool.free(between).unwrap();
    pool.trim().unwrap();
    pool.allocate(100, 1).unwrap();
    pool.free(below).and(pool.free(above)).unwrap();
    pool.allocate(30 * MIB, 1).unwrap();
}

#[test]
fn a_large_alignment_that_a_chunk_missed_costs_later_blocks_nothing() {
    let [pool, _] = both(PoolOptions::new().budget(64 * MIB));
    for _ in 0..2 {
        pool.free(pool.allocate(2 * MIB, 4 * MIB).unwrap()).unwrap();
        pool.trim().unwrap();
    }
    assert_eq!(std::iter::from_fn(|| pool.allocate(16 * MIB, 256).ok()).count(), 4);
}
