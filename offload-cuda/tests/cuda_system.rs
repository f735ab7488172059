//! The back end in whole programs on the simulated driver, and against NVIDIA's own files.

use anyhow::{Result, ensure};
use offload_cuda::CudaBackend;
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::tools::{C_TOOLS, CLANG, NVIDIA_TOOLS, conda_folder, ptxas};
use offload_testkit::workspace::root;
use offload_testkit::{conformance, declarations, kernels, simulator};
use std::path::PathBuf;
use std::process::ExitCode;
use xshell::{Shell, cmd};

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    tests.add("simulated::conformance", &[], |sh| conformance::run_every_case(sh, "cuda"));
    tests.add("simulated::stress", &[], |sh| conformance::stress_briefly(sh, "cuda"));
    tests.add("nvidia::the_header_agrees", &[C_TOOLS, NVIDIA_TOOLS], the_header_agrees);
    tests.add("nvidia::the_stub_is_named_as_one", &[NVIDIA_TOOLS], the_stub_is_named_as_one);
    tests.add("nvidia::the_committed_ptx_assembles", &[NVIDIA_TOOLS], the_committed_ptx_assembles);
    tests.add("nvidia::a_cubin_loads", &[CLANG, NVIDIA_TOOLS], a_cubin_loads);
    tests.add("nvidia::a_fatbin_loads", &[CLANG, NVIDIA_TOOLS], a_fatbin_loads);
    tests.run()
}

fn toolkit_file(name: &str) -> PathBuf {
    conda_folder("cuda").join(format!("targets/{}-linux/{name}", std::env::consts::ARCH))
}

fn stub_driver() -> PathBuf {
    toolkit_file("lib/stubs/libcuda.so")
}

/// Loading the stub also shows that it has every symbol.
fn the_header_agrees(sh: &Shell) -> Result<()> {
    // SAFETY: the library is NVIDIA's own.
    let assumed = unsafe { CudaBackend::with_library(stub_driver()) }.declarations()?;
    let folder = toolkit_file("include");
    declarations::check(sh, "#include <cuda.h>", &folder, &assumed.functions, &assumed.constants)
}

fn the_stub_is_named_as_one(sh: &Shell) -> Result<()> {
    std::os::unix::fs::symlink(stub_driver(), sh.current_dir().join("libcuda.so.1"))?;
    sh.set_var("LD_LIBRARY_PATH", sh.current_dir());
    let reason = conformance::why_unavailable(sh, "cuda")?.unwrap_or_default();
    ensure!(reason.contains("only a stub"), "NVIDIA's stub gave {reason:?}");
    Ok(())
}

/// Assembles the PTX beside `source` into `kernels.cubin`.
fn assemble(sh: &Shell, source: &str, architecture: &str) -> Result<()> {
    let (ptxas, ptx) = (ptxas(), root().join(source).with_extension("ptx"));
    capture(cmd!(sh, "{ptxas} -arch {architecture} -o kernels.cubin {ptx}")).map(drop)
}

fn the_committed_ptx_assembles(sh: &Shell) -> Result<()> {
    for source in kernels::WITH_COMMITTED_IMAGES {
        assemble(sh, source, "sm_70")?;
        assemble(sh, source, "sm_90")?;
    }
    Ok(())
}

const SUITE_KERNELS: &str = "testing/conformance/kernels/gpu.c";

fn a_cubin_loads(sh: &Shell) -> Result<()> {
    assemble(sh, SUITE_KERNELS, "sm_90")?;
    run_the_cases_that_read_images(sh, "kernels.cubin")
}

fn a_fatbin_loads(sh: &Shell) -> Result<()> {
    assemble(sh, SUITE_KERNELS, "sm_90")?;
    let fatbinary = conda_folder("cuda").join("bin/fatbinary");
    let pack = cmd!(sh, "{fatbinary} --create=kernels.fatbin --compress=false");
    capture(pack.arg("--image3=kind=elf,sm=90,file=kernels.cubin"))?;
    run_the_cases_that_read_images(sh, "kernels.fatbin")
}

fn run_the_cases_that_read_images(sh: &Shell, image: &str) -> Result<()> {
    simulator::enable_with_stand_ins(sh)?;
    sh.set_var("CONFORMANCE_IMAGE", image);
    for case in ["native::wide_and", "native::bad_images", "native::wrong_argument"] {
        let printed = capture(conformance::command(sh, "cuda")?.arg(case))?.stdout;
        ensure!(!printed.contains(" 0 passed"), "no case is named like {case}");
    }
    Ok(())
}
