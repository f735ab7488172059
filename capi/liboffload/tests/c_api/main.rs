//! The release build of the library, through C programs, on each back end and beside LLVM's.

mod cases;
mod header_checks;

use anyhow::{Result, ensure};
use cases::on_ours;
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::tools::{
    CLANG, GLSLANG, LAVAPIPE, LEVEL_ZERO_LOADER, LLVM, LLVM_OFFLOAD, OPENMP, POCL,
};
use offload_testkit::{liboffload, openmp, simulator, symbols};
use std::path::Path;
use std::process::ExitCode;
use xshell::{Shell, cmd};

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    let mut add = |name: &str, more: &[_], test: fn(&Shell) -> Result<()>| {
        tests.add(&format!("library::{name}"), &[&[LLVM_OFFLOAD], more].concat(), test);
    };
    add("exports_are_llvms", &[], |sh| {
        symbols::compare_with_llvm(sh, "libLLVMOffload.so.22.1", &[])
    });
    add("numbers_and_layouts_are_the_headers", &[], numbers_and_layouts_are_the_headers);
    add("every_case_is_a_test", &[], cases::every_case_is_a_test);
    add("llvms_tool_lists_our_devices", &[LAVAPIPE], llvms_tool_lists_our_devices);
    add("calls_are_traced", &[CLANG], calls_are_traced);
    add("it_works_beside_openmp", &[CLANG, OPENMP], it_works_beside_openmp);

    for (group, backend, more) in [
        ("on_host", "host", &[CLANG][..]),
        ("on_vulkan", "vulkan", &[GLSLANG, LAVAPIPE]),
        ("simulated_cuda", "cuda", &[CLANG]),
        ("simulated_amdgpu", "amdgpu", &[CLANG]),
        ("simulated_l0", "l0", &[CLANG, LEVEL_ZERO_LOADER, POCL]),
    ] {
        let needs = [&[LLVM_OFFLOAD], more].concat();
        tests.add(&format!("{group}::example"), &needs, |sh| the_example_runs(sh, backend));
        cases::add(&mut tests, group, backend, &needs)?;
    }
    cases::add_beside_llvm(&mut tests)?;
    tests.run()
}

fn the_example_runs(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    let example = on_ours(sh, &liboffload::example()?)?.arg(liboffload::image(backend)?);
    let printed = capture(example)?.stdout;
    ensure!(printed.ends_with(" 0 of 10000 results are wrong\n"), "no device ran it: {printed}");
    Ok(())
}

fn numbers_and_layouts_are_the_headers(sh: &Shell) -> Result<()> {
    sh.write_file("checks.c", header_checks::as_c())?;
    capture(cmd!(sh, "cc -fsyntax-only -I{LLVM}/include checks.c")).map(drop)
}

fn llvms_tool_lists_our_devices(sh: &Shell) -> Result<()> {
    let tool = Path::new(LLVM).join("bin/llvm-offload-device-info");
    let listing = capture(on_ours(sh, &tool)?)?.stdout;
    ensure!(listing.contains("llvmpipe") && listing.contains("HOST"), "it says: {listing}");
    Ok(())
}

fn calls_are_traced(sh: &Shell) -> Result<()> {
    let case = on_ours(sh, &liboffload::cases()?)?.arg("host").arg(liboffload::image("host")?);
    let trace = capture(case.arg("twins_take_a_location").env("OFFLOAD_TRACE", "1"))?.stderr;
    let line =
        "---> olMemFree(pointer = 0x0) in caller at file.c:12:3 -> OL_ERRC_INVALID_NULL_POINTER";
    ensure!(trace.starts_with("---> olInit() -> OL_SUCCESS\n") && trace.contains(line), "{trace}");
    Ok(())
}

fn it_works_beside_openmp(sh: &Shell) -> Result<()> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/beside_openmp/main.c");
    capture(openmp::clang_for_cpu(sh, &source, "program").args(liboffload::flags()))?;
    let said = capture(openmp::on_ours(sh, "program")?)?.stderr;
    ensure!(said.lines().count() == 1 && said.contains("foreign"), "libomptarget said: {said}");
    Ok(())
}
