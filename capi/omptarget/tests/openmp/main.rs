//! The release build of the library, through OpenMP programs, beside LLVM's library.

mod compilers;
mod damaged;
mod gpu;
mod programs;

use anyhow::Result;
use offload_testkit::harness::Tests;
use offload_testkit::symbols;
use offload_testkit::tools::{C_TOOLS, CLANG, FLANG, LLVM_OFFLOAD, OPENMP};
use std::process::ExitCode;

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    tests.add("library::exports_are_llvms", &[LLVM_OFFLOAD], |sh| {
        let additions = [
            "tgt_pause_resource",
            "__gmon_start__",
            "__tgt_register_rpc_callback",
            "omp_get_gprivate_limit",
        ];
        symbols::compare_with_llvm(sh, "libomptarget.so.22.1", &additions)
    });
    programs::add(&mut tests, "programs", &["c", "cpp"], &[CLANG, C_TOOLS, OPENMP, LLVM_OFFLOAD])?;
    programs::add(&mut tests, "fortran", &["f90"], &[CLANG, FLANG, OPENMP, LLVM_OFFLOAD])?;
    damaged::add(&mut tests);
    gpu::add(&mut tests);
    tests.run()
}
