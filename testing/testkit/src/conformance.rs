//! Running the conformance suite and the stress test on one back end.

use crate::output::{capture, capture_unchecked};
use crate::{programs, simulator};
use anyhow::{Result, bail};
use xshell::{Cmd, Shell};

/// The suite's program. Further arguments are those of a test harness.
pub fn command<'a>(sh: &'a Shell, backend: &str) -> Result<Cmd<'a>> {
    Ok(sh.cmd(programs::build()?.join("conformance")).arg(backend).env_remove("OFFLOAD_DEVICE"))
}

/// Why the back end has no device under the shell's settings, if it has none.
pub fn why_unavailable(sh: &Shell, backend: &str) -> Result<Option<String>> {
    // Listing opens the back end, and gives the reason if that fails.
    let listing = capture_unchecked(command(sh, backend)?.arg("--list"))?;
    match listing.status.code() {
        Some(0) => Ok(None),
        Some(2) => Ok(Some(listing.stderr.trim().to_owned())),
        _ => bail!("{}: {}", listing.status, listing.stderr),
    }
}

/// Runs every case, on a simulated driver if the back end has one. The log shows each case.
pub fn run_every_case(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    print!("{}", capture(command(sh, backend)?.env("OFFLOAD_SIM_CHECK_LEAKS", "1"))?.both());
    Ok(())
}

/// Runs the stress test, on whichever driver the shell's programs find.
pub fn stress(sh: &Shell, backend: &str, seconds: u64, seed: u64) -> Result<()> {
    let stress = sh.cmd(programs::build()?.join("stress")).arg(backend);
    let stress = stress.arg(seconds.to_string()).arg(seed.to_string());
    // Backtraces would bury the message that names the failing round's seed.
    let stress = stress.env("RUST_BACKTRACE", "0").env("OFFLOAD_SIM_CHECK_LEAKS", "1");
    print!("{}", capture(stress)?.both());
    Ok(())
}

/// How long the stress test runs as an ordinary test.
pub const BRIEF_STRESS_SECONDS: u64 = 8;

/// A few rounds of the stress test, on a simulated driver if the back end has one.
pub fn stress_briefly(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    stress(sh, backend, BRIEF_STRESS_SECONDS, 1)
}
