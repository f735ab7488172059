//! Two pools on one failing backing, against a plain map of blocks.

mod backing;

use backing::{Client, Driver, Mishap};
use offload_mem::{Address, AllocError, BlockState, FreeError, Pool, PoolOptions, Retired};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
enum Step {
    Allocate { size: u64, align: u64 },
    AllocateReserved(u64),
    Free(usize),
    Retire(usize),
    Release,
    Reissue { shorter_by: u64 },
    SetReserve(u64),
    Trim,
}

fn step() -> impl Strategy<Value = Step> {
    let size = |most_bits: u32| (0..=most_bits).prop_flat_map(|bits| 0..=1u64 << bits);
    let align = prop_oneof![4 => 0..9u32, 1 => 9..23u32].prop_map(|bits| 1 << bits);
    prop_oneof![
        14 => (size(26), align).prop_map(|(size, align)| Step::Allocate { size, align }),
        2 => size(20).prop_map(Step::AllocateReserved),
        10 => any::<usize>().prop_map(Step::Free),
        4 => any::<usize>().prop_map(Step::Retire),
        2 => Just(Step::Release),
        2 => size(16).prop_map(|shorter_by| Step::Reissue { shorter_by }),
        1 => (0..6u64 << 20).prop_map(Step::SetReserve),
        1 => Just(Step::Trim),
    ]
}

struct Subject {
    pool: Pool,
    owner: u64,
    budget: Option<u64>,
    live: BTreeMap<Address, u64>,
    retired: Vec<Retired>,
    peak_live: u64,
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

    fn apply(&mut self, step: Step, driver: &Mutex<Driver>) {
        let failures = || driver.lock().unwrap().failures;
        let failures_before = failures();
        let mut ended = None;
        match step {
            Step::Allocate { size, align } => match self.pool.allocate(size, align) {
                Ok(base) => {
                    assert!(base.0.is_multiple_of(align));
                    assert_eq!(self.live.insert(base, size), None);
                }
                Err(AllocError::OutOfMemory(_)) if self.budget.is_some() => {}
                Err(error) => assert!(failures() > failures_before, "unprovoked: {error}"),
            },
            Step::AllocateReserved(size) => {
                let calls = self.pool.stats().backing_calls;
                self.live.extend(self.pool.allocate_reserved(size, 8).map(|base| (base, size)));
                assert_eq!(self.pool.stats().backing_calls, calls);
            }
            Step::Free(index) => {
                ended = self.take_live(index).inspect(|base| self.pool.free(*base).unwrap());
            }
            Step::Retire(index) => {
                ended = self.take_live(index);
                self.retired.extend(ended.map(|base| self.pool.retire(base).unwrap()));
            }
            Step::Release => {
                self.retired.pop().into_iter().for_each(|b| self.pool.release(b).unwrap());
            }
            Step::Reissue { shorter_by } => {
                let Some(block) = self.retired.pop() else { return };
                let size = block.size().saturating_sub(shorter_by);
                match self.pool.reissue(block, size, 1) {
                    Ok(base) => drop(self.live.insert(base, size)),
                    Err(block) => self.retired.push(block),
                }
            }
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
        for pair in blocks.windows(2) {
            assert!(pair[1].0.0 - pair[0].0.0 >= pair[0].1.max(1), "blocks overlap");
        }
        for &(base, size, state) in &blocks {
            assert!(driver.backs(self.owner, base, size), "no memory behind {base:?}");
            assert_eq!(other.free(base), Err(FreeError::NotAllocated(base)));
            for offset in [u64::MAX, 0, size / 2, size.wrapping_sub(1), size] {
                self.check_lookup(Address(base.0.wrapping_add(offset)));
            }
            if state == BlockState::Live && size > 1 {
                let address = Address(base.0 + size - 1);
                assert_eq!(self.pool.free(address), Err(FreeError::Interior { address, base }));
            }
        }
        let listed =
            self.pool.snapshot().into_iter().map(|e| (e.block.base, e.block.size, e.state));
        assert_eq!(listed.collect::<Vec<_>>(), blocks);

        let (stats, live) = (self.pool.stats(), self.live.values().sum::<u64>());
        self.peak_live = self.peak_live.max(live);
        assert_eq!((stats.live_bytes, stats.peak_live_bytes), (live, self.peak_live));
        assert_eq!(stats.live_blocks, self.live.len() as u64);
        assert_eq!(stats.pending_bytes, self.retired.iter().map(Retired::size).sum::<u64>());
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
    budget: Option<u64>,
    release_threshold: Option<u64>,
}

fn setup() -> impl Strategy<Value = Setup> {
    let limit = |most: u64| prop::option::weighted(0.4, 0..most);
    (any::<bool>(), limit(200 << 20), limit(16 << 20)).prop_map(
        |(is_virtual, budget, release_threshold)| Setup { is_virtual, budget, release_threshold },
    )
}

fn subject(setup: Setup, owner: u64, driver: &Arc<Mutex<Driver>>) -> Subject {
    let options =
        setup.budget.into_iter().fold(PoolOptions::new().owner(owner), PoolOptions::budget);
    let options = setup.release_threshold.into_iter().fold(options, PoolOptions::release_threshold);
    let client = Client { driver: Arc::clone(driver), owner };
    let pool = match setup.is_virtual {
        true => Pool::with_virtual_memory(client, options),
        false => Pool::with_chunks(client, options),
    };
    Subject {
        pool,
        owner,
        budget: setup.budget,
        live: BTreeMap::new(),
        retired: Vec::new(),
        peak_live: 0,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 600, ..ProptestConfig::default() })]

    #[test]
    fn pools_agree_with_the_model_and_give_everything_back(
        setups in [setup(), setup()],
        origin in prop_oneof![Just(0), Just(u64::MAX - (128 << 20) + 1), Just(u64::MAX - (2 << 20) + 1), any::<u64>()],
        mishaps in prop::collection::vec_deque(prop_oneof![8 => Just(Mishap::None), 2 => Just(Mishap::Full), 1 => Just(Mishap::Broken)], 0..60),
        steps in prop::collection::vec((0..2usize, step()), 1..200),
        drop_while_live in any::<bool>(),
    ) {
        let driver = Arc::new(Mutex::new(Driver { origin, mishaps, ..Driver::default() }));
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
                prop_assert_eq!(pool.set_reserve(0).unwrap(), 0);
                let _ = pool.trim();
                prop_assert_eq!(driver.lock().unwrap().held_by(owner), 0);
            }
        }
        let driver = driver.lock().unwrap();
        prop_assert!(driver.memory.is_empty() && driver.addresses.is_empty());
    }
}
