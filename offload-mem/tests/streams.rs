//! Deferred frees and reuse in a stream's order, on one thread.

mod workload;

use offload_mem::{
    Address, AllocError, BackingError, Counters, CountingBacking, Granted, Holder, Pool,
    PoolOptions, SyncPoint,
};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use workload::{MIB, both, training_steps};

const A: u64 = 10;
const B: u64 = 20;
const SIZES: [u64; 4] = [100, 100_000, 700_000, 8 * MIB];

fn overlaps(a: Address, b: Address, size: u64) -> bool {
    a.0.abs_diff(b.0) < size
}

#[test]
fn pending_memory_goes_to_its_own_stream_and_to_no_other() {
    for (pool, size) in
        SIZES.into_iter().flat_map(|size| both(PoolOptions::new()).map(|pool| (pool, size)))
    {
        let block = pool.allocate_on(size, 1, A).unwrap();
        pool.free_after(block, &[SyncPoint::new(A, 1)]).unwrap();
        assert!(!overlaps(pool.allocate_on(size, 1, B).unwrap(), block, size));
        assert!(!overlaps(pool.allocate(size, 1).unwrap(), block, size));
        assert_eq!(pool.allocate_on(size, 1, A).unwrap(), block);
        assert_eq!(pool.stats().pending_bytes, 0);
    }
}

#[test]
fn pending_blocks_split_and_coalesce_with_each_other_and_with_idle_memory() {
    for pool in both(PoolOptions::new().budget(32 * MIB)) {
        let whole = pool.allocate(32 * MIB, 1).unwrap();
        pool.free_after(whole, &[SyncPoint::new(A, 1)]).unwrap();
        let parts = [(); 4].map(|()| pool.allocate_on(8 * MIB, 1, A).unwrap());
        pool.reclaim(A, 1);

        pool.free(parts[1]).unwrap();
        [0, 2, 3]
            .into_iter()
            .for_each(|part| pool.free_after(parts[part], &[SyncPoint::new(A, 2)]).unwrap());
        assert!(matches!(pool.allocate_on(9 * MIB, 1, B), Err(AllocError::OutOfMemory(_))));
        assert_eq!(pool.allocate_on(30 * MIB, 1, A).unwrap(), whole);
        assert_eq!(pool.stats().pending_bytes, 2 * MIB);
    }
}

#[test]
fn a_block_of_two_streams_goes_to_one_once_the_other_has_passed() {
    for pool in both(PoolOptions::new().budget(8 * MIB)) {
        let block = pool.allocate(8 * MIB, 1).unwrap();
        pool.free_after(block, &[SyncPoint::new(A, 5), SyncPoint::new(B, 7)]).unwrap();
        let is_refused = |counter| pool.allocate_on(MIB, 1, counter).is_err();
        assert!(is_refused(A) && is_refused(B));
        pool.reclaim(A, 5);
        assert!(is_refused(A) && is_refused(30));
        assert_eq!(pool.allocate_on(MIB, 1, B).unwrap(), block);
        pool.reclaim(B, 7);
        assert!(!is_refused(30));
    }
}

#[test]
fn a_request_that_follows_another_streams_work_may_have_its_memory() {
    for pool in both(PoolOptions::new().budget(8 * MIB)) {
        let block = pool.allocate(8 * MIB, 1).unwrap();
        pool.free_after(block, &[SyncPoint::new(A, 5)]).unwrap();
        let after = |value| {
            pool.allocate_after(
                Holder::User,
                MIB,
                1,
                &[SyncPoint::end_of(B), SyncPoint::new(A, value)],
            )
        };
        assert!(after(4).is_err());
        assert_eq!(after(5).unwrap(), Granted::InQueueOrder(block));
        assert_eq!(pool.inherited_waits(block), [SyncPoint::new(A, 5)]);
    }
}

#[test]
fn however_a_reused_block_is_freed_the_earlier_work_is_still_waited_for() {
    let frees: [fn(&Pool, Address); 3] = [
        |pool, block| pool.free(block).unwrap(),
        |pool, block| pool.release(pool.retire(block).unwrap()).unwrap(),
        |pool, block| pool.free_after(block, &[SyncPoint::new(B, 1)]).unwrap(),
    ];
    for (size, free) in SIZES.into_iter().flat_map(|size| frees.map(|free| (size, free))) {
        let [pool, _] = both(PoolOptions::new());
        pool.free_after(pool.allocate(size, 1).unwrap(), &[SyncPoint::new(A, 1)]).unwrap();
        free(&pool, pool.allocate_on(size, 1, A).unwrap());
        pool.reclaim(B, 1);
        assert_eq!((pool.trim().unwrap(), pool.stats().pending_bytes), (0, size));
        pool.reclaim(A, 1);
        pool.trim().unwrap();
        assert_eq!(pool.stats().reserved_bytes, 0);
    }
}

#[test]
fn a_counters_name_can_be_used_again_from_zero() {
    let [pool, _] = both(PoolOptions::new());
    pool.free_after(pool.allocate(100, 1).unwrap(), &[SyncPoint::new(A, 900)]).unwrap();
    let old = pool.allocate_on(100, 1, A).unwrap();
    pool.reclaim(A, u64::MAX);

    pool.free_after(pool.allocate(5000, 1).unwrap(), &[SyncPoint::new(A, 1)]).unwrap();
    pool.free(old).unwrap();
    assert_eq!((pool.stats().pending_bytes, pool.backlog(A).oldest), (5000, Some(1)));
}

#[test]
fn a_stream_that_lags_needs_no_more_memory_than_one_that_keeps_up() {
    let peak = |lag: u64| {
        let pool = Pool::with_virtual_memory(CountingBacking::new(), PoolOptions::new());
        let mut frees = 0;
        training_steps(
            60,
            |size| pool.allocate_on(size, 256, A).unwrap(),
            |block| {
                frees += 1;
                pool.free_after(block, &[SyncPoint::new(A, frees)]).unwrap();
                pool.reclaim(A, frees.saturating_sub(lag));
            },
        );
        pool.stats().peak_reserved_bytes
    };
    assert!(peak(1000) <= peak(0) + peak(0) / 20, "{} against {}", peak(1000), peak(0));
}

#[test]
fn a_refused_request_waits_for_the_oldest_frees_and_no_longer_than_it_must() {
    #[derive(Default)]
    struct Waits(Mutex<Vec<SyncPoint>>);
    impl Counters for Waits {
        fn completed(&self, _: u64) -> Result<Option<u64>, BackingError> {
            Ok(None)
        }
        fn wait(&self, point: SyncPoint) -> Result<bool, BackingError> {
            self.0.lock().unwrap().push(point);
            Ok(true)
        }
    }
    for pool in both(PoolOptions::new().budget(16 * MIB)) {
        let waits = Arc::new(Waits::default());
        let pool = pool.with_counters(Arc::clone(&waits));
        let points =
            [(B, 8), (A, 1), (B, 9), (A, 2)].map(|(counter, value)| SyncPoint::new(counter, value));
        let blocks = points.map(|_| pool.allocate(4 * MIB, 1).unwrap());
        blocks
            .iter()
            .zip(points)
            .for_each(|(block, point)| pool.free_after(*block, &[point]).unwrap());
        pool.allocate(8 * MIB, 1).unwrap();
        assert_eq!(*waits.0.lock().unwrap(), points[..2]);
    }
}

#[test]
fn small_blocks_and_large_ones_are_made_of_each_others_pending_memory() {
    for pool in both(PoolOptions::new().budget(2 * MIB)) {
        for (size, value) in [2 * MIB, 4096, 8192, 64, MIB, 32_768].into_iter().zip(1..) {
            let blocks =
                Vec::from_iter((0..2 * MIB / size).map(|_| pool.allocate_on(size, 1, A).unwrap()));
            blocks
                .into_iter()
                .for_each(|block| pool.free_after(block, &[SyncPoint::new(A, value)]).unwrap());
            assert!(pool.allocate_on(size, 1, B).is_err());
        }
        pool.allocate_on(100, 1, A).unwrap();
        assert!(pool.allocate_on(100, 1, B).is_err(), "the slab's other blocks are pending too");
    }
}

#[test]
fn a_refused_request_also_waits_for_frees_that_were_deferred_while_it_waited() {
    /// Plays another thread, which twice takes the memory first and frees it again.
    #[derive(Default)]
    struct TakesFreedMemory(OnceLock<Weak<Pool>>);
    impl Counters for TakesFreedMemory {
        fn completed(&self, _: u64) -> Result<Option<u64>, BackingError> {
            Ok(None)
        }
        fn wait(&self, SyncPoint { value, .. }: SyncPoint) -> Result<bool, BackingError> {
            let pool = self.0.get().and_then(Weak::upgrade).unwrap();
            if value < 3 {
                let block = pool.allocate_on(8 * MIB, 1, A).unwrap();
                pool.free_after(block, &[SyncPoint::new(A, value + 1)]).unwrap();
            }
            Ok(true)
        }
    }
    for pool in both(PoolOptions::new().budget(8 * MIB)) {
        let counters = Arc::new(TakesFreedMemory::default());
        let pool = Arc::new(pool.with_counters(Arc::clone(&counters)));
        counters.0.set(Arc::downgrade(&pool)).unwrap();
        pool.free_after(pool.allocate(8 * MIB, 1).unwrap(), &[SyncPoint::new(A, 1)]).unwrap();
        pool.allocate_on(8 * MIB, 1, B).unwrap();
    }
}
