//! Hand-built kernels as SPIR-V: under the validator, on lavapipe, and on PoCL.

mod control_flow;
mod lacking;
mod memory;
mod operations;
mod sketch;

use anyhow::{Result, ensure};
use offload_ir::spirv::{self, Dialect, FloatControls, FloatModes};
use offload_rt::raw::Convention;
use offload_rt::{Context, Image};
use offload_testkit::harness::{Tests, child};
use offload_testkit::output::capture;
use offload_testkit::simulator;
use offload_testkit::tools::{INTEL_DRIVER, LAVAPIPE, LEVEL_ZERO_LOADER, POCL, SPIRV_TOOLS};
use sketch::Case;
use std::process::ExitCode;
use xshell::{Shell, cmd};

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    tests.add("both_dialects_are_valid", &[SPIRV_TOOLS], both_dialects_are_valid);
    tests
        .add("many_checks_in_a_row_nest_shallowly", &[], |_| control_flow::checks_nest_shallowly());
    tests.add("plain_exits_need_no_flag", &[], |_| control_flow::plain_exits_need_no_flag());
    tests.add("shared_buffers_are_coherent", &[], |_| memory::shared_buffers_are_coherent());
    tests.add("other_words_disassemble_to_a_comment", &[], |_| {
        ensure!(spirv::disassemble(&[1, 2, 3]).starts_with("; This is not valid SPIR-V"));
        Ok(())
    });
    tests.add("vulkan::results_are_right", &[LAVAPIPE], |_| results_are_right("vulkan"));
    tests.add("vulkan::a_missing_type_is_named", &[LAVAPIPE], |_| lacking::on_vulkan());

    let needs = [LEVEL_ZERO_LOADER, POCL];
    tests.add_child("results", || results_are_right("l0"));
    tests.add("simulated_l0::results_are_right", &needs, |sh| {
        simulator::enable(sh)?;
        capture(child(sh, "results")?).map(drop)
    });
    tests.add_child("lacking", lacking::on_level_zero);
    tests.add("simulated_l0::a_missing_type_is_named", &needs, |sh| {
        simulator::enable(sh)?;
        capture(child(sh, "lacking")?.env("OFFLOAD_SIM_NO_WIDE_TYPES", "1")).map(drop)
    });

    tests.add_child("compile", every_kernel_compiles);
    tests.add("intel::every_kernel_compiles", &[LEVEL_ZERO_LOADER, INTEL_DRIVER], |sh| {
        // Skylake has `f64`, which the later integrated GPUs lack.
        simulator::enable_intel_without_hardware(sh, "skl");
        capture(child(sh, "compile")?).map(drop)
    });
    tests.run()
}

fn cases(dialect: Dialect) -> Vec<Case> {
    [control_flow::cases(), memory::cases(), operations::cases(dialect)].concat()
}

fn both_dialects_are_valid(sh: &Shell) -> Result<()> {
    let all =
        FloatModes { keeps_special_values: true, keeps_subnormals: true, rounds_to_even: true };
    let controls = FloatControls { f32: all, f64: all };
    for (dialect, environment) in [
        (Dialect::Vulkan(controls), "vulkan1.2"),
        (Dialect::Lavapipe(controls), "vulkan1.2"),
        (Dialect::OpenCl, "spv1.0"),
    ] {
        for Case { kernel, .. } in cases(dialect) {
            let file = format!("{}.{environment}.spv", kernel.name);
            sh.write_file(&file, sketch::image(&kernel, dialect))?;
            capture(cmd!(sh, "spirv-val --target-env {environment} {file}"))?;
        }
    }
    Ok(())
}

fn every_kernel_compiles() -> Result<()> {
    let device = Context::new().device("l0")?;
    for Case { kernel, .. } in cases(Dialect::OpenCl) {
        // The compiler may end the process without a word.
        println!("compiling {}", kernel.name);
        let image = sketch::image(&kernel, Dialect::OpenCl);
        // SAFETY: the image has no constructors.
        let module = unsafe { device.raw().load(Image::Binary(&image)) }?;
        module.kernel(&kernel.name, Convention::Grid)?;
    }
    Ok(())
}

fn results_are_right(backend: &str) -> Result<()> {
    let device = Context::new().device(backend)?;
    let dialect = sketch::dialect(&device);
    let errors = cases(dialect).into_iter().filter_map(|case| case.run(&device).err());
    let errors = Vec::from_iter(errors.map(|error| error.to_string()));
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    Ok(())
}
