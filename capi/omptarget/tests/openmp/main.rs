//! The release build of the library, through OpenMP programs, beside LLVM's library.

mod amd_programs;
mod compilers;
mod cuda_programs;
mod damaged;
mod gpu;
mod programs;
mod site;
mod source;

use anyhow::Result;
use offload_testkit::harness::Tests;
use offload_testkit::symbols;
use offload_testkit::tools::LLVM_OFFLOAD;
use std::process::ExitCode;

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    tests.add("library::exports_are_llvms", &[LLVM_OFFLOAD], |sh| {
        let of_llvm_23 = ["__tgt_register_rpc_callback", "omp_get_gprivate_limit"];
        let additions = [["tgt_pause_resource", "__gmon_start__"], of_llvm_23];
        symbols::compare_with_llvm(sh, "libomptarget.so.22.1", additions.as_flattened())
    });
    programs::add(&mut tests)?;
    damaged::add(&mut tests);
    gpu::add(&mut tests);
    cuda_programs::add(&mut tests)?;
    amd_programs::add(&mut tests);
    site::add(&mut tests);
    tests.run()
}
