//! The cases' SPIR-V before other judges than the devices that run it.

use anyhow::{Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::tools::{
    INTEL_DRIVER, LAVAPIPE, LEVEL_ZERO_LOADER, NEWER_VALIDATION_LAYER, POCL, SPIRV_TOOLS,
    VALIDATION_LAYER,
};
use offload_testkit::{simulator, validation};
use xshell::{Shell, cmd};

pub fn add(tests: &mut Tests) {
    // Its core checks include `spirv-val`, with the device's own features.
    tests.add("core_validation::every_case", &[LAVAPIPE, VALIDATION_LAYER], |sh| {
        sh.set_var("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
        cases_draw_no_message(sh, &[])
    });
    tests.add("gpu_assisted_validation::every_case", &[LAVAPIPE, NEWER_VALIDATION_LAYER], |sh| {
        validation::enable_gpu_assisted(sh);
        // The layer looks each address up in a loop. Once a kernel has spent lavapipe's budget of
        // iterations, that fails for good addresses too. The maths is slow here, and accesses little.
        cases_draw_no_message(sh, &["--skip", "a_long_loop", "--skip", "cases::maths::"])
    });
    let needs = [INTEL_DRIVER, LEVEL_ZERO_LOADER, POCL, SPIRV_TOOLS];
    tests.add(
        "intel::every_kernel_is_valid_and_compiles",
        &needs,
        every_kernel_is_valid_and_compiles,
    );
}

fn cases_draw_no_message(sh: &Shell, filters: &[&str]) -> Result<()> {
    // The layers crash if one thread makes a device while another uses its own.
    let cases = sh.cmd(std::env::current_exe()?).args(["cases::", "--test-threads", "1"]);
    let printed = capture(cases.args(filters).env("OFFLOAD_DEVICE", "vulkan"))?.both();
    ensure!(!validation::has_message(&printed), "the validation layer objected:\n{printed}");
    Ok(())
}

/// Intel's driver executes nothing here, so the simulated one collects the kernels for it.
fn every_kernel_is_valid_and_compiles(sh: &Shell) -> Result<()> {
    let (folder, simulated) = (sh.current_dir(), Shell::new()?);
    simulator::enable(&simulated)?;
    simulator::allow_barriers_in_branches(&simulated);
    let cases = simulated.cmd(std::env::current_exe()?).arg("cases::");
    capture(cases.env("OFFLOAD_DEVICE", "l0").env("OFFLOAD_SIM_SOURCES", &folder))?;
    let images = sh.read_dir(".")?;
    ensure!(!images.is_empty(), "the simulator saved no image");
    for image in images {
        capture(cmd!(sh, "spirv-val --target-env spv1.0 {image}"))?;
        // Skylake has `f64`, which the later integrated GPUs lack.
        capture(cmd!(sh, "ocloc compile -q -device skl -spirv_input -file {image}"))?;
    }
    Ok(())
}
