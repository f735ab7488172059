//! How much the pool reserves on allocation traces, beside a simulation of PyTorch's allocator.

use crate::report::Report;
use anyhow::{Context, Result, bail, ensure};
use offload_mem::{Address, CountingBacking, Pool, PoolOptions, SyncPoint};
use serde::Deserialize;
use std::path::Path;
use std::process::Command;

#[derive(Deserialize)]
struct Baseline {
    trace: String,
    peak_live_bytes: u64,
    pytorch_reserved_bytes: u64,
    pytorch_calls: u64,
    expandable_reserved_bytes: u64,
}

#[derive(Deserialize)]
struct Outcome {
    peak_live_bytes: u64,
    peak_reserved_bytes: u64,
    backing_calls: u64,
    last_pass_calls: u64,
    completed: bool,
}

#[derive(Deserialize)]
struct Block {
    lower: u64,
    upper: u64,
    size: u64,
}

const PASSES: u64 = 30;
const OVER_LIVE: &str = "× live";

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

pub fn run(report: &mut Report, offloadctl: &Path, folder: &Path) -> Result<()> {
    let list = folder.join("baselines.csv");
    let mut reader = csv::Reader::from_path(&list).with_context(|| list.display().to_string())?;
    let baselines: Vec<Baseline> = reader.deserialize().collect::<Result<_, _>>()?;
    let simulate = |baseline: &Baseline, options: &[&str]| -> Result<Outcome> {
        let mut command = Command::new(offloadctl);
        let output = command
            .args(["simulate", "--json"])
            .arg(folder.join(&baseline.trace))
            .args(options)
            .output()?;
        let Ok(outcome) = serde_json::from_slice::<Outcome>(&output.stdout) else {
            bail!("{}", String::from_utf8_lossy(&output.stderr));
        };
        ensure!(
            outcome.peak_live_bytes == baseline.peak_live_bytes,
            "{}: the peaks differ",
            baseline.trace
        );
        Ok(outcome)
    };

    // The minimalloc traces are puzzles, not workloads. They count only under a budget.
    let workloads =
        Vec::from_iter(baselines.iter().filter(|row| !row.trace.contains("minimalloc")));
    let over_live = |reserved: u64, row: &Baseline| reserved as f64 / row.peak_live_bytes as f64;
    let pytorch =
        geometric_mean(workloads.iter().map(|row| over_live(row.pytorch_reserved_bytes, row)));
    let expandable =
        geometric_mean(workloads.iter().map(|row| over_live(row.expandable_reserved_bytes, row)));
    let pytorch_calls = workloads.iter().map(|row| row.pytorch_calls).sum::<u64>() as f64;
    for (backing, most) in [("virtual", 1.075), ("chunked", 1.12)] {
        let (mut ratios, mut calls, mut last_calls) = (Vec::new(), 0, 0);
        for row in &workloads {
            let outcome = simulate(row, &["--backing", backing, "--passes", &PASSES.to_string()])?;
            calls += outcome.backing_calls;
            last_calls += outcome.last_pass_calls;
            let ratio = *ratios.push_mut(over_live(outcome.peak_reserved_bytes, row));
            let added = report.add(format!("{backing}: {}", row.trace), OVER_LIVE, ratio);
            added.beside("PyTorch", over_live(row.pytorch_reserved_bytes, row));
        }
        let work = format!("{backing}: geometric mean of {} traces, {PASSES} passes", ratios.len());
        let mean = geometric_mean(ratios.into_iter());
        report.add(&work, OVER_LIVE, mean).beside("PyTorch", pytorch).at_most(most);
        report.add(&work, OVER_LIVE, mean).beside("expandable segments", expandable);
        let all_calls = report.add(format!("{backing}: in all"), "calls", calls as f64);
        all_calls.beside("PyTorch", pytorch_calls).ratio_at_least(1.0 / 1.5);
        report.add(format!("{backing}: in the last pass"), "calls", last_calls as f64).at_most(0.0);

        let mut growths = Vec::new();
        for row in &workloads {
            let peak = |lag| peak_under_lag(&folder.join(&row.trace), backing, lag);
            growths.push(peak(1000)? as f64 / peak(0)? as f64);
        }
        let worst = growths.iter().copied().fold(0.0, f64::max);
        for (which, growth) in [("mean", geometric_mean(growths.into_iter())), ("worst", worst)] {
            let work = format!("{backing}: a stream 1,000 frees behind, {which}");
            report.add(work, "× one that keeps up", growth).at_most(1.05);
        }
    }

    let mut failures = 0;
    for row in &baselines {
        let budget = (row.peak_live_bytes + row.peak_live_bytes / 10).to_string();
        failures += u32::from(!simulate(row, &["--budget", &budget, "--passes", "100"])?.completed);
    }
    let work = format!("virtual: {} traces, 100 passes, a budget of 1.10 × live", baselines.len());
    report.add(work, "failures", failures.into()).at_most(0.0);
    Ok(())
}

/// The most that a pool holds for one stream whose counter is `lag` frees behind the host.
fn peak_under_lag(trace: &Path, backing: &str, lag: u64) -> Result<u64> {
    let blocks: Vec<Block> =
        csv::Reader::from_path(trace)?.deserialize().collect::<Result<_, _>>()?;
    let living = blocks.iter().enumerate().filter(|(_, block)| block.lower < block.upper);
    let mut steps =
        Vec::from_iter(living.flat_map(|(at, it)| [(it.lower, true, at), (it.upper, false, at)]));
    steps.sort_unstable();
    let pool = match backing {
        "virtual" => Pool::with_virtual_memory(CountingBacking::new(), PoolOptions::new()),
        _ => Pool::with_chunks(CountingBacking::new(), PoolOptions::new()),
    };
    let (mut addresses, mut frees) = (vec![Address(0); blocks.len()], 0);
    for &(_, allocates, at) in (0..PASSES).flat_map(|_| &steps) {
        if allocates {
            addresses[at] = pool.allocate_on(blocks[at].size, 256, 0)?;
        } else {
            frees += 1;
            pool.free_after(addresses[at], &[SyncPoint::new(0, frees)])?;
            pool.reclaim(0, frees.saturating_sub(lag));
        }
    }
    Ok(pool.stats().peak_reserved_bytes)
}
