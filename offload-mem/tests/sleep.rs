//! Sleep and wake, on one thread. The model test adds contents and failures.

use offload_mem::{AllocError, Contents, CountingBacking, Point, Pool, PoolOptions, SleepError};
use std::sync::Arc;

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
    pool.free_after(pool.allocate(1, 1).unwrap(), &[Point::new(0, 1)]).unwrap();
    assert!(matches!(pool.sleep(Contents::Discard), Err(SleepError::PendingFrees)));
    pool.reclaim(0, 1);
    pool.allocate(1, 1).unwrap();
    assert_eq!(
        pool.sleep(Contents::Save).unwrap_err().to_string(),
        "this backing cannot save contents"
    );
    pool.allocate(1, 1).unwrap();
}
