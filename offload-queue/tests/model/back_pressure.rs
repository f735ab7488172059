//! A host far ahead of a device that gets on only while it is waited for.

use crate::device::{Manual, launch};
use offload_mem::{Address, CountingBacking, Pool, PoolOptions};
use offload_queue::{Fences, Granted, QueueDevice, QueuePool, Timeline, Timelines};
use std::sync::Arc;

const BLOCK: u64 = 2 << 20;
const LIMIT: u64 = 8 * BLOCK;

struct Rig {
    timelines: Arc<Timelines>,
    queues: [Arc<Timeline>; 2],
    pool: QueuePool,
    backing: Arc<CountingBacking>,
}

impl Rig {
    fn new() -> Self {
        let device = QueueDevice::new(Arc::new(Manual::default()), "manual".into());
        let (timelines, backing) = (Timelines::new(), Arc::new(CountingBacking::new()));
        let queues = [(); 2].map(|()| timelines.open(&device).unwrap());
        let pool = Pool::with_chunks(Arc::clone(&backing), PoolOptions::new());
        Self { pool: QueuePool::new(pool, &timelines, LIMIT), timelines, queues, backing }
    }

    fn allocate(&self, size: u64, queue: Option<usize>) -> Address {
        let granted = self.pool.allocate(size, 1, queue.map(|queue| &self.queues[queue]));
        let (Granted::Idle(address) | Granted::InQueueOrder(address)) = granted.unwrap();
        address
    }

    fn use_and_free(&self, block: Address, queue: usize) {
        launch(&self.queues[queue]);
        self.pool.free_after(block, Fences::from_iter([self.queues[queue].tail()])).unwrap();
    }
}

#[test]
fn memory_stays_bounded_whichever_queue_the_blocks_are_allocated_for() {
    for allocated_for in [None, Some(1)] {
        let rig = Rig::new();
        (0..2000).for_each(|_| rig.use_and_free(rig.allocate(BLOCK, allocated_for), 0));
        assert!(rig.backing.counts().peak_held_bytes <= LIMIT + 3 * BLOCK, "{allocated_for:?}");
        rig.timelines.close_all().unwrap();
    }
}

#[test]
fn an_allocation_waits_for_its_own_queue_before_it_grows_the_pool() {
    let rig = Rig::new();
    rig.use_and_free(rig.allocate(2 * LIMIT, None), 0);
    rig.allocate(LIMIT / 2, Some(0));
    assert_eq!(rig.backing.counts().peak_held_bytes, 2 * LIMIT);
    rig.timelines.close_all().unwrap();
}

#[test]
fn nothing_waits_for_a_queue_that_it_does_not_feed() {
    let rig = Rig::new();
    rig.use_and_free(rig.allocate(2 * LIMIT, None), 0);
    let behind = rig.queues[0].tail();
    (0..100).for_each(|_| rig.use_and_free(rig.allocate(BLOCK, None), 1));
    assert!(!behind.poll().unwrap().is_complete());
    rig.timelines.close_all().unwrap();
}

#[test]
fn a_submit_does_not_wait_while_the_pool_need_not_grow() {
    let rig = Rig::new();
    (0..100).for_each(|_| rig.use_and_free(rig.allocate(2 * LIMIT, Some(0)), 0));
    assert!(!rig.queues[0].has_passed(offload_hal::Seq(1)));
    rig.timelines.close_all().unwrap();
}

#[test]
fn dropped_queues_count_as_one_that_is_fed_by_opening_another() {
    let rig = Rig::new();
    for _ in 0..200 {
        let device = QueueDevice::new(Arc::new(Manual::default()), "manual".into());
        let (queue, block) = (rig.timelines.open(&device).unwrap(), rig.allocate(BLOCK, None));
        launch(&queue);
        rig.pool.free_after(block, Fences::from_iter([queue.tail()])).unwrap();
        rig.timelines.abandon(&queue);
    }
    assert!(rig.backing.counts().peak_held_bytes <= LIMIT + 3 * BLOCK);
    rig.timelines.close_all().unwrap();
}

#[test]
fn values_that_are_kept_alive_are_limited_too() {
    let (rig, kept) = (Rig::new(), Arc::new(()));
    for _ in 0..100 {
        rig.queues[0].limit_kept_values(LIMIT).unwrap();
        launch(&rig.queues[0]);
        Fences::from_iter([rig.queues[0].tail()]).keep_alive(Arc::clone(&kept), BLOCK);
        assert!(Arc::strong_count(&kept) as u64 <= LIMIT / BLOCK + 2);
    }
    rig.timelines.close_all().unwrap();
}
