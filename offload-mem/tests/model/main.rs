//! Two pools on one failing backing, against a plain map of blocks and a list of running work.

mod backing;

use backing::{Client, Driver, Fault, STREAMS};
use offload_mem::{
    Address, AllocError, BlockState, Contents, FreeError, Pool, PoolOptions, Retired, SleepError,
    SyncPoint,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
enum Step {
    Allocate {
        size: u64,
        align: u64,
        stream: Option<u64>,
    },
    AllocateReserved(u64),
    Free(usize),
    Retire(usize),
    Release,
    /// Runs work on a block on each of these streams, and frees it.
    FreeAfter(usize, Vec<u64>),
    /// The stream gets this much further, and the pool is told.
    Reclaim(u64, u64),
    Sleep(Contents),
    Wake,
    SetReserve(u64),
    Trim,
}

fn step() -> impl Strategy<Value = Step> {
    let size = |most_bits: u32| (0..=most_bits).prop_flat_map(|bits| 0..=1u64 << bits);
    let align = prop_oneof![4 => 0..9u32, 1 => 9..23u32].prop_map(|bits| 1 << bits);
    let stream = || prop_oneof![3 => Just(0), 2 => 0..STREAMS as u64];
    // Sizes that repeat meet whole pending blocks.
    let any_size =
        prop_oneof![3 => size(26), 1 => prop::sample::select(&[100, 40_000, 3 << 20][..])];
    prop_oneof![
        20 => (any_size, align, prop::option::of(stream())).prop_map(|(size, align, stream)| Step::Allocate { size, align, stream }),
        2 => size(20).prop_map(Step::AllocateReserved),
        6 => any::<usize>().prop_map(Step::Free),
        1 => any::<usize>().prop_map(Step::Retire),
        2 => Just(Step::Release),
        9 => (any::<usize>(), stream()).prop_map(|(index, stream)| Step::FreeAfter(index, vec![stream])),
        3 => (any::<usize>(), prop::collection::vec(stream(), 0..4)).prop_map(|(index, streams)| Step::FreeAfter(index, streams)),
        3 => (stream(), 0..12u64).prop_map(|(stream, by)| Step::Reclaim(stream, by)),
        1 => prop_oneof![Just(Contents::Discard), Just(Contents::Save)].prop_map(Step::Sleep),
        4 => Just(Step::Wake),
        1 => (0..6u64 << 20).prop_map(Step::SetReserve),
        1 => Just(Step::Trim),
    ]
}

struct Subject {
    pool: Pool,
    owner: u64,
    is_virtual: bool,
    budget: Option<u64>,
    live: BTreeMap<Address, u64>,
    retired: Vec<Retired>,
    peak_live: u64,
    /// Work that may still be running, with the bytes that it touches.
    work: Vec<(SyncPoint, Address, u64)>,
    is_asleep: bool,
    /// While it sleeps, what each live block must hold when it wakes.
    saved: BTreeMap<Address, u64>,
}

fn overlap((Address(a), a_size): (Address, u64), (Address(b), b_size): (Address, u64)) -> bool {
    if a <= b { b - a < a_size.max(1) } else { a - b < b_size.max(1) }
}

fn contents_at(driver: &Driver, Address(address): Address) -> u64 {
    driver.contents[driver.memory.range(..=address).next_back().unwrap().0]
}

impl Subject {
    fn blocks(&self) -> Vec<(Address, u64, BlockState)> {
        let live = self.live.iter().map(|(base, size)| (*base, *size, BlockState::Live));
        let retired = self.retired.iter().map(|b| (b.address(), b.size(), BlockState::Pending));
        let mut all: Vec<_> = live.chain(retired).collect();
        all.sort_by_key(|block| block.0);
        all
    }

    fn take_live(&mut self, index: usize) -> Option<Address> {
        let base = *self.live.keys().nth(index.checked_rem(self.live.len())?)?;
        self.live.remove(&base).map(|_| base)
    }

    fn allocate(&self, size: u64, align: u64, stream: Option<u64>) -> Result<Address, AllocError> {
        match stream {
            Some(stream) => self.pool.allocate_on(size, align, stream),
            None => self.pool.allocate(size, align),
        }
    }

    fn forget_finished_work(&mut self, driver: &Driver) {
        self.work.retain(|(point, ..)| driver.completed[point.counter as usize] < point.value);
    }

    /// Checks that only work of the block's own stream touches a new block.
    fn admit(&mut self, base: Address, size: u64, stream: Option<u64>, driver: &Driver) {
        assert!(!self.is_asleep);
        assert_eq!(self.live.insert(base, size), None);
        self.forget_finished_work(driver);
        for &(point, start, bytes) in &self.work {
            assert!(
                Some(point.counter) == stream || !overlap((start, bytes), (base, size)),
                "{point:?} touches {base:?}"
            );
        }
    }

    fn sleep(&mut self, contents: Contents, driver: &Mutex<Driver>) {
        let result = self.pool.sleep(contents);
        let driver = driver.lock().unwrap();
        self.forget_finished_work(&driver);
        if matches!(result, Ok(_) | Err(SleepError::Unmapping(_))) && !self.is_asleep {
            assert!(self.work.is_empty() && self.retired.is_empty(), "asleep under running work");
            self.is_asleep = true;
            self.saved.retain(|_, _| contents == Contents::Save);
        }
    }

    fn apply(&mut self, step: Step, driver: &Mutex<Driver>) {
        let failures = || driver.lock().unwrap().failures;
        let failures_before = failures();
        let mut ended = None;
        match step {
            Step::Allocate { size, align, stream } => match self.allocate(size, align, stream) {
                Ok(base) => {
                    assert!(base.0.is_multiple_of(align));
                    self.admit(base, size, stream, &driver.lock().unwrap());
                }
                Err(AllocError::Asleep) => assert!(self.is_asleep),
                Err(AllocError::OutOfMemory(_)) if self.budget.is_some() => {}
                Err(error) => assert!(failures() > failures_before, "unprovoked: {error}"),
            },
            Step::AllocateReserved(size) => {
                let calls = self.pool.stats().backing_calls;
                if let Ok(base) = self.pool.allocate_reserved(size, 8) {
                    self.admit(base, size, None, &driver.lock().unwrap());
                }
                assert_eq!(self.pool.stats().backing_calls, calls);
            }
            Step::Free(index) => {
                ended = self.take_live(index);
                if let Some(base) = ended {
                    self.pool.free(base).unwrap();
                }
            }
            Step::Retire(index) => {
                ended = self.take_live(index);
                self.retired.extend(ended.map(|base| self.pool.retire(base).unwrap()));
            }
            Step::Release => {
                if let Some(block) = self.retired.pop() {
                    self.pool.release(block).unwrap();
                }
            }
            Step::FreeAfter(_, _) if self.is_asleep => {}
            Step::FreeAfter(index, streams) => {
                let Some((&base, &size)) = self.live.iter().nth(index % self.live.len().max(1))
                else {
                    return;
                };
                let submit = |stream| {
                    let submitted = &mut driver.lock().unwrap().submitted[stream as usize];
                    *submitted += 1;
                    SyncPoint::new(stream, *submitted)
                };
                let waits = Vec::from_iter(streams.into_iter().map(submit));
                self.work.extend(waits.iter().map(|point| (*point, base, size)));
                self.pool.free_after(base, &waits).unwrap();
                ended = self.take_live(index);
            }
            Step::Reclaim(stream, by) => {
                let (mut driver, index) = (driver.lock().unwrap(), stream as usize);
                let completed = driver.submitted[index].min(driver.completed[index] + by);
                driver.completed[index] = completed;
                drop(driver);
                self.pool.reclaim(stream, completed);
                assert!(self.pool.backlog(stream).oldest.is_none_or(|value| value > completed));
            }
            Step::Sleep(contents) => {
                if self.is_virtual && !self.is_asleep {
                    let driver = driver.lock().unwrap();
                    self.saved =
                        self.live.keys().map(|base| (*base, contents_at(&driver, *base))).collect();
                }
                self.sleep(contents, driver);
            }
            Step::Wake => match self.pool.wake() {
                Ok(()) if std::mem::take(&mut self.is_asleep) => {
                    let driver = driver.lock().unwrap();
                    for (base, contents) in
                        self.saved.iter().filter(|it| self.live.contains_key(it.0))
                    {
                        assert_eq!(
                            contents_at(&driver, *base),
                            *contents,
                            "{base:?} was not restored"
                        );
                    }
                }
                Ok(()) => {}
                Err(error) => assert!(failures() > failures_before, "unprovoked: {error}"),
            },
            Step::SetReserve(bytes) => {
                assert!(self.pool.set_reserve(bytes).ok().is_none_or(|n| n >= bytes));
            }
            Step::Trim => {
                let before = self.pool.stats().reserved_bytes;
                if let Ok(bytes) = self.pool.trim() {
                    assert_eq!(self.pool.stats().reserved_bytes, before - bytes);
                }
            }
        }
        if let Some(base) = ended {
            assert_eq!(self.pool.free(base), Err(FreeError::NotAllocated(base)));
        }
    }

    fn check(&mut self, driver: &Driver, other: &Pool) {
        let blocks = self.blocks();
        let listed = Vec::from_iter(
            self.pool.snapshot().iter().map(|e| (e.block.base, e.block.size, e.state)),
        );
        for pair in listed.windows(2) {
            assert!(pair[1].0.0 - pair[0].0.0 >= pair[0].1.max(1), "blocks overlap");
        }
        // The snapshot also lists what is left of deferred frees.
        assert!(blocks.iter().all(|block| listed.contains(block)));
        assert_eq!(
            listed.iter().filter(|block| block.2 == BlockState::Live).count(),
            self.live.len()
        );
        self.forget_finished_work(driver);
        for &(_, start, bytes) in &self.work {
            assert!(driver.backs(self.owner, start, bytes), "given back under running work");
        }
        assert_eq!(self.pool.is_asleep(), self.is_asleep);
        assert!(!self.is_asleep || driver.held_by(self.owner) == 0);
        for &(base, size, state) in &blocks {
            assert!(
                self.is_asleep || driver.backs(self.owner, base, size),
                "no memory behind {base:?}"
            );
            assert_eq!(other.free(base), Err(FreeError::NotAllocated(base)));
            for offset in [u64::MAX, 0, size / 2, size.wrapping_sub(1), size] {
                self.check_lookup(Address(base.0.wrapping_add(offset)));
            }
            if state == BlockState::Live && size > 1 {
                let address = Address(base.0 + size - 1);
                assert_eq!(self.pool.free(address), Err(FreeError::Interior { address, base }));
            }
        }

        let (stats, live) = (self.pool.stats(), self.live.values().sum::<u64>());
        self.peak_live = self.peak_live.max(live);
        assert_eq!((stats.live_bytes, stats.peak_live_bytes), (live, self.peak_live));
        assert_eq!(stats.live_blocks, self.live.len() as u64);
        assert_eq!(stats.pending_bytes, listed.iter().map(|block| block.1).sum::<u64>() - live);
        assert_eq!(stats.reserved_bytes, driver.held_by(self.owner));
        assert!(stats.peak_reserved_bytes <= self.budget.unwrap_or(u64::MAX));
    }

    fn check_lookup(&self, address: Address) {
        let below = self.live.range(..=address).next_back();
        let expected = below.filter(|(base, size)| address.0 - base.0 < (**size).max(1));
        let found = self.pool.locate(address);
        assert_eq!(found.map(|(block, _)| block), self.pool.lookup(address));
        assert_eq!(found.as_ref().map(|(block, _)| (&block.base, &block.size)), expected);
        if let Some((block, chunk)) = found {
            assert_eq!((block.owner, chunk.handle), (self.owner, !chunk.address.0));
            assert!(block.base.0 - chunk.address.0 + block.size <= chunk.size);
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Setup {
    is_virtual: bool,
    has_counters: bool,
    budget: Option<u64>,
    release_threshold: Option<u64>,
}

fn setup() -> impl Strategy<Value = Setup> {
    let limit = |most: u64| prop::option::weighted(0.4, 0..most);
    (any::<bool>(), any::<bool>(), limit(200 << 20), limit(16 << 20)).prop_map(
        |(is_virtual, has_counters, budget, release_threshold)| Setup {
            is_virtual,
            has_counters,
            budget,
            release_threshold,
        },
    )
}

fn subject(setup: Setup, owner: u64, driver: &Arc<Mutex<Driver>>) -> Subject {
    let mut options = PoolOptions::new().owner(owner);
    if let Some(budget) = setup.budget {
        options = options.budget(budget);
    }
    if let Some(threshold) = setup.release_threshold {
        options = options.release_threshold(threshold);
    }
    let client = Client { driver: Arc::clone(driver), owner };
    let mut pool = match setup.is_virtual {
        true => Pool::with_virtual_memory(client.clone(), options),
        false => Pool::with_chunks(client.clone(), options),
    };
    if setup.has_counters {
        pool = pool.with_counters(client);
    }
    Subject {
        pool,
        owner,
        is_virtual: setup.is_virtual,
        budget: setup.budget,
        live: BTreeMap::new(),
        retired: Vec::new(),
        peak_live: 0,
        work: Vec::new(),
        is_asleep: false,
        saved: BTreeMap::new(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 600, ..ProptestConfig::default() })]

    #[test]
    fn pools_agree_with_the_model_and_give_everything_back(
        setups in [setup(), setup()],
        origin in prop_oneof![Just(0), Just(u64::MAX - (128 << 20) + 1), Just(u64::MAX - (2 << 20) + 1), any::<u64>()],
        faults in prop::collection::vec_deque(prop_oneof![8 => Just(Fault::None), 2 => Just(Fault::Full), 1 => Just(Fault::Broken)], 0..200),
        steps in prop::collection::vec((0..2usize, step()), 1..300),
        drop_while_live in any::<bool>(),
    ) {
        let driver = Arc::new(Mutex::new(Driver { origin, faults, ..Driver::default() }));
        let mut subjects = [subject(setups[0], 1, &driver), subject(setups[1], 2, &driver)];
        for (which, step) in steps {
            let [this, other] = subjects.get_disjoint_mut([which, 1 - which]).unwrap();
            this.apply(step, &driver);
            this.check(&driver.lock().unwrap(), &other.pool);
        }
        for Subject { pool, live, retired, owner, .. } in subjects {
            if !drop_while_live {
                live.into_keys().for_each(|base| pool.free(base).unwrap());
                retired.into_iter().for_each(|block| pool.release(block).unwrap());
                (0..STREAMS as u64).for_each(|stream| pool.reclaim(stream, u64::MAX));
                prop_assert_eq!((pool.stats().pending_bytes, pool.pending_blocks()), (0, 0));
                prop_assert_eq!(pool.set_reserve(0).unwrap(), 0);
                let _ = pool.trim();
                prop_assert_eq!(driver.lock().unwrap().held_by(owner), 0);
            }
        }
        let driver = driver.lock().unwrap();
        prop_assert!(driver.memory.is_empty() && driver.addresses.is_empty());
    }
}
