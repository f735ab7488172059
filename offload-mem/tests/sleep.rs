//! Sleep and wake, on one thread. The model test adds contents and failures.

use offload_mem::{
    Address, AllocError, BackingError, Chunk, Contents, Counters, CountingBacking, Pool,
    PoolOptions, SleepError, SyncPoint, VirtualBacking,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const MIB: u64 = 1 << 20;

fn pool_on(device: &Arc<CountingBacking>) -> Pool {
    Pool::with_virtual_memory(Arc::clone(device), PoolOptions::new())
}

#[test]
fn a_sleeping_pool_holds_no_memory_keeps_its_blocks_and_hands_out_none() {
    let device = Arc::new(CountingBacking::new());
    let pool = pool_on(&device);
    pool.set_reserve(2 * MIB).unwrap();
    let [cached, freed_asleep, kept] =
        [100, 100, 40 * MIB].map(|size| pool.allocate(size, 1).unwrap());
    pool.free(cached).unwrap();

    let held = device.counts().held_bytes;
    assert_eq!(pool.sleep(Contents::Discard).unwrap(), held);
    assert_eq!((pool.sleep(Contents::Discard).unwrap(), device.counts().held_bytes), (0, 0));
    assert_eq!(pool.lookup(kept).unwrap().size, 40 * MIB);
    pool.free(freed_asleep).unwrap();
    for refused in
        [pool.allocate(100, 1), pool.allocate_on(MIB, 1, 0), pool.allocate_reserved(1, 1)]
    {
        assert!(matches!(refused, Err(AllocError::Asleep)));
    }

    pool.wake().and_then(|()| pool.wake()).unwrap();
    assert_eq!(device.counts().held_bytes, 42 * MIB);
    pool.allocate(100, 1).and(pool.allocate_reserved(1, 1)).unwrap();
}

#[test]
fn a_wake_without_room_changes_nothing_and_can_be_tried_again() {
    let device = Arc::new(CountingBacking::with_capacity(100 * MIB));
    let (sleeper, other) = (pool_on(&device), pool_on(&device));
    let [first, _second] = [(); 2].map(|()| sleeper.allocate(40 * MIB, 1).unwrap());
    sleeper.sleep(Contents::Discard).unwrap();
    other.allocate(50 * MIB, 1).unwrap();

    assert!(
        matches!(sleeper.wake(), Err(SleepError::OutOfMemory { needed }) if needed == 80 * MIB)
    );
    assert!(sleeper.is_asleep() && device.counts().held_bytes == 50 * MIB);
    sleeper.free(first).unwrap();
    sleeper.wake().unwrap();
    assert_eq!(device.counts().held_bytes, 90 * MIB);
}

#[test]
fn a_pool_that_cannot_sleep_says_why_and_stays_awake() {
    let chunks = Pool::with_chunks(CountingBacking::new(), PoolOptions::new());
    assert!(matches!(chunks.sleep(Contents::Discard), Err(SleepError::NotVirtual)));

    let pool = pool_on(&Arc::default());
    pool.free_after(pool.allocate(1, 1).unwrap(), &[SyncPoint::new(0, 1)]).unwrap();
    assert!(matches!(pool.sleep(Contents::Discard), Err(SleepError::PendingFrees)));
    pool.reclaim(0, 1);
    pool.allocate(1, 1).unwrap();
    assert_eq!(
        pool.sleep(Contents::Save).unwrap_err().to_string(),
        "this backing cannot save contents"
    );
    pool.allocate(1, 1).unwrap();
}

#[test]
fn addresses_that_failed_to_unmap_for_sleep_go_to_no_new_block() {
    /// Its first `unmap` leaves the extent mapped, so that mapping there again is refused.
    struct FailsToUnmap(CountingBacking, AtomicBool);
    impl VirtualBacking for FailsToUnmap {
        fn reserve(&self, size: u64) -> Result<Chunk, BackingError> {
            self.0.reserve(size)
        }
        fn map(&self, address: Address, size: u64) -> Result<u64, BackingError> {
            self.0.map(address, size)
        }
        fn unmap(&self, address: Address, size: u64, handle: u64) -> Result<(), BackingError> {
            match self.1.swap(false, Relaxed) {
                true => Err(BackingError::Failed("stuck".into())),
                false => self.0.unmap(address, size, handle),
            }
        }
        fn release(&self, _: Chunk) -> Result<(), BackingError> {
            Ok(())
        }
    }
    let pool = Pool::with_virtual_memory(
        FailsToUnmap(CountingBacking::new(), true.into()),
        PoolOptions::new(),
    );
    let [stuck, _kept] = [(); 2].map(|()| pool.allocate(4 * MIB, 1).unwrap());
    assert!(matches!(pool.sleep(Contents::Discard), Err(SleepError::Unmapping(_))));
    pool.free(stuck).unwrap();
    pool.wake().unwrap();
    assert_ne!(pool.allocate(4 * MIB, 1).unwrap(), stuck);
}

#[test]
fn a_wake_without_room_waits_for_the_frees_that_were_deferred_meanwhile() {
    struct Finished;
    impl Counters for Finished {
        fn completed(&self, _: u64) -> Result<Option<u64>, BackingError> {
            Ok(None)
        }
        fn wait(&self, _: SyncPoint) -> Result<bool, BackingError> {
            Ok(true)
        }
    }
    let device = Arc::new(CountingBacking::with_capacity(64 * MIB));
    let (sleeper, other) = (pool_on(&device).with_counters(Finished), pool_on(&device));
    let block = sleeper.allocate(64 * MIB, 1).unwrap();
    sleeper.sleep(Contents::Discard).unwrap();
    other.allocate(1, 1).unwrap();
    sleeper.free_after(block, &[SyncPoint::new(0, 1)]).unwrap();
    sleeper.wake().unwrap();
}
