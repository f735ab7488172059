//! The pool under real threads.

use offload_mem::{Address, BackingError, Chunk, ChunkBacking, CountingBacking, Pool, PoolOptions};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

const MIB: u64 = 1 << 20;
const SIZES: [u64; 6] = [1, 700, 32 << 10, 100_000, MIB, 3 * MIB];

fn pool(options: PoolOptions) -> Pool {
    Pool::with_virtual_memory(CountingBacking::new(), options)
}

fn fill_own_cache(pool: &Pool) {
    let blocks =
        [4096, 30_000, 200_000].repeat(8).into_iter().map(|size| pool.allocate(size, 1).unwrap());
    Vec::from_iter(blocks).into_iter().for_each(|block| pool.free(block).unwrap());
}

#[test]
fn of_two_threads_that_free_one_block_exactly_one_succeeds() {
    let pool = pool(PoolOptions::new());
    for _ in 0..100 {
        let blocks: Vec<_> =
            SIZES.repeat(200).into_iter().map(|n| pool.allocate(n, 1).unwrap()).collect();
        let start = Barrier::new(2);
        let free_all = || {
            start.wait();
            blocks.iter().map(|block| pool.free(*block).is_ok()).collect::<Vec<_>>()
        };
        let (mine, theirs) = thread::scope(|threads| {
            let other = threads.spawn(free_all);
            (free_all(), other.join().unwrap())
        });
        assert!(mine.iter().zip(&theirs).all(|(mine, theirs)| mine != theirs));
    }
    pool.trim().unwrap();
    assert_eq!((pool.stats().live_bytes, pool.stats().reserved_bytes), (0, 0));
}

#[test]
fn lookups_stay_exact_while_other_threads_free_and_trim() {
    let (pool, done, recent) =
        (pool(PoolOptions::new()), AtomicBool::new(false), AtomicU64::new(0));
    let kept = SIZES.map(|size| (pool.allocate(size + 1, 1).unwrap(), size + 1));
    thread::scope(|threads| {
        threads.spawn(|| {
            while !done.load(SeqCst) {
                for (base, size) in kept {
                    let found = pool.lookup(Address(base.0 + size - 1));
                    assert_eq!(found.map(|block| (block.base, block.size)), Some((base, size)));
                }
                let address = Address(recent.load(SeqCst));
                if let Some(block) = pool.lookup(address) {
                    assert!(SIZES.contains(&block.size) && address.0 - block.base.0 < block.size);
                }
            }
        });
        let churn = || {
            for (round, size) in SIZES.into_iter().cycle().enumerate().take(60_000) {
                let block = pool.allocate(size, 1).unwrap();
                recent.store(block.0 + size / 2, SeqCst);
                pool.free(block).unwrap();
                if round % 17 == 0 {
                    pool.trim().unwrap();
                }
            }
        };
        let results = [threads.spawn(churn), threads.spawn(churn)].map(|thread| thread.join());
        done.store(true, SeqCst);
        assert!(results.iter().all(Result::is_ok));
    });
}

#[test]
fn blocks_freed_by_another_thread_do_not_pile_up() {
    let (pool, (sender, receiver)) = (pool(PoolOptions::new()), sync_channel(16));
    thread::scope(|threads| {
        threads.spawn(|| receiver.into_iter().for_each(|block| pool.free(block).unwrap()));
        for size in [64, 4096, 100_000].into_iter().cycle().take(200_000) {
            sender.send(pool.allocate(size, 1).unwrap()).unwrap();
        }
        drop(sender);
    });
    assert_eq!(pool.stats().live_bytes, 0);
    assert!(pool.stats().peak_reserved_bytes <= 6 * MIB, "{:?}", pool.stats());
}

#[test]
fn the_caches_of_idle_and_exited_threads_are_used_before_the_pool_grows() {
    let (pool, idle) = (pool(PoolOptions::new()), Barrier::new(2));
    thread::scope(|threads| {
        threads.spawn(|| {
            fill_own_cache(&pool);
            idle.wait();
            idle.wait();
        });
        idle.wait();
        threads.spawn(|| fill_own_cache(&pool)).join().unwrap();
        let before = pool.stats();
        const SIZE: u64 = MIB / 4;
        let everything =
            (0..before.reserved_bytes / SIZE).try_for_each(|_| pool.allocate(SIZE, 1).map(drop));
        idle.wait();
        assert!(before.thread_cached_bytes > MIB && everything.is_ok());
        assert_eq!(pool.stats().backing_calls, before.backing_calls);
    });
}

#[test]
fn more_threads_than_caches_share_them() {
    let (pool, all_running) = (pool(PoolOptions::new()), Barrier::new(300));
    thread::scope(|threads| {
        for _ in 0..300 {
            threads.spawn(|| {
                let block = pool.allocate(100, 1);
                all_running.wait();
                pool.free(block.unwrap()).unwrap();
            });
        }
    });
    // Threads that found the pool empty together have each grown it.
    let after = pool.stats();
    assert_eq!((after.live_blocks, pool.trim().unwrap()), (0, after.reserved_bytes));
}

#[test]
fn a_thread_can_use_the_pool_while_its_locals_are_destroyed() {
    struct AtThreadExit(Arc<Pool>, Address);
    impl Drop for AtThreadExit {
        fn drop(&mut self) {
            self.0.free(self.1).unwrap();
            fill_own_cache(&self.0);
        }
    }
    thread_local!(static AT_EXIT: Mutex<Option<AtThreadExit>> = const { Mutex::new(None) });
    let pool = Arc::new(pool(PoolOptions::new()));
    let own = Arc::clone(&pool);
    // Registered before the pool's own local, so destroyed after it.
    let exit = move || {
        AT_EXIT.with(|last| {
            let block = own.allocate(100, 1).unwrap();
            *last.lock().unwrap() = Some(AtThreadExit(own, block));
        });
    };
    thread::spawn(exit).join().unwrap();
    assert_eq!(pool.stats().live_blocks, 0);
    assert!(pool.stats().peak_live_bytes > MIB);
}

/// Blocks in `allocate`, as a driver does while a kernel runs.
struct Blocking {
    inner: CountingBacking,
    entered: Sender<()>,
    permits: Mutex<Receiver<()>>,
}

impl ChunkBacking for Blocking {
    fn allocate(&self, size: u64, align: u64) -> Result<Chunk, BackingError> {
        self.entered.send(()).unwrap();
        self.permits.lock().unwrap().recv().unwrap();
        self.inner.allocate(size, align)
    }

    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        self.inner.free(chunk)
    }
}

#[test]
fn with_the_backing_blocked_the_reserve_and_everything_else_still_answer() {
    let ((entered, has_entered), (permit, permits)) = (channel(), channel());
    let backing = Blocking { inner: CountingBacking::new(), entered, permits: Mutex::new(permits) };
    let pool = Pool::with_chunks(backing, PoolOptions::new());
    permit.send(()).unwrap();
    pool.set_reserve(2 * MIB).unwrap();
    has_entered.recv().unwrap();

    thread::scope(|threads| {
        let grower = threads.spawn(|| pool.allocate(8 * MIB, 1));
        has_entered.recv().unwrap();
        let block = pool.allocate_reserved(2 * MIB, 1).unwrap();
        assert!(pool.allocate_reserved(1, 1).is_err());
        assert_eq!(pool.lookup(block).unwrap().size, 2 * MIB);
        pool.free(block).unwrap();
        pool.allocate_reserved(1, 1).unwrap();
        assert_eq!(pool.trim().unwrap(), 0);
        permit.send(()).unwrap();
        grower.join().unwrap().unwrap();
    });
}

#[test]
fn threads_that_together_fit_a_budget_are_never_refused() {
    let pool = pool(PoolOptions::new().budget(48 * MIB));
    thread::scope(|threads| {
        for first in 0..4 {
            let (pool, sizes) = (&pool, [8 * MIB, 100, 2 * MIB, 6 * MIB, 500_000]);
            threads.spawn(move || {
                for size in sizes.into_iter().cycle().skip(first).take(20_000) {
                    pool.free(pool.allocate(size, 1).unwrap()).unwrap();
                    if size == 100 {
                        pool.trim().unwrap();
                    }
                }
            });
        }
    });
    assert!(pool.stats().peak_reserved_bytes <= 48 * MIB);
}

#[test]
fn a_pause_finds_no_thread_in_the_backing_and_lets_none_finish_a_call() {
    #[derive(Default)]
    struct Watched(CountingBacking, AtomicU64);

    impl ChunkBacking for Watched {
        fn allocate(&self, size: u64, align: u64) -> Result<Chunk, BackingError> {
            self.1.fetch_add(1, SeqCst);
            thread::yield_now();
            self.1.fetch_sub(1, SeqCst);
            self.0.allocate(size, align)
        }

        fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
            self.0.free(chunk)
        }
    }

    let backing = Arc::new(Watched::default());
    let pool = Pool::with_chunks(Arc::clone(&backing), PoolOptions::new());
    let rounds = AtomicU64::new(0);
    thread::scope(|threads| {
        let worker = threads.spawn(|| {
            for size in SIZES.repeat(300) {
                pool.free(pool.allocate(size, 1).unwrap()).unwrap();
                pool.trim().unwrap();
                rounds.fetch_add(1, SeqCst);
            }
        });
        while !worker.is_finished() {
            let paused = pool.pause();
            let before = rounds.load(SeqCst);
            assert_eq!(backing.1.load(SeqCst), 0);
            thread::yield_now();
            // One round may have left the pool already, and not have been counted.
            assert!(rounds.load(SeqCst) <= before + 1);
            drop(paused);
            thread::yield_now();
        }
    });
}

/// The loop is long enough for the cache's lock to be biased between two visits.
#[test]
fn a_temporary_that_is_reused_in_a_loop_is_counted_checked_and_trimmed_by_other_threads() {
    let pool = pool(PoolOptions::new());
    let elsewhere = |visit: &(dyn Fn() + Sync)| thread::scope(|threads| _ = threads.spawn(visit));
    for size in SIZES {
        let warm_up =
            || (0..10_000).for_each(|_| pool.free(pool.allocate(size, 1).unwrap()).unwrap());
        warm_up();
        let block = pool.allocate(size, 1).unwrap();
        elsewhere(&|| pool.free(block).unwrap());
        assert!(pool.free(block).is_err());

        warm_up();
        let block = pool.allocate(size, 1).unwrap();
        assert_eq!(pool.lookup(block).map(|found| found.size), Some(size));
        pool.free(block).unwrap();
        assert!(pool.free(block).is_err() && pool.lookup(block).is_none());
        elsewhere(&|| {
            assert!(pool.free(block).is_err());
            pool.trim().unwrap();
            let stats = pool.stats();
            assert_eq!((stats.live_blocks, stats.live_bytes, stats.reserved_bytes), (0, 0, 0));
        });
    }
}
