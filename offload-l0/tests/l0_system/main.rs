//! The back end in whole programs: on the simulated driver, under Intel's validation layer, and on
//! Intel's own driver.

mod intel_without_hardware;
mod validation;

use anyhow::{Result, ensure};
use offload_testkit::conformance;
use offload_testkit::harness::{Tests, child};
use offload_testkit::output::capture;
use offload_testkit::simulator;
use offload_testkit::tools::{INTEL_DRIVER, LEVEL_ZERO_LOADER, POCL};
use std::process::ExitCode;
use xshell::Shell;

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    let needs = [LEVEL_ZERO_LOADER, POCL];
    tests.add("simulated::conformance", &needs, |sh| conformance::run_every_case(sh, "l0"));
    tests.add("simulated::stress", &needs, |sh| conformance::stress_briefly(sh, "l0"));

    validation::add(&mut tests);

    let needs = [LEVEL_ZERO_LOADER, INTEL_DRIVER];
    tests.add("intel::the_driver_accepts_our_calls", &needs, the_driver_accepts_our_calls);
    tests.add("intel::discovery_gives_a_reason", &needs, discovery_gives_a_reason);
    tests.add_child("use the driver", intel_without_hardware::use_the_driver);
    tests.run()
}

fn the_driver_accepts_our_calls(sh: &Shell) -> Result<()> {
    simulator::enable_intel_without_hardware(sh, "tgllp");
    capture(child(sh, "use the driver")?).map(drop)
}

fn discovery_gives_a_reason(sh: &Shell) -> Result<()> {
    // A machine that has such a GPU gives none.
    if let Some(reason) = conformance::why_unavailable(sh, "l0")? {
        ensure!(reason.contains("no devices: ze"), "the reason is {reason:?}");
    }
    Ok(())
}
