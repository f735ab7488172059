//! Every interleaving of the lock-free parts, within a bound on preemptions.
//! `cargo xtask test` runs this with `--cfg loom`.
#![cfg(loom)]

use loom::cell::UnsafeCell;
use loom::sync::{Condvar, Mutex};
use loom::thread;
use offload_mem::biased::BiasedMutex;
use offload_mem::{
    Address, BackingError, Chunk, ChunkBacking, Contents, CountingBacking, Pool, PoolOptions,
    SyncPoint, VirtualBacking,
};
use std::sync::Arc;

const MIB: u64 = 1 << 20;
const SMALL: u64 = 20_000;
const LARGE: u64 = 3 * MIB;

fn model(preemptions: usize, test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(preemptions), 100_000);
    builder.check(test);
}

fn pool() -> Arc<Pool> {
    Arc::new(Pool::with_virtual_memory(CountingBacking::new(), PoolOptions::new()))
}

fn spawn<T: 'static>(
    pool: &Arc<Pool>,
    work: impl FnOnce(&Pool) -> T + 'static,
) -> thread::JoinHandle<T> {
    let pool = Arc::clone(pool);
    thread::spawn(move || work(&pool))
}

#[test]
fn of_two_racing_frees_exactly_one_succeeds() {
    for size in [SMALL, LARGE] {
        model(3, move || {
            let pool = pool();
            let block = pool.allocate(size, 1).unwrap();
            let other = spawn(&pool, move |pool| pool.free(block).is_ok());
            assert_ne!(pool.free(block).is_ok(), other.join().unwrap());
            pool.trim().unwrap();
            assert_eq!(pool.stats().reserved_bytes, 0);
        });
    }
}

#[test]
fn a_lookup_never_mixes_two_lives_of_a_record() {
    for (size, next_size) in [(SMALL, SMALL - 1), (LARGE, LARGE + MIB + 5)] {
        model(3, move || {
            let pool = pool();
            let block = pool.allocate(size, 1).unwrap();
            let reader = spawn(&pool, move |pool| pool.locate(Address(block.0 + size / 2)));
            pool.free(block).unwrap();
            pool.trim().unwrap();
            // The record now describes another range.
            pool.allocate(next_size, 1).unwrap();
            if let Some((found, chunk)) = reader.join().unwrap() {
                assert_eq!((found.base, found.size, chunk.address), (block, size, block));
            }
        });
    }
}

#[test]
fn a_lookup_never_sees_a_size_that_no_block_had() {
    model(3, || {
        let (pool, sizes) = (pool(), [LARGE + 100, LARGE + MIB - 7]);
        let block = pool.allocate(sizes[0], 1).unwrap();
        let reader = spawn(&pool, move |pool| pool.lookup(block));
        pool.free(block).unwrap();
        assert_eq!(pool.allocate(sizes[1], 1).unwrap(), block);
        assert!(reader.join().unwrap().is_none_or(|found| sizes.contains(&found.size)));
    });
}

#[test]
fn a_stale_free_cannot_hit_the_block_that_took_over_its_record() {
    model(3, || {
        let pool = pool();
        let block = pool.allocate(SMALL, 1).unwrap();
        let stale = spawn(&pool, move |pool| pool.free(block).is_ok());
        let freed_here = pool.free(block).is_ok();
        pool.trim().unwrap();
        let successor = pool.allocate(SMALL, 1).unwrap();
        let freed_there = stale.join().unwrap();
        if successor != block {
            assert_ne!(freed_here, freed_there);
            assert!(pool.lookup(successor).is_some());
        }
    });
}

#[test]
fn a_live_block_is_found_whatever_happens_beside_it() {
    model(3, || {
        let pool = pool();
        let [below, kept, above] = [(); 3].map(|()| pool.allocate(40_000, 1).unwrap());
        let reader = spawn(&pool, move |pool| pool.lookup(Address(kept.0 + 39_999)));
        pool.free(below).and(pool.free(above)).unwrap();
        pool.trim().unwrap();
        pool.allocate(50_000, 1).unwrap();
        assert_eq!(reader.join().unwrap().map(|found| found.base), Some(kept));
    });
}

#[test]
fn trim_drains_a_cache_while_its_thread_uses_it() {
    model(2, || {
        let pool = pool();
        pool.free(pool.allocate(SMALL, 1).unwrap()).unwrap();
        let trimmer = spawn(&pool, |pool| pool.trim().unwrap());
        let [one, two] = [(); 2].map(|()| pool.allocate(SMALL, 1).unwrap());
        assert_ne!(one, two);
        pool.free(one).unwrap();
        trimmer.join().unwrap();
        let stats = pool.stats();
        assert!(stats.live_bytes == SMALL && stats.reserved_bytes >= 2 * MIB);
    });
}

/// A driver whose allocator returns only once a kernel has finished.
#[derive(Default)]
struct BusyDriver {
    inner: CountingBacking,
    kernel_running: Mutex<bool>,
    kernel_ended: Condvar,
}

impl ChunkBacking for BusyDriver {
    fn allocate(&self, size: u64, align: u64) -> Result<Chunk, BackingError> {
        let mut running = self.kernel_running.lock().unwrap();
        while *running {
            running = self.kernel_ended.wait(running).unwrap();
        }
        self.inner.allocate(size, align)
    }

    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        self.inner.free(chunk)
    }
}

/// Loom reports a deadlock if any lock is held across the driver call.
#[test]
fn allocate_wait_and_trim_run_together() {
    model(1, || {
        let driver = Arc::new(BusyDriver::default());
        let pool = Arc::new(Pool::with_chunks(Arc::clone(&driver), PoolOptions::new()));
        pool.set_reserve(2 * MIB).unwrap();
        let in_use = pool.retire(pool.allocate(LARGE, 1).unwrap()).unwrap();
        *driver.kernel_running.lock().unwrap() = true;

        let allocator = spawn(&pool, |pool| pool.allocate(2 * LARGE, 1).unwrap());
        let trimmer = spawn(&pool, |pool| pool.trim().unwrap());
        pool.free(pool.allocate_reserved(MIB, 1).unwrap()).unwrap();
        pool.release(in_use).unwrap();
        *driver.kernel_running.lock().unwrap() = false;
        driver.kernel_ended.notify_all();

        trimmer.join().unwrap();
        assert!(pool.lookup(allocator.join().unwrap()).is_some());
        assert_eq!(pool.stats().reserved_bytes, driver.inner.counts().held_bytes);
    });
}

#[test]
fn a_reused_block_stays_pending_exactly_until_its_counter_passes() {
    for (size, reused) in [(SMALL, SMALL), (LARGE, LARGE - MIB)] {
        model(2, move || {
            let pool = pool();
            let block = pool.allocate(size, 1).unwrap();
            pool.free_after(block, &[SyncPoint::new(0, 1), SyncPoint::new(1, 1)]).unwrap();
            let other = spawn(&pool, move |pool| {
                pool.reclaim(1, 1);
                pool.allocate_on(reused, 1, 1).unwrap()
            });
            pool.free(pool.allocate_on(reused, 1, 0).unwrap()).unwrap();
            let others = other.join().unwrap();
            assert!(others.0.abs_diff(block.0) >= reused && pool.stats().pending_bytes >= reused);

            pool.free(others).unwrap();
            pool.reclaim(0, 1);
            pool.trim().unwrap();
            assert_eq!(pool.stats().reserved_bytes, 0);
        });
    }
}

#[test]
fn a_free_that_races_its_inherited_counter_is_never_left_pending() {
    model(3, || {
        let pool = pool();
        pool.free_after(pool.allocate(SMALL, 1).unwrap(), &[SyncPoint::new(0, 1)]).unwrap();
        let heir = pool.allocate_on(SMALL, 1, 0).unwrap();
        let reclaimer = spawn(&pool, |pool| pool.reclaim(0, 1));
        pool.free(heir).unwrap();
        reclaimer.join().unwrap();
        assert_eq!((pool.stats().pending_bytes, pool.pending_blocks()), (0, 0));
    });
}

/// Refuses the mapping with this number, counted from zero.
struct FailsOnce {
    inner: Arc<CountingBacking>,
    maps_left: std::sync::atomic::AtomicI32,
}

impl VirtualBacking for FailsOnce {
    fn reserve(&self, size: u64) -> Result<Chunk, BackingError> {
        self.inner.reserve(size)
    }

    fn map(&self, address: Address, size: u64) -> Result<u64, BackingError> {
        match self.maps_left.fetch_sub(1, std::sync::atomic::Ordering::Relaxed) {
            0 => Err(BackingError::OutOfMemory),
            _ => self.inner.map(address, size),
        }
    }

    fn unmap(&self, address: Address, size: u64, handle: u64) -> Result<(), BackingError> {
        self.inner.unmap(address, size, handle)
    }

    fn release(&self, range: Chunk) -> Result<(), BackingError> {
        self.inner.release(range)
    }
}

#[test]
fn sleep_and_wake_run_beside_allocations_whichever_mapping_fails() {
    for failing in 1..4 {
        model(2, move || {
            let device = Arc::new(CountingBacking::new());
            let backing = FailsOnce { inner: Arc::clone(&device), maps_left: failing.into() };
            let pool = Arc::new(Pool::with_virtual_memory(backing, PoolOptions::new()));
            let small = pool.allocate(SMALL, 1).unwrap();
            let user = spawn(&pool, move |pool| {
                let large = pool.allocate(LARGE, 1).ok();
                pool.free(small).unwrap();
                large
            });
            pool.sleep(Contents::Discard).unwrap();
            assert_eq!(device.counts().held_bytes, 0);
            if pool.wake().is_err() {
                assert_eq!(device.counts().held_bytes, 0);
                pool.wake().unwrap();
            }
            let large = user.join().unwrap();
            pool.trim().unwrap();
            let held = device.counts().held_bytes;
            assert_eq!((held, pool.stats().reserved_bytes), (large.map_or(0, |_| 4 * MIB), held));
        });
    }
}

/// Loom's cell panics if two accesses are not ordered.
#[test]
fn a_biased_mutex_excludes_its_favourite_and_its_revokers() {
    model(3, || {
        let count = Arc::new(BiasedMutex::<_, 1>::new(UnsafeCell::new(0)));
        // SAFETY: the caller holds the lock.
        let add_one = |cell: &UnsafeCell<u32>| cell.with_mut(|count| unsafe { *count += 1 });
        add_one(&count.lock());
        let shared = Arc::clone(&count);
        let visitor = thread::spawn(move || {
            let tried = shared.try_lock().map(|cell| add_one(&cell));
            add_one(&shared.lock());
            1 + u32::from(tried.is_some())
        });
        for _ in 0..2 {
            add_one(&count.lock());
        }
        let visits = visitor.join().unwrap();
        // SAFETY: this thread holds the lock.
        assert_eq!(count.lock().with(|count| unsafe { *count }), 3 + visits);
    });
}

#[test]
fn a_lookup_finds_its_block_while_a_neighbour_gives_the_page_a_finer_list() {
    const MEDIUM: u64 = 40 << 10;
    model(3, || {
        let pool = pool();
        let block = pool.allocate(MEDIUM, 1).unwrap();
        let neighbour = spawn(&pool, |pool| pool.allocate(MEDIUM, 1).unwrap());
        let found = pool.lookup(Address(block.0 + MEDIUM - 1));
        assert_eq!(found.map(|found| found.base), Some(block));
        assert_eq!(neighbour.join().unwrap().0, block.0 + MEDIUM);
    });
}
