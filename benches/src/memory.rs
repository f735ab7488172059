//! How much the pool reserves on allocation traces, beside a simulation of PyTorch's allocator.

use crate::report::Report;
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use std::path::Path;
use std::process::Command;

#[derive(Deserialize)]
struct Baseline {
    trace: String,
    peak_live_bytes: u64,
    pytorch_reserved_bytes: u64,
    pytorch_calls: u64,
}

#[derive(Deserialize)]
struct Outcome {
    peak_live_bytes: u64,
    peak_reserved_bytes: u64,
    backing_calls: u64,
    completed: bool,
}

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
    let pytorch_calls = workloads.iter().map(|row| row.pytorch_calls).sum::<u64>() as f64;
    for (backing, most_calls) in [("virtual", 1.0), ("chunked", 1.5)] {
        let (mut ratios, mut calls) = (Vec::new(), 0);
        for row in &workloads {
            let outcome = simulate(row, &["--backing", backing])?;
            calls += outcome.backing_calls;
            let ratio = *ratios.push_mut(over_live(outcome.peak_reserved_bytes, row));
            let added = report.add(format!("{backing}: {}", row.trace), OVER_LIVE, ratio);
            added.beside("PyTorch", over_live(row.pytorch_reserved_bytes, row));
        }
        let work = format!("{backing}: geometric mean of {} traces", ratios.len());
        let mean = report
            .add(work, OVER_LIVE, geometric_mean(ratios.into_iter()))
            .beside("PyTorch", pytorch);
        if backing == "virtual" {
            mean.at_most(1.07)
        } else {
            mean.ratio_at_least(1.0)
        }
        let all_calls = report.add(format!("{backing}: in all"), "calls", calls as f64);
        all_calls.beside("PyTorch", pytorch_calls).ratio_at_least(1.0 / most_calls);
    }

    let mut failures = 0;
    for row in &baselines {
        let budget = (row.peak_live_bytes + row.peak_live_bytes / 10).to_string();
        failures += u32::from(!simulate(row, &["--budget", &budget])?.completed);
    }
    let work = format!("virtual: {} traces with a budget of 1.10 × live", baselines.len());
    report.add(work, "failures", failures.into()).at_most(0.0);
    Ok(())
}
