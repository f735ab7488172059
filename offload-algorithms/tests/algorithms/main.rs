//! The algorithms, on each back end.
//!
//! The tests named `cases::` and `large::` run on the device that `OFFLOAD_DEVICE` names, or else on
//! the host. The others run them again on one back end.

#![forbid(unsafe_code)]

mod large;
mod map;
mod reduce;
mod rig;
mod scan;
mod sort;
mod transpose;

use anyhow::Result;
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::tools::{CLANG, LAVAPIPE, LEVEL_ZERO_LOADER, NVIDIA_TOOLS, POCL};
use offload_testkit::{compilers, simulator};
use std::process::ExitCode;
use xshell::Shell;

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    for cases in [map::cases, reduce::cases, scan::cases, sort::cases, transpose::cases] {
        tests.add_trials(cases("cases"));
    }
    tests.add_trials(large::cases("large"));
    for (name, backend, needs) in [
        ("vulkan", "vulkan", &[LAVAPIPE][..]),
        ("simulated_amdgpu", "amdgpu", &[CLANG]),
        ("simulated_l0", "l0", &[LEVEL_ZERO_LOADER, POCL]),
    ] {
        tests.add(&format!("{name}::every_case"), needs, |sh| run_on(sh, backend, "cases::"));
    }
    tests.add("simulated_cuda::every_case_runs_and_assembles", &[NVIDIA_TOOLS], |sh| {
        let modules = compilers::sources_loaded_by(sh, || run_on(sh, "cuda", "cases::"))?;
        modules.iter().try_for_each(|module| compilers::check_ptx(sh, module))
    });
    tests.add("vulkan::every_large_case", &[LAVAPIPE], |sh| run_on(sh, "vulkan", "large::"));
    tests.run()
}

fn run_on(sh: &Shell, backend: &str, filter: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    let cases = sh.cmd(std::env::current_exe()?).arg(filter);
    capture(cases.env("OFFLOAD_DEVICE", backend)).map(drop)
}
