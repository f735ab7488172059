//! `cargo xtask tsan` and `cargo xtask valgrind`.

use crate::needs::{
    self, CLANG, LLVM, LLVM_OFFLOAD, OPENMP, RUST_SOURCE, THREAD_SANITIZER, VALGRIND,
};
use crate::shell::{Run, command, empty_folder, in_order, target_dir};
use crate::{liboffload, openmp};
use anyhow::{Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

fn triple() -> String {
    format!("{}-unknown-linux-gnu", std::env::consts::ARCH)
}

/// The standard library is built too, or its locks would look like races.
fn instrumented(task: &str, rest: &str) -> Command {
    let mut cargo = command(&format!("cargo {task} -Zbuild-std --target {} {rest}", triple()));
    cargo.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", "-Zsanitizer=thread");
    cargo.envs(needs::rust_source().map(|folder| ("__CARGO_TESTS_ONLY_SRC_ROOT", folder)));
    cargo.env("CARGO_TARGET_DIR", target_dir().join("tsan")).env("TSAN_OPTIONS", "halt_on_error=1");
    cargo
}

pub fn threads() -> Result<()> {
    needs::install(&needs::unmet(&[CLANG, OPENMP, LLVM_OFFLOAD, RUST_SOURCE, THREAD_SANITIZER]))?;
    let canary = instrumented("run", "-p offload-conformance --example race_canary").output()?;
    in_order(&String::from_utf8_lossy(&canary.stderr), &["ThreadSanitizer: data race"])?;
    instrumented("test", "-p offload-mem --test threads").run()?;
    instrumented("run", "-p offload-conformance --bin stress -- host 30 1").run()?;

    instrumented("build", "-p offload-omptarget").run()?;
    let (built, folder) =
        (target_dir().join("tsan").join(triple()), target_dir().join("tsan/openmp"));
    empty_folder(&folder)?;
    fs::copy(built.join("debug/libomptarget.so"), folder.join("libomptarget.so.22.1"))?;
    let (source, program) =
        (openmp::tests().join("programs/host_threads.c"), folder.join("program"));
    // The run path starts with the program's folder. `-fsanitize` would also reach the device's link.
    let runtimes = format!("{LLVM}/lib/clang/22/lib/linux");
    let runtime =
        format!("-Wl,-rpath,{runtimes},{runtimes}/libclang_rt.tsan-{}.so", std::env::consts::ARCH);
    let start = openmp::tests().join("start_tsan.c");
    openmp::for_cpu(&mut openmp::clang(&source, &program)).arg(start).arg(runtime).run()?;
    openmp::launcher(&program, None)
        .env("TSAN_OPTIONS", "halt_on_error=1 ignore_noninstrumented_modules=1")
        .run()?;
    instrumented("run", "-p offload-conformance -- host --skip four_gibibytes").run()
}

fn memcheck(dist: &Path, program: &Path) -> Command {
    let mut valgrind =
        command("timeout 600 valgrind --quiet --error-exitcode=99 --leak-check=full");
    valgrind.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]);
    valgrind
        .arg(program)
        .env("LD_LIBRARY_PATH", dist.join("lib"))
        .env("OMP_TARGET_OFFLOAD", "MANDATORY");
    // Another driver's faults are not ours.
    valgrind.env("VK_ICD_FILENAMES", "/none").env("VK_DRIVER_FILES", "/none");
    valgrind
}

const OPENMP_PROGRAMS: &str = "bad_frees device_pointers extended_ranges firstprivate free_any_kind globals host_threads \
    mappers memory_routines noncontiguous_updates pointer_attachment reference_counts struct_members";

pub fn memory() -> Result<()> {
    needs::install(&needs::unmet(&[CLANG, OPENMP, LLVM_OFFLOAD, VALGRIND]))?;
    let (dist, folder) = (crate::dist::build()?, target_dir().join("valgrind"));
    empty_folder(&folder)?;
    let (program, image) = (folder.join("program"), folder.join("image"));

    let mut build = command("cc -g capi/pool/tests/api.c -Icapi/pool/include -loffload_pool -L");
    build.arg(dist.join("lib")).arg("-o").arg(&program).run()?;
    memcheck(&dist, &program).run()?;

    liboffload::compile(&program, &liboffload::case_files())?;
    fs::write(&image, liboffload::image("host")?)?;
    let cases = String::from_utf8(memcheck(&dist, &program).quietly()?.stdout)?;
    ensure!(!cases.is_empty(), "the C API has no cases");
    cases
        .lines()
        .try_for_each(|case| memcheck(&dist, &program).arg("host").arg(&image).arg(case).run())?;

    for name in OPENMP_PROGRAMS.split_whitespace() {
        let source = openmp::tests().join(format!("programs/{name}.c"));
        openmp::for_cpu(&mut openmp::clang(&source, &program)).run()?;
        memcheck(&dist, &program).run()?;
    }
    Ok(())
}
