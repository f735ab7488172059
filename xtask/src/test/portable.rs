//! Running the tests of `examples/portable`, which take their device from the environment.

use anyhow::Result;
use offload_testkit::{programs, simulator, tools};
use xshell::{Cmd, Shell};

/// The test targets that run on every back end.
const ANY_DEVICE: &[&str] = &["programs", "on_a_device"];

/// The test targets that need a device which executes the image itself.
const C_KERNELS: &[&str] = &["c_kernels"];

/// `cargo test` on these targets, or on all if there are none.
fn cargo_test<'a>(sh: &'a Shell, targets: &[&str], backend: &str) -> Result<Cmd<'a>> {
    // Built first, so that the compilers do not run under a simulator's settings.
    programs::build_portable()?;
    let targets = targets.iter().map(|target| format!("--test={target}"));
    Ok(programs::portable_cargo(sh, "test").args(targets).env("OFFLOAD_DEVICE", backend))
}

pub fn on_the_host_and_vulkan(sh: &Shell) -> Result<()> {
    // One test loads the simulated drivers from the build folder that the workspaces share.
    programs::build()?;
    cargo_test(sh, &[], "host")?.run()?;
    Ok(cargo_test(sh, ANY_DEVICE, "vulkan")?.run()?)
}

pub fn on_a_gpu(sh: &Shell, backend: &str) -> Result<()> {
    Ok(cargo_test(sh, &[ANY_DEVICE, C_KERNELS].concat(), backend)?.run()?)
}

pub fn simulated(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    Ok(cargo_test(sh, ANY_DEVICE, backend)?.run()?)
}

/// The tests of C kernels on a simulated driver. NVIDIA's assembler also checks the PTX, where it
/// is installed.
pub fn c_kernels(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable(sh)?;
    if tools::ptxas().exists() {
        sh.set_var("PTXAS", tools::ptxas());
    }
    Ok(cargo_test(sh, C_KERNELS, backend)?.run()?)
}

/// The tests whose threads work together, with the interpreter's threads in other orders.
pub fn in_other_orders(sh: &Shell) -> Result<()> {
    simulator::enable(sh)?;
    for seed in ["1", "2"] {
        sh.set_var("OFFLOAD_SIM_SEED", seed);
        for (target, filter) in
            [("c_kernels", "threads::"), ("on_a_device", "reduction"), ("on_a_device", "handlers")]
        {
            cargo_test(sh, &[target], "cuda")?.arg(filter).run()?;
        }
    }
    Ok(())
}
