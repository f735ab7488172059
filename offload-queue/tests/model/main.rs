//! Random allocation, use, free, poll and trim on several queues, against what the device has
//! really finished.
#![cfg(not(loom))]

mod back_pressure;
mod device;
mod ranges;
mod stragglers;

use device::{Clock, DeviceState, Manual, QUEUES};
use offload_hal::ErrorKind;
use offload_mem::{Address, BackingError, Chunk, ChunkBacking, CountingBacking, Pool, PoolOptions};
use offload_queue::{
    Access, ByteRange, Granted, QueueDevice, QueuePool, Timeline, Timelines, Usage,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::ops::Range;
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
enum Step {
    Allocate { size: u64, in_order: bool },
    Use(usize, Access, Vec<u64>),
    Free(usize),
    FreeByPointer(usize),
    Advance,
    Poll,
    Wait,
    Trim,
}

fn step() -> impl Strategy<Value = Step> {
    let size = prop::sample::select(&[100u64, 110, 70_000, 1 << 20, 3 << 20][..]);
    let access = prop::sample::select(&[Access::Read, Access::Write][..]);
    // The long runs are more ranges than a block's record keeps apart.
    let some = |count| prop::collection::vec(0..512u64, count);
    let parts = prop_oneof![50 => Just(vec![0]), 49 => some(1..3), 1 => some(40..70)];
    prop_oneof![
        8 => (size, any::<bool>()).prop_map(|(size, in_order)| Step::Allocate { size, in_order }),
        12 => (any::<usize>(), access, parts).prop_map(|(block, access, parts)| Step::Use(block, access, parts)),
        6 => any::<usize>().prop_map(Step::Free),
        1 => any::<usize>().prop_map(Step::FreeByPointer),
        4 => Just(Step::Advance),
        2 => Just(Step::Poll),
        1 => Just(Step::Wait),
        1 => Just(Step::Trim),
    ]
}

/// One operation's access to some bytes.
struct Touch {
    bytes: Range<u64>,
    queue: usize,
    count: usize,
    /// The allocation that it went through, if it only reads.
    reader_of: Option<usize>,
}

#[derive(Clone)]
struct RaceChecker {
    state: Arc<Mutex<DeviceState>>,
    touches: Arc<Mutex<Vec<Touch>>>,
}

impl RaceChecker {
    /// Whether every conflicting access to `bytes` has finished or comes before `after`.
    fn is_safe(&self, bytes: &Range<u64>, after: Clock, reader_of: Option<usize>) -> bool {
        let finished = self.state.lock().unwrap().finished;
        self.touches.lock().unwrap().iter().all(|touch| {
            touch.bytes.end <= bytes.start
                || bytes.end <= touch.bytes.start
                || touch.count <= finished[touch.queue].max(after[touch.queue])
                || reader_of.is_some() && touch.reader_of == reader_of
        })
    }
}

struct CheckedBacking(Arc<CountingBacking>, RaceChecker);

impl ChunkBacking for CheckedBacking {
    fn allocate(&self, size: u64, align: u64) -> Result<Chunk, BackingError> {
        self.0.allocate(size, align)
    }

    /// Keeps a chunk that is in use, which the test's last check notices.
    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        let bytes = chunk.address.0..chunk.address.0 + chunk.size;
        assert!(self.1.is_safe(&bytes, Clock::default(), None), "freed under running work");
        self.0.free(chunk)
    }
}

struct Block {
    id: usize,
    bytes: Range<u64>,
    usage: Usage,
}

/// `part` picks some of the block's 128 pieces. Zero picks them all.
fn launch(
    checker: &RaceChecker,
    timeline: &Arc<Timeline>,
    queue: usize,
    block: &Block,
    (access, part): (Access, u64),
) {
    let size = block.bytes.end - block.bytes.start;
    let pieces =
        if part == 0 { 0..128 } else { part % 128..(part % 128 + 1 + part / 128).min(128) };
    let range = ByteRange { start: size * pieces.start / 128, end: size * pieces.end / 128 };
    if range.size() == 0 {
        return;
    }
    block.usage.admit(timeline, range, access).unwrap();
    block.usage.record(timeline, device::launch(timeline), range, access);
    let clock = checker.state.lock().unwrap().tail(queue);
    let reader_of = (access == Access::Read).then_some(block.id);
    let bytes = block.bytes.start + range.start..block.bytes.start + range.end;
    assert!(checker.is_safe(&bytes, clock, reader_of), "two operations race");
    checker.touches.lock().unwrap().push(Touch { bytes, queue, count: clock[queue], reader_of });
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1500, ..ProptestConfig::default() })]

    #[test]
    fn no_block_is_handed_out_under_unfinished_work_and_everything_returns(
        capacity in (6u64..40).prop_map(|mib| mib << 20),
        pending_limit in prop_oneof![Just(1u64 << 20), Just(u64::MAX)],
        steps in prop::collection::vec((0..QUEUES, step()), 1..300),
    ) {
        let manual = Manual::default();
        let checker = RaceChecker { state: Arc::clone(&manual.0), touches: Arc::default() };
        let (device, timelines) = (QueueDevice::new(Arc::new(manual), "manual".into()), Timelines::new());
        let queues = [(); QUEUES].map(|()| timelines.open(&device).unwrap());
        let backing = Arc::new(CountingBacking::with_capacity(capacity));
        let pool = Pool::with_chunks(CheckedBacking(Arc::clone(&backing), checker.clone()), PoolOptions::new());
        let pool = QueuePool::new(pool, &timelines, pending_limit);
        let mut blocks: Vec<Block> = Vec::new();

        for (id, (queue, step)) in steps.into_iter().enumerate() {
            let timeline = &queues[queue];
            match step {
                Step::Allocate { size, in_order } => {
                    let usage = Usage::default();
                    let (Address(start), after) = match pool.allocate(size, 1, in_order.then_some(timeline)) {
                        Ok(Granted::Idle(address)) => (address, Clock::default()),
                        Ok(Granted::InQueueOrder(address)) => {
                            prop_assert!(in_order);
                            usage.record(timeline, timeline.submitted(), ByteRange::new(0, size), Access::Write);
                            (address, checker.state.lock().unwrap().tail(queue))
                        }
                        Err(error) => {
                            prop_assert_eq!(error.kind(), ErrorKind::OutOfMemory);
                            prop_assert_eq!(pool.pool().stats().pending_bytes, 0);
                            continue;
                        }
                    };
                    prop_assert!(checker.is_safe(&(start..start + size), after, None));
                    blocks.push(Block { id, bytes: start..start + size, usage });
                }
                Step::Use(..) | Step::Free(_) | Step::FreeByPointer(_) if blocks.is_empty() => {}
                Step::Use(index, access, parts) => for part in parts {
                    launch(&checker, timeline, queue, &blocks[index % blocks.len()], (access, part));
                },
                Step::Free(index) => {
                    let mut block = blocks.swap_remove(index % blocks.len());
                    pool.free_after(Address(block.bytes.start), block.usage.take_fences())?;
                }
                Step::FreeByPointer(index) => {
                    let block = blocks.swap_remove(index % blocks.len());
                    pool.free_after(Address(block.bytes.start), timelines.tails())?;
                }
                Step::Advance => checker.state.lock().unwrap().advance(queue),
                Step::Poll => drop(timeline.tail().poll()?),
                Step::Wait => timeline.tail().wait()?,
                Step::Trim => drop(pool.trim()?),
            }
        }

        for mut block in blocks {
            pool.free_after(Address(block.bytes.start), block.usage.take_fences())?;
        }
        for (queue, timeline) in queues.iter().enumerate() {
            while !timeline.tail().poll()?.is_complete() {
                checker.state.lock().unwrap().advance(queue);
            }
        }
        pool.trim()?;
        prop_assert_eq!(backing.counts().held_bytes, 0);
        timelines.close_all()?;
    }
}
