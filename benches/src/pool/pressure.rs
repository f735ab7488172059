//! Whether the slow paths stay cheap as blocks multiply, among blocks of which every other is free.

use super::instructions::per_step;
use crate::report::Report;
use anyhow::{Context, Result};
use offload_mem::{Address, BackingError, Counters, CountingBacking, Pool, PoolOptions, SyncPoint};

const STEPS: usize = 400;
const BLOCK: u64 = 3 << 20;
const BACKINGS: [&str; 2] = ["virtual", "chunks"];
const WORKS: [(&str, &str); 5] = [
    ("grow", "growing"),
    ("shed", "a free past the release threshold"),
    ("refuse", "a refused allocation"),
    ("await", "an allocation that waits for a deferred free"),
    ("stream", "a deferred free and its reuse"),
];

pub fn run(report: &mut Report) -> Result<()> {
    for (work, title) in WORKS {
        for backing in BACKINGS {
            let count = |blocks| per_step(&format!("pressure {work} {backing} {blocks}"), STEPS);
            let row = report.add(
                format!("{title}, {backing}, 20,000 blocks"),
                "instructions",
                count(20_000)?,
            );
            row.beside("2,000 blocks", count(2_000)?).ratio_at_least(0.5);
        }
    }
    Ok(())
}

/// A stream that gets as far as it is waited for.
struct Lagging;

impl Counters for Lagging {
    fn completed(&self, _: u64) -> Result<Option<u64>, BackingError> {
        Ok(Some(0))
    }

    fn wait(&self, _: SyncPoint) -> Result<bool, BackingError> {
        Ok(true)
    }
}

/// What this program does under valgrind.
pub fn play(work: &str, backing: &str, blocks: u64, steps: usize) -> Result<()> {
    let options = match work {
        "shed" => PoolOptions::new().release_threshold(0),
        "refuse" | "await" => PoolOptions::new().budget(blocks * BLOCK),
        _ => PoolOptions::new(),
    };
    let pool = match backing {
        "virtual" => Pool::with_virtual_memory(CountingBacking::new(), options),
        _ => Pool::with_chunks(CountingBacking::new(), options),
    };
    let pool = pool.with_counters(Lagging);
    let all: Vec<Address> =
        (0..blocks).map(|_| pool.allocate(BLOCK, 256)).collect::<Result<_, _>>()?;
    for (block, number) in all.iter().step_by(2).zip(1..) {
        match work {
            "await" | "stream" => pool.free_after(*block, &[SyncPoint::new(0, number)])?,
            _ => pool.free(*block)?,
        }
    }
    while work == "refuse" && pool.allocate(2 * BLOCK, 256).is_ok() {}
    // One step more in both runs, so that what is done only once does not count.
    for (block, number) in all.iter().skip(1).step_by(2).take(steps + 1).zip(blocks..) {
        match work {
            "grow" => _ = pool.allocate(2 * BLOCK, 256)?,
            "shed" => pool.free(*block)?,
            "refuse" => _ = pool.allocate(2 * BLOCK, 256).err().context("it was not refused")?,
            "await" => _ = pool.allocate(BLOCK, 256)?,
            _ => pool.free_after(
                pool.allocate_on(BLOCK / 3 * (1 + number % 3), 256, 0)?,
                &[SyncPoint::new(0, number)],
            )?,
        }
    }
    std::mem::forget(pool);
    Ok(())
}
