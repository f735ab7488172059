//! Each program in `programs` and `fortran` is a test on a CPU device. It runs on our library and on
//! LLVM's, and must give the other result with offloading disabled. `ON_LLVM` is set in a run on LLVM's.
//!
//! The C and C++ programs are also built by clang 21 and 23, for our library alone.

use crate::compilers::{self, DEBIANS};
use crate::source::Source;
use anyhow::{Result, ensure};
use offload_testkit::harness::{Completion, Tests};
use offload_testkit::openmp;
use offload_testkit::output::{capture, capture_unchecked};
use offload_testkit::tools::{C_TOOLS, CLANG, CLANG_21, CLANG_23, FLANG, LLVM_OFFLOAD, OPENMP};
use xshell::{Shell, cmd};

pub fn add(tests: &mut Tests) -> Result<()> {
    let in_c = Source::all_in("programs", &["c", "cpp"])?;
    let in_fortran = Source::all_in("fortran", &["f90"])?;
    for (folder, sources, compiler) in
        [("programs", &in_c, C_TOOLS), ("fortran", &in_fortran, FLANG)]
    {
        for source in sources.clone() {
            tests.add(
                &format!("{folder}::{}", source.name()),
                &[CLANG, compiler, OPENMP, LLVM_OFFLOAD],
                move |sh| {
                    build(sh, &source, DEBIANS)?;
                    check_on_ours(sh, &source.for_clang(DEBIANS))?;
                    compare(sh, &source)
                },
            );
        }
    }
    for (version, clang) in [(21, CLANG_21), (23, CLANG_23)] {
        for source in in_c.clone() {
            let needs = [CLANG, C_TOOLS, OPENMP, LLVM_OFFLOAD, clang];
            tests.add_ignorable(
                &format!("clang_{version}::{}", source.name()),
                &needs,
                move |sh| {
                    if let [why] = source.directives(&format!("not-clang-{version}"))[..] {
                        return Ok(Completion::ignored_with(why));
                    }
                    build(sh, &source, version)?;
                    check_on_ours(sh, &source.for_clang(version)).map(|()| Completion::Completed)
                },
            );
        }
    }
    tests.add(
        "clang_23::beside_libraries_of_clang_21_and_22",
        &[CLANG, OPENMP, LLVM_OFFLOAD, CLANG_21, CLANG_23],
        versions_mix,
    );
    Ok(())
}

fn build(sh: &Shell, source: &Source, version: u32) -> Result<()> {
    for name in source.words("library").chain(source.words("link")) {
        capture(compilers::library(sh, version, name)?)?;
    }
    for name in source.words("plain-library") {
        capture(compilers::plain_library(sh, name))?;
    }
    let compiler = if source.is_fortran() {
        compilers::flang(sh, &source.path, "program")?
    } else {
        compilers::clang(sh, version, &source.path, "program")?.arg(openmp::cpu_target())
    };
    let linked = source.words("link").map(|name| sh.current_dir().join(format!("lib{name}.so")));
    capture(compiler.args(source.words("flags")).args(linked)).map(drop)
}

fn check_on_ours(sh: &Shell, source: &Source) -> Result<()> {
    source
        .check_outcome(&capture_unchecked(openmp::on_ours(sh, "program")?.envs(source.settings()))?)
}

fn compare(sh: &Shell, source: &Source) -> Result<()> {
    let disabled = openmp::on_ours(sh, "program")?.envs(source.settings());
    let disabled = capture_unchecked(disabled.env("OMP_TARGET_OFFLOAD", "DISABLED"))?;
    ensure!(
        disabled.status.success() != source.should_succeed(),
        "it does not depend on offloading"
    );

    if source.directives("llvm-fails").is_empty() {
        let theirs = openmp::on_run_path(sh, "program").envs(source.settings()).env("ON_LLVM", "1");
        let theirs = capture_unchecked(theirs)?;
        let (status, stderr) = (theirs.status, theirs.stderr);
        ensure!(
            status.success() == source.should_succeed(),
            "LLVM's library disagrees, with {status}: {stderr}"
        );
    }
    Ok(())
}

/// The process loads our library under all three names, and the first serves every unit.
fn versions_mix(sh: &Shell) -> Result<()> {
    capture(compilers::library(sh, 21, "first")?)?;
    capture(compilers::library(sh, 22, "second")?)?;
    let clang =
        compilers::clang(sh, 23, &openmp::source("programs/linked_libraries.c"), "program")?;
    let libraries = ["libfirst.so", "libsecond.so"].map(|name| sh.current_dir().join(name));
    capture(clang.arg(openmp::cpu_target()).args(libraries))?;
    let needed = capture(cmd!(sh, "readelf -d libfirst.so libsecond.so program"))?.stdout;
    offload_testkit::output::in_order(
        &needed,
        &["[libomptarget.so.21.1]", "[libomptarget.so.22.1]", "[libomptarget.so.23.1]"],
    )?;
    capture(openmp::on_ours(sh, "program")?).map(drop)
}
