//! Every case, and a few rounds of the stress test, on the host back end.
//!
//! The other back ends' own tests run the programs `conformance` and `stress` on them.

use anyhow::{Error, Result};
use offload_conformance::{Subject, trials};
use offload_testkit::conformance::BRIEF_STRESS_SECONDS;
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use std::process::ExitCode;
use xshell::{Shell, cmd};

fn main() -> Result<ExitCode> {
    let (subject, _open_device) = Subject::named("host").map_err(Error::msg)?;
    let mut tests = Tests::default();
    tests.add_trials(trials(subject).map_err(Error::msg)?);
    tests.add("stress::a_few_rounds", &[], stress);
    tests.run()
}

/// It has a process of its own, since it checks that the process does not grow.
fn stress(sh: &Shell) -> Result<()> {
    let (stress, seconds) = (env!("CARGO_BIN_EXE_stress"), BRIEF_STRESS_SECONDS.to_string());
    print!("{}", capture(cmd!(sh, "{stress} host {seconds} 1").env("RUST_BACKTRACE", "0"))?.both());
    Ok(())
}
