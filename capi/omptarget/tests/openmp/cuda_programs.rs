//! Programs with LLVM's real device runtime, whose kernels execute on the simulated CUDA driver.
//! Each in `gpu_programs` must print the same on our library and on LLVM's.

use crate::compilers::{LINKED_PTX, clang_with_cuda_runtime};
use crate::source::Source;
use anyhow::{Context, Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::{Output, capture, capture_unchecked, in_order};
use offload_testkit::tools::{C_TOOLS, CLANG, DEVICE_RUNTIME, LLVM_OFFLOAD, NVIDIA_TOOLS, OPENMP};
use offload_testkit::{openmp, simulator};
use std::path::Path;
use xshell::{Cmd, Shell};

pub fn add(tests: &mut Tests) -> Result<()> {
    let needs = [CLANG, C_TOOLS, OPENMP, LLVM_OFFLOAD, NVIDIA_TOOLS, DEVICE_RUNTIME];
    for source in Source::all_in("gpu_programs", &["c", "cpp"])? {
        tests.add(&format!("device_runtime::cuda::{}", source.name()), &needs, move |sh| {
            prints_what_llvm_does(sh, &source)
        });
    }
    let mut add = |name: &str, test: fn(&Shell) -> Result<()>| {
        tests.add(&format!("device_runtime::cuda::{name}"), &needs, test);
    };
    add("polled_reductions_keep_device_memory_flat", polled_reductions_keep_device_memory_flat);
    add(
        "stack_and_heap_sizes_set_the_contexts_limits",
        stack_and_heap_sizes_set_the_contexts_limits,
    );
    add("locked_buffers_are_copied_without_staging", locked_buffers_are_copied_without_staging);
    add("a_kernel_can_end_the_program", a_kernel_can_end_the_program);
    add("a_bad_call_fails_its_launch_alone", a_bad_call_fails_its_launch_alone);
    add("a_fault_lists_the_last_launches", a_fault_lists_the_last_launches);
    add("a_trace_has_the_gpus_times", a_trace_has_the_gpus_times);
    Ok(())
}

/// Builds `program`, and has the shell's simulated driver execute its kernels.
fn build<'a>(sh: &Shell, source: &Path, flags: impl IntoIterator<Item = &'a str>) -> Result<()> {
    capture(clang_with_cuda_runtime(sh, source)?.args(flags))?;
    simulator::enable(sh)?;
    sh.set_var("OFFLOAD_SIM_PTX", sh.current_dir().join(LINKED_PTX));
    // At exit, LLVM's library unloads one device's module in another's context, which the simulator refuses.
    sh.set_var("OFFLOAD_SIM_DEVICES", "1");
    // The device runtime mixes plain and atomic accesses, and has barriers that exited threads miss.
    sh.set_var("OFFLOAD_SIM_LENIENT", "1");
    sh.set_var("OFFLOAD_SIM_DEINITIALIZE_AT_EXIT", "1");
    Ok(())
}

fn build_named(sh: &Shell, name: &str) -> Result<()> {
    build(sh, &openmp::source(name), [])
}

/// On LLVM's library, and the simulated driver as that needs it.
pub fn on_llvm(sh: &Shell) -> Cmd<'_> {
    openmp::on_run_path(sh, "program")
        .env("ON_LLVM", "1")
        // LLVM counts on a real driver's habit of staging pageable memory at once.
        .env("OFFLOAD_SIM_BLOCK_PAGEABLE", "1")
        // Nor does it clear its RPC ports.
        .env("OFFLOAD_SIM_ZERO_PINNED", "1")
        // It must only poll for `nowait`: it would wait on a thread that has no context.
        .env("OMPTARGET_QUERY_COUNT_MAX", "0")
}

/// What the driver was asked to do in a run that succeeds.
pub fn log_of(sh: &Shell, program: Cmd<'_>) -> Result<String> {
    let log = sh.current_dir().join("log");
    sh.write_file(&log, "")?;
    capture(program.env("OFFLOAD_SIM_LOG", &log))?;
    Ok(sh.read_file(log)?)
}

fn prints_what_llvm_does(sh: &Shell, source: &Source) -> Result<()> {
    build(sh, &source.path, source.words("flags"))?;
    let ours = capture_unchecked(openmp::on_ours(sh, "program")?.envs(source.settings()))?;
    source.check_outcome(&ours)?;
    ensure!(!ours.stdout.is_empty(), "it printed nothing");
    if source.directives("llvm-fails").is_empty() {
        let theirs = capture(on_llvm(sh).envs(source.settings())).context("on LLVM's library")?;
        let (theirs, ours) = (theirs.both(), ours.both());
        ensure!(ours == theirs, "LLVM's:\n{theirs}\nours:\n{ours}");
    }
    Ok(())
}

fn polled_reductions_keep_device_memory_flat(sh: &Shell) -> Result<()> {
    build_named(sh, "gpu_programs/nowait_reductions.c")?;
    let log = log_of(sh, openmp::on_ours(sh, "program")?.arg("1000"))?;
    let (mut launches, mut late_growth) = (0, 0);
    for line in log.lines() {
        launches += usize::from(line.starts_with("launch"));
        let grows = line.starts_with("allocate") && !line.contains("kind=host");
        late_growth += usize::from(grows && launches > 10);
    }
    ensure!(
        (launches, late_growth) == (1000, 0),
        "{late_growth} allocations in {launches} launches"
    );
    Ok(())
}

fn stack_and_heap_sizes_set_the_contexts_limits(sh: &Shell) -> Result<()> {
    build_named(sh, "gpu_programs/printf_and_malloc.c")?;
    let sizes = [("LIBOMPTARGET_STACK_SIZE", "4096"), ("LIBOMPTARGET_HEAP_SIZE", "50331648")];
    for program in [openmp::on_ours(sh, "program")?, on_llvm(sh)] {
        in_order(
            &log_of(sh, program.envs(sizes))?,
            &["number=0 value=4096", "number=2 value=50331648", "launch"],
        )?;
    }
    // Nor does an image that makes no call to the host get a server, whose launches each end in a fill.
    let plain = log_of(sh, openmp::on_ours(sh, "program")?)?;
    ensure!(!plain.contains("limit") && !plain.contains("fill"), "{plain}");
    Ok(())
}

/// A staged copy goes in pieces, so only a direct one has the size of the program's large array.
fn locked_buffers_are_copied_without_staging(sh: &Shell) -> Result<()> {
    build_named(sh, "gpu_programs/large_mapping.c")?;
    for (setting, whole_copies) in [("off", 0), ("on", 4), ("mandatory", 4)] {
        let program =
            openmp::on_ours(sh, "program")?.env("LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS", setting);
        let log = log_of(sh, program)?;
        let copies =
            log.lines().filter(|it| it.starts_with("copy") && it.contains("bytes=41943040"));
        ensure!(copies.count() == whole_copies, "with {setting}:\n{log}");
    }
    Ok(())
}

fn a_kernel_can_end_the_program(sh: &Shell) -> Result<()> {
    build_named(sh, "rpc/ending.c")?;
    for program in [openmp::on_ours(sh, "program")?, on_llvm(sh)] {
        let Output { status, stdout, stderr } = capture_unchecked(program.arg("exit"))?;
        ensure!(
            status.code() == Some(42) && !stdout.contains("after"),
            "{status}: {stdout}{stderr}"
        );
    }
    for (call, message) in [("exit", ""), ("abort", "offload: error: a kernel has called abort\n")]
    {
        let Output { status, stdout, stderr } =
            capture_unchecked(openmp::on_ours(sh, "program")?.arg(call))?;
        ensure!(
            !status.success() && stdout == "before\n" && stderr == message,
            "{status}: {stdout}{stderr}"
        );
    }
    Ok(())
}

fn a_bad_call_fails_its_launch_alone(sh: &Shell) -> Result<()> {
    build_named(sh, "rpc/bad_calls.c")?;
    let reasons = [
        "opcode 0x12345678: no such opcode",
        "a length of 1099511627776 bytes is past the limit",
        "a length of 18446744073709551615 bytes is past the limit",
        "a string of 4 bytes has no end",
        "a format takes 4 bytes of arguments, and has 0",
        "0x1000 is no open file",
        "is no open file",
        "0x1000 is not from malloc",
        "is no function of the host's",
        "0x0 is no mask",
        "the kernel has ended in the middle of it",
    ];
    for (number, reason) in reasons.iter().enumerate() {
        for wait in ["wait", "nowait"] {
            let run = capture_unchecked(
                openmp::on_ours(sh, "program")?.arg(number.to_string()).arg(wait),
            )?;
            ensure!(
                !run.status.success() && run.stdout == "the other launch is served\n",
                "{reason}: {}",
                run.both()
            );
            in_order(&run.stderr, &["offload: error: ", "call to the host has failed", reason])?;
        }
    }
    Ok(())
}

fn a_fault_lists_the_last_launches(sh: &Shell) -> Result<()> {
    build_named(sh, "rpc/ending.c")?;
    for (setting, listed) in [("0", 0), ("2", 2)] {
        let program = openmp::on_ours(sh, "program")?.arg("trap");
        let stderr =
            capture_unchecked(program.env("OFFLOAD_TRACK_NUM_KERNEL_LAUNCH_TRACES", setting))?
                .stderr;
        ensure!(
            stderr.contains("offload: error: ") && stderr.matches("\" on queue").count() == listed,
            "{stderr}"
        );
    }
    Ok(())
}

fn a_trace_has_the_gpus_times(sh: &Shell) -> Result<()> {
    build(sh, &openmp::source("programs/tool_tracing.c"), ["-DON_A_GPU"])?;
    capture(openmp::on_ours(sh, "program")?).map(drop)
}
