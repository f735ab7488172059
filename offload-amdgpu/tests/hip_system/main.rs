//! The back end in whole programs on the simulated driver, and against Debian's HIP.

mod source;

use anyhow::{Result, ensure};
use offload_amdgpu::AmdgpuBackend;
use offload_testkit::harness::Tests;
use offload_testkit::tools::{C_TOOLS, CLANG, HIP, HIP_PATH};
use offload_testkit::{conformance, declarations};
use std::path::Path;
use std::process::ExitCode;
use xshell::Shell;

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    tests.add("simulated::conformance", &[CLANG], |sh| conformance::run_every_case(sh, "amdgpu"));
    tests.add("simulated::stress", &[CLANG], |sh| conformance::stress_briefly(sh, "amdgpu"));
    tests.add("debian::the_header_agrees", &[C_TOOLS, HIP], the_header_agrees);
    tests.add("debian::discovery_gives_a_reason", &[HIP], discovery_gives_a_reason);
    source::add_tests(&mut tests);
    tests.run()
}

/// Loading the library also shows that it has every symbol.
fn the_header_agrees(sh: &Shell) -> Result<()> {
    let includes = "#define __HIP_PLATFORM_AMD__\n#define __HIP_DISABLE_CPP_FUNCTIONS__\n\
                    #include <hip/hip_runtime_api.h>";
    // SAFETY: the library is AMD's own.
    let assumed = unsafe { AmdgpuBackend::with_library("libamdhip64.so.5") }.declarations()?;
    let folder = Path::new(HIP_PATH).join("include");
    declarations::check(sh, includes, &folder, &assumed.functions, &assumed.constants)
}

fn discovery_gives_a_reason(sh: &Shell) -> Result<()> {
    // A machine that has such a GPU gives none.
    if let Some(reason) = conformance::why_unavailable(sh, "amdgpu")? {
        ensure!(reason.contains("no devices: hip"), "the reason is {reason:?}");
    }
    Ok(())
}
