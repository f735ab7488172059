//! Building and running OpenMP programs.

use crate::dist;
use crate::tools::LLVM;
use crate::workspace::root;
use anyhow::Result;
use std::path::{Path, PathBuf};
use xshell::{Cmd, Shell, cmd};

/// A file or folder in libomptarget's tests.
pub fn source(name: &str) -> PathBuf {
    root().join("capi/omptarget/tests").join(name)
}

/// The flags that clang and flang share. The run path leads to the program's folder and to LLVM's
/// libraries, and `LD_LIBRARY_PATH` overrides it.
pub fn flags() -> Vec<String> {
    let compiling = ["-O1", "-Werror", "-fopenmp", "-fopenmp-version=52"].map(String::from);
    let linking =
        [format!("-L{LLVM}/lib"), format!("-Wl,--enable-new-dtags,-rpath,$ORIGIN:{LLVM}/lib")];
    compiling.into_iter().chain(linking).collect()
}

/// The flag that compiles target regions for a CPU device.
pub fn cpu_target() -> String {
    format!("-fopenmp-targets={}-pc-linux-gnu", std::env::consts::ARCH)
}

/// clang with OpenMP on, and no device chosen.
pub fn clang<'a>(sh: &'a Shell, source: &Path, output: &str) -> Cmd<'a> {
    let clang = if source.extension() == Some("cpp".as_ref()) { "clang++-22" } else { "clang-22" };
    let flags = flags();
    cmd!(sh, "{clang} -Wall {flags...} {source} -o {output}")
}

/// clang with offloading to a CPU device.
pub fn clang_for_cpu<'a>(sh: &'a Shell, source: &Path, output: &str) -> Cmd<'a> {
    clang(sh, source, output).arg(cpu_target())
}

/// Runs a program of the shell's folder on our libraries, with offloading mandatory.
pub fn on_ours<'a>(sh: &'a Shell, program: &str) -> Result<Cmd<'a>> {
    let (offloadctl, program) = (dist::offloadctl()?, sh.current_dir().join(program));
    Ok(with_offloading(sh, cmd!(sh, "timeout 120 {offloadctl} run -- {program}")))
}

/// Like [`on_ours`], on the libraries of the program's run path. Those are LLVM's, unless there are
/// others beside the program.
pub fn on_run_path<'a>(sh: &'a Shell, program: &str) -> Cmd<'a> {
    let program = sh.current_dir().join(program);
    with_offloading(sh, cmd!(sh, "timeout 120 {program}"))
}

fn with_offloading<'a>(sh: &Shell, program: Cmd<'a>) -> Cmd<'a> {
    // LLVM's library leaves its images in the temporary folder.
    program.env("TMPDIR", sh.current_dir()).env("OMP_TARGET_OFFLOAD", "MANDATORY")
}
