//! What the simulated CUDA driver is asked to do for programs whose device runtime is stubbed.

use crate::compilers::{DEBIANS, clang_for_cuda, plain_library};
use crate::cuda_programs::on_llvm;
use anyhow::{Context, Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::{capture, in_order};
use offload_testkit::tools::{CLANG, CLANG_23, LLVM_OFFLOAD, NVIDIA_TOOLS, OPENMP};
use offload_testkit::{openmp, simulator};
use xshell::{Cmd, Shell};

pub fn add(tests: &mut Tests) {
    let needs = [CLANG, OPENMP, LLVM_OFFLOAD, NVIDIA_TOOLS];
    tests.add("simulated_cuda::a_plugin_is_the_first_user", &needs, a_plugin_is_the_first_user);
    tests.add("simulated_cuda::launches_and_transfers_are_llvms", &needs, |sh| {
        launches_and_transfers_are_llvms(sh, &[])
    });
    tests.add("simulated_cuda::limits_from_the_environment_are_llvms", &needs, |sh| {
        let limits = [("OMP_NUM_TEAMS", "7"), ("OMP_TEAMS_THREAD_LIMIT", "64")];
        launches_and_transfers_are_llvms(sh, &limits)
    });
    tests.add("simulated_cuda::tuned_geometries_are_llvms", &needs, |sh| {
        let tuning = [
            ("LIBOMPTARGET_REUSE_BLOCKS_FOR_HIGH_TRIP_COUNT", "false"),
            ("LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT", "48"),
        ];
        launches_and_transfers_are_llvms(sh, &tuning)
    });
    tests.add(
        "clang_23::on_simulated_cuda",
        &[&needs[..], &[CLANG_23]].concat(),
        kernels_of_clang_23_run,
    );
    tests.add("simulated_cuda::sections_move_in_pitched_copies", &needs, |sh| {
        capture(clang_for_cuda(sh, DEBIANS, "programs/pitched_copies.c")?.arg("-DON_A_GPU"))?;
        simulator::enable(sh)?;
        sh.set_var("OFFLOAD_SIM_SKIP_KERNELS", "1");
        capture(openmp::on_ours(sh, "program")?).map(drop)
    });
}

fn kernels_of_clang_23_run(sh: &Shell) -> Result<()> {
    // Debian's linker cannot read this compiler's bitcode.
    let flags = ["-fopenmp-version=61", "-fno-offload-lto"];
    let only_ptx = ["-S", "--offload-device-only", "-Qunused-arguments", "-o", "program.ptx"];
    capture(clang_for_cuda(sh, 23, "llvm_23.c")?.args(flags))?;
    capture(clang_for_cuda(sh, 23, "llvm_23.c")?.args(flags).args(only_ptx))?;
    simulator::enable(sh)?;
    sh.set_var("OFFLOAD_SIM_PTX", sh.current_dir().join("program.ptx"));
    in_order(&capture(openmp::on_ours(sh, "program")?)?.stdout, &["served"])
}

/// A plugin that reaches the program through another library is the first to use the GPU.
fn a_plugin_is_the_first_user(sh: &Shell) -> Result<()> {
    capture(plain_library(sh, "relay"))?;
    capture(plain_library(sh, "caller").arg("-DWORK=relay"))?;
    let relay = sh.current_dir().join("librelay.so");
    capture(clang_for_cuda(sh, DEBIANS, "gpu_plugin.c")?.arg("-rdynamic").arg(relay))?;
    simulator::enable(sh)?;
    capture(openmp::on_ours(sh, "program")?).map(drop)
}

fn launches_and_transfers_are_llvms(sh: &Shell, settings: &[(&str, &str)]) -> Result<()> {
    capture(clang_for_cuda(sh, DEBIANS, "gpu.c")?)?;
    simulator::enable(sh)?;
    sh.set_var("OFFLOAD_SIM_SKIP_KERNELS", "1");
    for (name, value) in settings {
        sh.set_var(name, value);
    }
    let on_llvm = on_llvm(sh).arg("skip-exit-handlers");
    let theirs = transcript(sh, on_llvm).context("on LLVM's library")?;
    let ours = transcript(sh, openmp::on_ours(sh, "program")?).context("on ours")?;
    ensure!(ours == theirs && ours.contains("launch"), "LLVM's:\n{theirs}\nours:\n{ours}");
    Ok(())
}

/// The launches and copies that the driver sees, and then what the program prints.
fn transcript(sh: &Shell, program: Cmd<'_>) -> Result<String> {
    let log = sh.current_dir().join("log");
    sh.write_file(&log, "")?;
    let printed = capture(program.env("OFFLOAD_SIM_LOG", &log))?.stdout;
    let log = sh.read_file(log)?;
    let work = log.lines().filter(|line| line.starts_with("launch") || line.starts_with("copy"));
    Ok(String::from_iter(work.map(comparable)) + &printed)
}

/// A line of the log, without the addresses that differ from run to run. Whether memory is pageable
/// is left out too: we stage such memory ourselves, where LLVM leaves that to the driver.
fn comparable(line: &str) -> String {
    let (call, arguments) = line.split_once(" arguments=").unwrap_or((line, ""));
    let mut result = call.split(" pageable=").next().unwrap_or(call).to_owned();
    for word in arguments.as_bytes().chunks_exact(16) {
        // The words are little-endian. An address has a high byte, and the test's numbers have none.
        match &word[8..] {
            b"00000000" | b"ffffffff" => result += &format!(" {}", String::from_utf8_lossy(word)),
            _ => result += " address",
        }
    }
    result + "\n"
}
