//! Running a test program's cases on each back end that executes kernels.
//!
//! A case runs on the device that `OFFLOAD_DEVICE` names, or else on the host.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use offload_rt::lang::Target;
use offload_rt::{Context, Device, Kernel, Parameters};
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::tools::{self, CLANG, LAVAPIPE, LEVEL_ZERO_LOADER, POCL, Tool};
use offload_testkit::{simulator, validation};
use xshell::{Shell, cmd};

/// Adds a test that is given the device.
pub fn add_case(
    tests: &mut Tests,
    name: &str,
    run: impl FnOnce(&Device) -> Result<()> + Send + 'static,
) {
    let on_the_device = || {
        let name = std::env::var("OFFLOAD_DEVICE").unwrap_or("host".into());
        run(&Context::new().device(&name)?)
    };
    let run = || on_the_device().map_err(|error| format!("{error:#}").into());
    tests.add_trials(vec![Trial::test(name, run)]);
}

/// Adds a test for each back end but the host, which runs the cases whose names contain `filter`.
pub fn add_for_each(tests: &mut Tests, name: &str, filter: &'static str) {
    let backends: [(&str, &str, &[Tool]); 4] = [
        ("vulkan", "vulkan", &[LAVAPIPE]),
        ("simulated_cuda", "cuda", &[]),
        ("simulated_amdgpu", "amdgpu", &[CLANG]),
        ("simulated_l0", "l0", &[LEVEL_ZERO_LOADER, POCL]),
    ];
    for (prefix, backend, needs) in backends {
        tests.add(&format!("{prefix}::{name}"), needs, move |sh| run_cases(sh, backend, filter));
    }
}

/// Runs this program again, with the cases whose names contain `filter`.
pub fn run_cases(sh: &Shell, backend: &str, filter: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    simulator::allow_barriers_in_branches(sh);
    capture(sh.cmd(std::env::current_exe()?).arg(filter).env("OFFLOAD_DEVICE", backend)).map(drop)
}

/// Like [`run_cases`], on lavapipe, where the validation layer checks each access to a buffer.
pub fn run_validated(sh: &Shell, filter: &str) -> Result<()> {
    validation::enable_gpu_assisted(sh);
    // The layers crash if one thread makes a device while another uses its own.
    let cases = sh.cmd(std::env::current_exe()?).args([filter, "--test-threads", "1"]);
    let printed = capture(cases.env("OFFLOAD_DEVICE", "vulkan"))?.both();
    ensure!(!validation::has_message(&printed), "the validation layer objected:\n{printed}");
    Ok(())
}

/// Fails unless `spirv-val` takes the kernel in both dialects.
pub fn check_spirv<P: Parameters>(sh: &Shell, kernel: &Kernel<P>) -> Result<()> {
    for (target, environment) in [(Target::Vulkan, "vulkan1.2"), (Target::LevelZero, "spv1.0")] {
        sh.write_file("kernel.spv", kernel.generate(target)?.as_bytes())?;
        capture(cmd!(sh, "spirv-val --target-env {environment} kernel.spv"))?;
    }
    Ok(())
}

/// Fails unless `ptxas` takes the kernel. It may spill, as these kernels have many live values.
pub fn check_ptx<P: Parameters>(sh: &Shell, kernel: &Kernel<P>) -> Result<()> {
    sh.write_file("kernel.ptx", kernel.generate(Target::Ptx)?.as_bytes())?;
    let ptxas = tools::ptxas();
    capture(cmd!(sh, "{ptxas} --warning-as-error -arch sm_70 kernel.ptx -o kernel.cubin")).map(drop)
}
