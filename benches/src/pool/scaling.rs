//! Whether instructions and metadata stay flat as blocks multiply. Time would not: caches fill.

use super::instructions::per_step;
use super::rivals::our_pool;
use super::workload::Churn;
use crate::report::Report;
use anyhow::Result;

const STEPS: usize = 1_000_000;

pub fn metadata(report: &mut Report) {
    let [few, many] = [100_000, 1_000_000].map(metadata_per_block);
    let row = report.add("metadata for a block, 1,000,000 live", "bytes", many);
    row.beside("100,000 live", few).ratio_at_least(0.9);
}

pub fn instructions(report: &mut Report) -> Result<()> {
    let (few, many) = (per_step("churn 100000", STEPS)?, per_step("churn 1000000", STEPS)?);
    let row = report.add("a free and an allocation, 1,000,000 live", "instructions", many);
    row.beside("100,000 live", few).ratio_at_least(0.9);
    Ok(())
}

fn metadata_per_block(live: usize) -> f64 {
    let heap_bytes = || {
        // SAFETY: `mallinfo2` takes no arguments, and only reads the allocator's counts.
        let heap = unsafe { libc::mallinfo2() };
        heap.uordblks + heap.hblkhd
    };
    let (before, pool) = (heap_bytes(), our_pool());
    drop(Churn::new(&pool, live, 1));
    (heap_bytes() - before) as f64 / live as f64
}

/// What this program does under valgrind.
pub fn play(live: usize, played: usize) {
    let pool = our_pool();
    let mut churn = Churn::new(&pool, live, 1);
    let steps = churn.draw(STEPS);
    churn.play(&pool, &steps[..played]);
    std::mem::forget(pool);
}
