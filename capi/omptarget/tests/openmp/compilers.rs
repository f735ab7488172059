//! The compilers' command lines that only these tests use. Each builds into the shell's folder.

use anyhow::Result;
use offload_testkit::openmp;
use offload_testkit::output::capture;
use offload_testkit::tools::conda_folder;
use std::env;
use std::path::{Path, PathBuf};
use xshell::{Cmd, Shell, cmd};

/// flang for a CPU device. Its images need two functions that only a GPU's runtime has.
pub fn flang<'a>(sh: &'a Shell, source: &Path, program: &str) -> Result<Cmd<'a>> {
    let stubs = openmp::source("fortran/kernel_stubs.c");
    capture(cmd!(sh, "clang-22 -Wall -Werror -c -fPIC -fvisibility=hidden -o stubs.o {stubs}"))?;
    let (flags, target) = (openmp::flags(), openmp::cpu_target());
    Ok(cmd!(sh, "flang-22 {flags...} {target} -Xoffload-linker stubs.o {source} -o {program}"))
}

fn library_source(name: &str) -> PathBuf {
    openmp::source(&format!("programs/libraries/{name}.c"))
}

/// Builds `libNAME.so`, with an image for a CPU device.
pub fn library<'a>(sh: &'a Shell, name: &str) -> Cmd<'a> {
    let clang = openmp::clang_for_cpu(sh, &library_source(name), &format!("lib{name}.so"));
    clang.args(["-shared", "-fPIC"])
}

/// Builds `libNAME.so`, with no image and no libomp.
pub fn plain_library<'a>(sh: &'a Shell, name: &str) -> Cmd<'a> {
    let source = library_source(name);
    cmd!(sh, "clang-22 -O1 -Wall -Werror -shared -fPIC -o lib{name}.so {source}")
}

/// clang for an NVIDIA GPU, without a device runtime.
pub fn clang_for_cuda<'a>(sh: &'a Shell, source: &str, program: &str) -> Result<Cmd<'a>> {
    let toolkit = conda_folder("cuda");
    let search = env::join_paths(env::split_paths(&sh.var("PATH")?).chain([toolkit.join("bin")]))?;
    Ok(openmp::clang(sh, &openmp::source(source), program)
        .args(["-O2", "-std=c23", "--offload-arch=sm_90", "-nogpulib", "-nogpuinc"])
        .args(["--cuda-feature=+ptx80", "-Wno-unknown-cuda-version"])
        .arg(format!("--cuda-path={}", toolkit.display()))
        .env("PATH", search))
}
