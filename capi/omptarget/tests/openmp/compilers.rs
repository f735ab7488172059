//! The compilers' command lines that only these tests use. Each builds into the shell's folder.

use anyhow::Result;
use offload_testkit::output::capture;
use offload_testkit::run_folder::once;
use offload_testkit::tools::{LLVM, conda_folder, device_runtime};
use offload_testkit::{dist, openmp};
use std::env;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use xshell::{Cmd, Shell, cmd};

/// Debian's version of LLVM. It is the only one whose own libomptarget is at hand.
pub const DEBIANS: u32 = 22;

/// clang of one of [`dist::LLVM_VERSIONS`] with OpenMP on, and no device chosen.
///
/// conda-forge has only the compiler itself, so the others borrow Debian's headers, libomp and linking
/// programs. They link to our library of their own version's name.
pub fn clang<'a>(sh: &'a Shell, version: u32, source: &Path, output: &str) -> Result<Cmd<'a>> {
    if version == DEBIANS {
        return Ok(openmp::clang(sh, source, output));
    }
    let (name, ours) = (format!("clang-{version}"), dist::build()?.join("lib"));
    let borrowed = once(&name, |folder| {
        for header in ["omp.h", "omp-tools.h", "ompx.h"] {
            symlink(format!("{LLVM}/lib/clang/{DEBIANS}/include/{header}"), folder.join(header))?;
        }
        symlink(format!("{LLVM}/bin/llvm-offload-binary"), folder.join("clang-offload-packager"))?;
        Ok(symlink(
            ours.join(format!("libomptarget.so.{version}.1")),
            folder.join("libomptarget.so"),
        )?)
    })?;
    let driver = if source.extension() == Some("cpp".as_ref()) { "clang++" } else { "clang" };
    let clang = conda_folder(&name).join(format!("bin/{driver}-{version}"));
    let (flags, arch) = (openmp::flags(), env::consts::ARCH);
    Ok(cmd!(
        sh,
        "{clang} --target={arch}-pc-linux-gnu -B{borrowed} -B{LLVM}/bin -isystem {borrowed} -L{borrowed}
            -Wall {flags...} {source} -o {output}"
    ))
}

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
pub fn library<'a>(sh: &'a Shell, version: u32, name: &str) -> Result<Cmd<'a>> {
    let clang = clang(sh, version, &library_source(name), &format!("lib{name}.so"))?;
    Ok(clang.arg(openmp::cpu_target()).args(["-shared", "-fPIC"]))
}

/// Builds `libNAME.so`, with no image and no libomp.
pub fn plain_library<'a>(sh: &'a Shell, name: &str) -> Cmd<'a> {
    let source = library_source(name);
    cmd!(sh, "clang-22 -O1 -Wall -Werror -shared -fPIC -o lib{name}.so {source}")
}

fn for_cuda<'a>(sh: &'a Shell, version: u32, source: &Path) -> Result<Cmd<'a>> {
    let toolkit = conda_folder("cuda");
    let search = env::join_paths(env::split_paths(&sh.var("PATH")?).chain([toolkit.join("bin")]))?;
    Ok(clang(sh, version, source, "program")?
        .args(["-O2", "--offload-arch=sm_90", "-nogpuinc", "-nogpulib"])
        .args(["--cuda-feature=+ptx80", "-Wno-unknown-cuda-version"])
        .arg(format!("--cuda-path={}", toolkit.display()))
        .env("PATH", search))
}

/// Builds `program` for an NVIDIA GPU, without a device runtime.
pub fn clang_for_cuda<'a>(sh: &'a Shell, version: u32, source: &str) -> Result<Cmd<'a>> {
    Ok(for_cuda(sh, version, &openmp::source(source))?.arg("-std=c23"))
}

/// The PTX that the cubin of [`clang_with_cuda_runtime`] is made of.
pub const LINKED_PTX: &str = "program.nvptx64.sm_90.s";

/// Builds `program` for an NVIDIA GPU, with LLVM's device runtime.
pub fn clang_with_cuda_runtime<'a>(sh: &'a Shell, source: &Path) -> Result<Cmd<'a>> {
    let linking =
        ["-foffload-lto", "-Wl,--save-temps", "-Xoffload-linker", "-plugin-opt=-mattr=+ptx80"];
    Ok(for_cuda(sh, DEBIANS, source)?
        .args(linking)
        .arg("-Xoffload-linker")
        .arg(device_runtime("nvptx")))
}

/// Builds `program` for an MI300, with LLVM's device runtime.
pub fn clang_with_amd_runtime<'a>(sh: &'a Shell, source: &Path) -> Cmd<'a> {
    openmp::clang(sh, source, "program")
        .args(["--offload-arch=gfx942", "-nogpuinc", "-nogpulib", "-Xoffload-linker"])
        .arg(device_runtime("amdgpu"))
}
