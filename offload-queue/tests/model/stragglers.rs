//! A block that is slow to come back while another thread or queue needs it.

use crate::device::{Manual, launch};
use offload_mem::{Address, CountingBacking, Pool, PoolOptions};
use offload_queue::{BlockStep, Granted, PoolWatcher, QueueDevice, QueuePool, Timelines};
use std::sync::{Arc, Barrier};
use std::time::Duration;

/// Holds up the thread that releases a block, as a busy machine's scheduler may.
#[derive(Debug)]
struct SlowRelease(Arc<Barrier>);

impl PoolWatcher for SlowRelease {
    fn note(&self, _: Address, step: BlockStep) {
        if matches!(step, BlockStep::Releasing) {
            self.0.wait();
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

#[test]
fn an_allocation_waits_for_a_block_that_another_thread_is_slow_to_reclaim() {
    const ALL: u64 = 32 << 20;
    let device = QueueDevice::new(Arc::new(Manual::default()), "manual".into());
    let timelines = Timelines::new();
    let queue = timelines.open(&device).unwrap();
    let releasing = Arc::new(Barrier::new(2));
    let pool = Pool::with_chunks(CountingBacking::with_capacity(ALL), PoolOptions::new());
    let watcher = Arc::new(SlowRelease(Arc::clone(&releasing)));
    let pool = QueuePool::watched(pool, &timelines, u64::MAX, Some(watcher));

    let Granted::Idle(block) = pool.allocate(ALL, 1, None).unwrap() else { unreachable!() };
    launch(&queue);
    pool.free_after(block, timelines.tails()).unwrap();

    std::thread::scope(|scope| {
        scope.spawn(|| queue.tail().wait().unwrap());
        releasing.wait();
        assert_eq!(pool.allocate(ALL, 1, None).unwrap(), Granted::Idle(block));
    });
    timelines.close_all().unwrap();
}

#[test]
fn a_queue_is_not_tied_to_another_for_a_part_of_its_block() {
    const ALL: u64 = 48 << 20;
    let device = QueueDevice::new(Arc::new(Manual::default()), "manual".into());
    let timelines = Timelines::new();
    let [slow, asking] = [(); 2].map(|()| timelines.open(&device).unwrap());
    let pool = Pool::with_chunks(CountingBacking::with_capacity(ALL), PoolOptions::new());
    let pool = QueuePool::new(pool, &timelines, u64::MAX);
    let block = pool.allocate(ALL, 1, None).unwrap().address();
    launch(&slow);
    pool.free_after(block, timelines.tails()).unwrap();

    assert!(matches!(pool.allocate(ALL / 6, 1, Some(&asking)).unwrap(), Granted::Idle(_)));
    timelines.close_all().unwrap();
}
