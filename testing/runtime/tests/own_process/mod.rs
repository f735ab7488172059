//! A harness for cases that need a process of their own. Each runs this program again with its
//! name in `CASE`, and must succeed in silence.

use libtest_mimic::{Arguments, Trial};
use std::process::{Command, ExitCode};
use std::time::Duration;

/// A name, a value for `OFFLOAD_DEVICE`, and the case.
pub type Case = (&'static str, &'static str, fn() -> offload_rt::Result<()>);

macro_rules! cases {
    ($($name:ident $(with $device:literal)?),* $(,)?) => {
        const CASES: &[own_process::Case] = &[$((stringify!($name), concat!("" $(, $device)?), $name)),*];
    };
}
pub(crate) use cases;

pub fn run(cases: &'static [Case]) -> ExitCode {
    if let Ok(wanted) = std::env::var("CASE") {
        // SAFETY: `alarm` has no conditions. It turns a hang into a failure.
        unsafe { libc::alarm(120) };
        cases.iter().find(|(name, ..)| *name == wanted).unwrap().2().unwrap();
        return ExitCode::SUCCESS;
    }
    let trials = cases.iter().map(|&(name, device, _)| {
        Trial::test(name, move || {
            let mut case = Command::new(std::env::current_exe()?);
            let output = case.env("CASE", name).env("OFFLOAD_DEVICE", device).output()?;
            let silent = output.stdout.is_empty() && output.stderr.is_empty();
            if output.status.success() && silent {
                Ok(())
            } else {
                Err(format!("{output:?}").into())
            }
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// The `/proc` status of every thread but the main one.
pub fn other_threads() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path());
    let others = tasks.filter(|task| !task.ends_with(std::process::id().to_string()));
    others.filter_map(|task| std::fs::read_to_string(task.join("status")).ok()).collect()
}

pub fn settles(mut condition: impl FnMut() -> bool) -> bool {
    (0..100).any(|_| {
        std::thread::sleep(Duration::from_millis(100));
        condition()
    })
}
