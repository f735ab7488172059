//! The kernel language, on each back end.
//!
//! The tests named `cases::` run on the device that `OFFLOAD_DEVICE` names, or else on the host. The
//! others run all of those again on one back end.

#![forbid(unsafe_code)]

mod blocks;
mod faults;
mod launches;
mod maths;
mod rig;
mod spirv;
mod syntax;

use anyhow::Result;
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::tools::{CLANG, LAVAPIPE, LEVEL_ZERO_LOADER, NVIDIA_TOOLS, POCL};
use offload_testkit::{compilers, simulator};
use std::process::ExitCode;
use xshell::Shell;

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    for cases in
        [syntax::cases(), blocks::cases(), faults::cases(), launches::cases(), maths::cases()]
    {
        tests.add_trials(cases);
    }
    for (name, backend, needs) in [
        ("vulkan", "vulkan", &[LAVAPIPE][..]),
        ("simulated_cuda", "cuda", &[]),
        ("simulated_amdgpu", "amdgpu", &[CLANG]),
        ("simulated_l0", "l0", &[LEVEL_ZERO_LOADER, POCL]),
    ] {
        tests.add(&format!("{name}::every_case"), needs, |sh| run_cases(sh, backend));
    }
    tests.add("ptxas::takes_every_case", &[NVIDIA_TOOLS], |sh| {
        let modules = compilers::sources_loaded_by(sh, || run_cases(sh, "cuda"))?;
        modules.iter().try_for_each(|module| compilers::check_ptx(sh, module))
    });
    tests.add("clang::takes_every_case", &[CLANG], |sh| {
        let sources = compilers::sources_loaded_by(sh, || run_cases(sh, "amdgpu"))?;
        sources.iter().try_for_each(|source| compilers::check_hip(sh, source))
    });
    spirv::add(&mut tests);
    tests.run()
}

fn run_cases(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    simulator::allow_barriers_in_branches(sh);
    let cases = sh.cmd(std::env::current_exe()?).arg("cases::");
    capture(cases.env("OFFLOAD_DEVICE", backend)).map(drop)
}
