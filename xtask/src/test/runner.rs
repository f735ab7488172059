//! Running suites side by side, each in a process of its own, with its output kept together.

use anyhow::{Result, ensure};
use offload_testkit::run_folder;
use offload_testkit::workspace::{empty_folder, root_shell, target_dir};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Instant;
use xshell::cmd;

/// Some suites take gigabytes.
const MOST_AT_ONCE: usize = 6;
/// Two builds that share too few cores take a third more CPU time than one after the other.
const CORES_FOR_A_HEAVY_SUITE: usize = 4;
/// How much the summary repeats of a failure.
const EXCERPT_LINES: usize = 30;

/// The CPU time of this process's children that have ended.
pub fn cpu_seconds_of_children() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/stat").ok()?;
    let hundredths = status.rsplit_once(')')?.1.split_whitespace().skip(13).take(2);
    Some(hundredths.filter_map(|field| field.parse::<u64>().ok()).sum::<u64>() / 100)
}

/// Why a suite failed: the end of the first harness's report of failures, or else xtask's error.
/// The summary repeats it, since a failure may not come again and CI may show only a log's end.
fn failure_in(log: &str) -> Option<String> {
    let failure = match log.split_once("\nfailures:\n") {
        Some((_, rest)) => rest.split("\ntest result: FAILED").next()?,
        None => log.rsplit_once("xtask: ")?.1,
    };
    let lines = Vec::from_iter(failure.trim().lines());
    Some(lines[lines.len().saturating_sub(EXCERPT_LINES)..].join("\n"))
}

fn run_one(folder: &Path, name: &str) -> Result<()> {
    let log_path =
        folder.join(name.replace(|letter: char| !letter.is_alphanumeric(), "-") + ".log");
    let (sh, log, start) = (root_shell()?, File::create(&log_path)?, Instant::now());
    let suite = cmd!(sh, "{folder}/xtask suite {name}").env(run_folder::VARIABLE, folder);
    // xshell cannot send output to a file.
    let mut suite = Command::from(suite);
    let status = suite.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).status()?;

    let log = String::from_utf8_lossy(&fs::read(log_path)?).into_owned();
    write!(std::io::stdout().lock(), "\n==== {name} ({} s)\n{log}", start.elapsed().as_secs())?;
    ensure!(status.success(), failure_in(&log).unwrap_or_else(|| status.to_string()));
    Ok(())
}

fn side_by_side<'a>(
    folder: &Path,
    names: &[&'a str],
    at_once: usize,
) -> Vec<(&'a str, Result<()>)> {
    let (waiting, results) = (Mutex::new(names.iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().expect("taking a name does not panic").next();
    std::thread::scope(|threads| {
        for _ in 0..at_once.clamp(1, MOST_AT_ONCE) {
            threads.spawn(|| {
                while let Some(&name) = next() {
                    let result = run_one(folder, name);
                    results.lock().expect("adding a result does not panic").push((name, result));
                }
            });
        }
    });
    let mut results = results.into_inner().expect("adding a result does not panic");
    results.sort_by_key(|(name, _)| names.iter().position(|other| other == name));
    results
}

/// Runs the heavy suites and then the light ones, and gives each one's result.
pub fn run_all<'a>(heavy: &[&'a str], light: &[&'a str]) -> Result<Vec<(&'a str, Result<()>)>> {
    let folder = target_dir().join("suites");
    empty_folder(&folder)?;
    println!("{} suites; their logs are in {}", heavy.len() + light.len(), folder.display());
    // A copy, since building the workspace replaces this program.
    fs::copy(std::env::current_exe()?, folder.join("xtask"))?;
    let cores = std::thread::available_parallelism()?.get();
    let mut results = side_by_side(&folder, heavy, cores / CORES_FOR_A_HEAVY_SUITE);
    results.extend(side_by_side(&folder, light, cores));
    Ok(results)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_prefers_a_tests_own_message_to_cargos_status() {
        let harness =
            "test a ... FAILED\n\nfailures:\n\n---- a ----\nwhy\n\ntest result: FAILED.\n";
        let xtask = "xtask: cargo ended with 101\n";
        assert_eq!(failure_in(&format!("{harness}{xtask}")).unwrap(), "---- a ----\nwhy");
        assert_eq!(failure_in(xtask).unwrap(), "cargo ended with 101");
        assert_eq!(failure_in("Killed"), None);
    }
}
