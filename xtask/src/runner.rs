//! Running suites side by side, each in a process of its own, with its output kept together.

use crate::shared::SUITE_FOLDER;
use crate::shell::{empty_folder, root, target_dir};
use anyhow::{Result, ensure};
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Instant;

/// Some suites take gigabytes.
const MOST_AT_ONCE: usize = 6;
/// Two builds that share too few cores take a third more CPU time than one after the other.
const CORES_FOR_A_HEAVY_SUITE: usize = 4;

/// Where a suite's process leaves the reason why it failed.
const REASON: &str = "reason";

/// The CPU time of this process's children that have ended, in seconds.
fn time_of_children() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/stat").ok()?;
    let hundredths = status.rsplit_once(')')?.1.split_whitespace().skip(13).take(2);
    Some(hundredths.filter_map(|field| field.parse::<u64>().ok()).sum::<u64>() / 100)
}

/// The last thing that a suite's process does.
pub fn report(result: &Result<()>) -> Result<()> {
    println!("==== it took {} s of CPU", time_of_children().unwrap_or_default());
    if let (Err(error), Some(folder)) = (result, std::env::var_os(SUITE_FOLDER)) {
        fs::write(Path::new(&folder).join(REASON), format!("{error:#}"))?;
    }
    Ok(())
}

fn run_one(xtask: &Path, name: &str) -> Result<()> {
    let folder = &xtask.with_file_name(name.replace(|letter: char| !letter.is_alphanumeric(), "-"));
    fs::create_dir(folder)?;
    let (log, start) = (fs::File::create(folder.join("log"))?, Instant::now());
    let mut suite = Command::new(xtask);
    suite.args(["suite", name]).current_dir(root()).env(SUITE_FOLDER, folder);
    let status = suite.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).status()?;

    let mut output = std::io::stdout().lock();
    writeln!(output, "\n==== {name} ({} s)", start.elapsed().as_secs())?;
    output.write_all(&fs::read(folder.join("log"))?)?;
    let reason = || fs::read_to_string(folder.join(REASON)).unwrap_or_else(|_| status.to_string());
    ensure!(status.success(), reason());
    Ok(())
}

fn side_by_side<'a>(xtask: &Path, names: &[&'a str], at_once: usize) -> Vec<(&'a str, Result<()>)> {
    let waiting = Mutex::new(names.iter());
    let next = || waiting.lock().expect("taking a name does not panic").next();
    let work = || Vec::from_iter(std::iter::from_fn(next).map(|it| (*it, run_one(xtask, it))));
    let mut results = std::thread::scope(|threads| {
        let all = Vec::from_iter((0..at_once.clamp(1, MOST_AT_ONCE)).map(|_| threads.spawn(work)));
        Vec::from_iter(all.into_iter().flat_map(|it| it.join().expect("a worker does not panic")))
    });
    results.sort_by_key(|(name, _)| names.iter().position(|other| other == name));
    results
}

/// Runs the heavy suites and then the light ones, and gives each one's result.
pub fn run_all<'a>(heavy: &[&'a str], light: &[&'a str]) -> Result<Vec<(&'a str, Result<()>)>> {
    let folder = target_dir().join("suites");
    empty_folder(&folder)?;
    println!("{} suites; their logs are in {}", heavy.len() + light.len(), folder.display());
    // A copy, since building the workspace replaces this program.
    let xtask = folder.join("xtask");
    fs::copy(std::env::current_exe()?, &xtask)?;
    let cores = std::thread::available_parallelism()?.get();
    let mut results = side_by_side(&xtask, heavy, cores / CORES_FOR_A_HEAVY_SUITE);
    results.extend(side_by_side(&xtask, light, cores));
    Ok(results)
}
