//! Counting instructions, by running this program again under valgrind.

use anyhow::{Context, Result, ensure};
use std::process::Command;

const VARIABLE: &str = "OFFLOAD_BENCH_PLAY";

/// The difference between two runs of `work`, one of which prepares its steps and plays none.
pub fn per_step(work: &str, steps: usize) -> Result<f64> {
    let count = |played: usize| -> Result<f64> {
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]);
        let run = valgrind.arg(std::env::current_exe()?).env(VARIABLE, format!("{work} {played}"));
        let output = run.output().context("cannot run valgrind")?;
        let log = String::from_utf8(output.stderr)?;
        ensure!(output.status.success(), "`{work}` failed: {log}");
        let (_, rest) = log.split_once("refs:").context("valgrind gave no count")?;
        Ok(rest.split_whitespace().next().unwrap_or("").replace(',', "").parse()?)
    };
    Ok((count(steps)? - count(0)?) / steps as f64)
}

/// The work and the number of steps that [`per_step`] asks of this process, if it started it.
pub fn request() -> Option<String> {
    std::env::var(VARIABLE).ok()
}
