//! A program with LLVM's real device runtime on the simulated HIP driver. Nothing here executes AMD's
//! machine code, so CPU functions stand in for its kernels and show what they were given.

use crate::compilers::clang_with_amd_runtime;
use crate::cuda_programs::log_of;
use anyhow::{Context, Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::{capture, in_order};
use offload_testkit::tools::{C_TOOLS, CLANG, DEVICE_RUNTIME, LLVM_OFFLOAD, OPENMP};
use offload_testkit::{openmp, simulator};
use xshell::{Shell, cmd};

pub fn add(tests: &mut Tests) {
    let needs = [CLANG, C_TOOLS, OPENMP, LLVM_OFFLOAD, DEVICE_RUNTIME];
    let mut add = |name: &str, test: fn(&Shell) -> Result<()>| {
        tests.add(&format!("device_runtime::amdgpu::{name}"), &needs, test);
    };
    add(
        "kernels_get_their_arguments_and_environments",
        kernels_get_their_arguments_and_environments,
    );
    add("a_dynamic_stack_has_llvms_size", a_dynamic_stack_has_llvms_size);
    add("mappings_are_the_hosts_memory_on_an_apu", mappings_are_the_hosts_memory_on_an_apu);
}

fn build(sh: &Shell, level: &str) -> Result<()> {
    capture(clang_with_amd_runtime(sh, &openmp::source("amd/program.cpp")).arg(level))?;
    let symbols = capture(cmd!(sh, "nm -j program"))?.stdout;
    let kernels = symbols.lines().filter_map(|it| it.strip_prefix('.')?.strip_suffix(".region_id"));
    let mut names = vec![("amdgcn.device.init", "construct"), ("amdgcn.device.fini", "destroy")];
    for function in ["add_step", "reduce"] {
        names.push((kernels.clone().find(|it| it.contains(function)).context(function)?, function));
    }
    let aliases =
        names.iter().map(|(kernel, function)| format!("-Wl,--defsym={kernel}={function}"));
    let source = openmp::source("amd/stand_in.c");
    capture(cmd!(sh, "clang-22 -Wall -Werror -shared -fPIC {aliases...} {source} -o stand_in.so"))?;
    simulator::enable(sh)?;
    sh.set_var("OFFLOAD_SIM_KERNELS", sh.current_dir().join("stand_in.so"));
    sh.set_var("OFFLOAD_SIM_DEINITIALIZE_AT_EXIT", "1");
    Ok(())
}

fn kernels_get_their_arguments_and_environments(sh: &Shell) -> Result<()> {
    build(sh, "-O2")?;
    let settings = [("OMP_DEFAULT_DEVICE", "1"), ("OFFLOAD_SIM_TIMER_MHZ", "25")];
    let run = capture(openmp::on_ours(sh, "program")?.envs(settings))?.both();
    let expected = "constructed on device 1 of 2, with a clock of 25000000 Hz\na mapping is a copy\ndestroyed\n";
    ensure!(run.trim() == expected.trim(), "{run}");

    let blocks_with = |teams: &str| -> Result<u32> {
        let program =
            openmp::on_ours(sh, "program")?.env("LIBOMPTARGET_AMDGPU_TEAMS_PER_CU", teams);
        let log = log_of(sh, program)?;
        let launch = log.lines().find(|it| it.contains("_reduce_")).context("no launch")?;
        let (_, grid) = launch.split_once("grid=").context("no grid")?;
        Ok(grid.split(|it: char| !it.is_ascii_digit()).next().unwrap_or_default().parse()?)
    };
    let (usual, fewer) = (blocks_with("")?, blocks_with("1")?);
    ensure!(usual == 4 * fewer, "{usual} blocks, and {fewer}");
    Ok(())
}

/// Unoptimised kernels also list a hostcall buffer, which the simulated bus has no atomics for.
fn a_dynamic_stack_has_llvms_size(sh: &Shell) -> Result<()> {
    build(sh, "-O0")?;
    for (setting, stack) in [("", " stack=16384 "), ("40000", " stack=40000 ")] {
        let program = openmp::on_ours(sh, "program")?.env("LIBOMPTARGET_STACK_SIZE", setting);
        in_order(&log_of(sh, program)?, &["_add_step_", stack, "_reduce_", stack])?;
    }
    Ok(())
}

fn mappings_are_the_hosts_memory_on_an_apu(sh: &Shell) -> Result<()> {
    const XNACK: &str = "OFFLOAD_SIM_XNACK";
    build(sh, "-O2")?;
    for (switches, mapping) in [
        (&[XNACK, "OFFLOAD_SIM_APU"][..], "the host's memory"),
        (&[XNACK, "OMPX_APU_MAPS"], "the host's memory"),
        (&[XNACK], "a copy"),
        (&["OFFLOAD_SIM_APU", "OMPX_APU_MAPS"], "a copy"),
    ] {
        let program = openmp::on_ours(sh, "program")?.envs(switches.iter().map(|it| (it, "1")));
        let printed = capture(program)?.stdout;
        ensure!(printed.contains(mapping), "with {switches:?}: {printed}");
    }
    Ok(())
}
