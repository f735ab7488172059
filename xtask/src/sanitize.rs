//! `cargo xtask tsan` and `cargo xtask valgrind`: the tests' programs under a checker.

use crate::setup;
use anyhow::{Result, ensure};
use offload_testkit::output::{capture, capture_unchecked, in_order};
use offload_testkit::tools::{
    self, CLANG, LLVM, LLVM_OFFLOAD, OPENMP, RUST_SOURCE, THREAD_SANITIZER, VALGRIND,
};
use offload_testkit::workspace::{empty_folder, root, target_dir};
use offload_testkit::{dist, liboffload, openmp};
use std::env::consts::ARCH;
use std::path::Path;
use xshell::{Cmd, Shell, cmd};

fn triple() -> String {
    format!("{ARCH}-unknown-linux-gnu")
}

/// A Cargo command, such as `test`, under ThreadSanitizer. The standard library is built too, or
/// its locks would look like races.
fn instrumented<'a>(sh: &'a Shell, task: &str, package: &str) -> Cmd<'a> {
    let triple = triple();
    cmd!(sh, "cargo {task} -Zbuild-std --target {triple} -p {package}")
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", "-Zsanitizer=thread")
        .envs(tools::rust_source().map(|folder| ("__CARGO_TESTS_ONLY_SRC_ROOT", folder)))
        .env("CARGO_TARGET_DIR", target_dir().join("tsan"))
        .env("TSAN_OPTIONS", "halt_on_error=1")
}

pub fn thread_sanitizer(sh: &Shell) -> Result<()> {
    setup::install(sh, &[CLANG, OPENMP, LLVM_OFFLOAD, RUST_SOURCE, THREAD_SANITIZER])?;
    let conformance = || instrumented(sh, "run", "offload-conformance");
    let canary = capture_unchecked(conformance().args(["--example", "race_canary"]))?;
    in_order(&canary.stderr, &["ThreadSanitizer: data race"])?;

    instrumented(sh, "test", "offload-mem").args(["--test", "threads"]).run()?;
    conformance().args(["--bin", "stress", "--", "host", "30", "1"]).run()?;
    openmp_under_thread_sanitizer(sh)?;
    Ok(conformance().args(["--", "host", "--skip", "four_gibibytes"]).run()?)
}

fn openmp_under_thread_sanitizer(sh: &Shell) -> Result<()> {
    instrumented(sh, "build", "offload-omptarget").run()?;
    let folder = target_dir().join("tsan/openmp");
    empty_folder(&folder)?;
    let _in_folder = sh.push_dir(folder);
    // The program's run path starts with its own folder.
    let library = target_dir().join("tsan").join(triple()).join("debug/libomptarget.so");
    sh.copy_file(library, "libomptarget.so.22.1")?;

    // The runtime is linked by name, since `-fsanitize` would also reach the device's link.
    let runtimes = format!("{LLVM}/lib/clang/22/lib/linux");
    openmp::clang_for_cpu(sh, &openmp::source("programs/host_threads.c"), "program")
        .arg(openmp::source("start_tsan.c"))
        .arg(format!("-Wl,-rpath,{runtimes},{runtimes}/libclang_rt.tsan-{ARCH}.so"))
        .run()?;
    let options = "halt_on_error=1 ignore_noninstrumented_modules=1";
    Ok(openmp::on_run_path(sh, "program").env("TSAN_OPTIONS", options).run()?)
}

fn memcheck<'a>(sh: &'a Shell, program: &Path) -> Result<Cmd<'a>> {
    Ok(cmd!(sh, "timeout 600 valgrind --quiet --error-exitcode=99 --leak-check=full")
        .args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"])
        .arg(program)
        .env("LD_LIBRARY_PATH", dist::build()?.join("lib"))
        .env("OMP_TARGET_OFFLOAD", "MANDATORY")
        // A Vulkan driver's faults are not ours.
        .env("VK_ICD_FILENAMES", "/none")
        .env("VK_DRIVER_FILES", "/none"))
}

const OPENMP_PROGRAMS: [&str; 13] = [
    "bad_frees",
    "device_pointers",
    "extended_ranges",
    "firstprivate",
    "free_any_kind",
    "globals",
    "host_threads",
    "mappers",
    "memory_routines",
    "noncontiguous_updates",
    "pointer_attachment",
    "reference_counts",
    "struct_members",
];

pub fn valgrind(sh: &Shell) -> Result<()> {
    setup::install(sh, &[CLANG, OPENMP, LLVM_OFFLOAD, VALGRIND])?;
    let folder = target_dir().join("valgrind");
    empty_folder(&folder)?;
    sh.change_dir(&folder);
    let program = folder.join("program");

    let (pool, dist) = (root().join("capi/pool"), dist::build()?);
    cmd!(sh, "cc -g {pool}/tests/api.c -I{pool}/include -L{dist}/lib -loffload_pool -o program")
        .run()?;
    memcheck(sh, &program)?.run()?;

    let (cases, image) = (liboffload::cases()?, liboffload::image("host")?);
    let names = capture(memcheck(sh, &cases)?)?.stdout;
    ensure!(!names.is_empty(), "the C API has no cases");
    for name in names.lines() {
        memcheck(sh, &cases)?.arg("host").arg(&image).arg(name).run()?;
    }

    for name in OPENMP_PROGRAMS {
        let source = openmp::source(&format!("programs/{name}.c"));
        openmp::clang_for_cpu(sh, &source, "program").run()?;
        memcheck(sh, &program)?.run()?;
    }
    Ok(())
}
