//! Whether instructions and metadata stay flat as blocks multiply. Time would not: caches fill.

use super::rivals::our_pool;
use super::workload::Churn;
use crate::report::Report;
use anyhow::{Context, Result};
use std::process::Command;

const STEPS: usize = 1_000_000;
const VARIABLE: &str = "OFFLOAD_BENCH_CHURN";

pub fn run(report: &mut Report) {
    let [few, many] = [100_000, 1_000_000].map(metadata_per_block);
    let row = report.add("metadata for a block, 1,000,000 live", "bytes", many);
    row.beside("100,000 live", few).ratio_at_least(0.9);
    match instructions_per_step(100_000)
        .and_then(|few| Ok((few, instructions_per_step(1_000_000)?)))
    {
        Ok((few, many)) => {
            let row = report.add("a free and an allocation, 1,000,000 live", "instructions", many);
            row.beside("100,000 live", few).ratio_at_least(0.9);
        }
        Err(error) => report.skip("instruction counts", error),
    }
}

fn metadata_per_block(live: usize) -> f64 {
    let heap_bytes = || {
        // SAFETY: it has no conditions.
        let heap = unsafe { libc::mallinfo2() };
        heap.uordblks + heap.hblkhd
    };
    let (before, pool) = (heap_bytes(), our_pool());
    drop(Churn::new(&pool, live, 1));
    (heap_bytes() - before) as f64 / live as f64
}

/// The difference between two runs under valgrind, one of which draws its steps and plays none.
fn instructions_per_step(live: usize) -> Result<f64> {
    let count = |played: usize| -> Result<f64> {
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]);
        let run = valgrind.arg(std::env::current_exe()?).env(VARIABLE, format!("{live} {played}"));
        let log = String::from_utf8(run.output().context("cannot run valgrind")?.stderr)?;
        let (_, rest) = log.split_once("refs:").context("valgrind gave no count")?;
        Ok(rest.split_whitespace().next().unwrap_or("").replace(',', "").parse()?)
    };
    Ok((count(STEPS)? - count(0)?) / STEPS as f64)
}

/// What this program does under valgrind. Says whether it did.
pub fn churn_if_asked() -> Result<bool> {
    let Ok(request) = std::env::var(VARIABLE) else { return Ok(false) };
    let (live, played) = request.split_once(' ').context(VARIABLE)?;
    let pool = our_pool();
    let mut churn = Churn::new(&pool, live.parse()?, 1);
    let steps = churn.draw(STEPS);
    churn.play(&pool, &steps[..played.parse()?]);
    std::mem::forget(pool);
    Ok(true)
}
