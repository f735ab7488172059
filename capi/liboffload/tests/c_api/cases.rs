//! The cases of the C files in `tests`. Each runs in a process of its own.

use anyhow::{Result, bail, ensure};
use offload_testkit::harness::{Completion, Tests};
use offload_testkit::output::{capture, capture_unchecked};
use offload_testkit::run_folder::once;
use offload_testkit::tools::{self, CLANG, LLVM_OFFLOAD, NVIDIA_TOOLS, Tool};
use offload_testkit::workspace::{root, root_shell};
use offload_testkit::{dist, liboffload, simulator};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use xshell::{Cmd, Shell, cmd};

/// Its table of LLVM's faults names the cases that must fail there.
const MANUAL: &str = "docs/c-api.md";

struct Case {
    file: String,
    name: String,
}

/// Reads the cases from their sources, so that listing the tests needs no C compiler.
fn all() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for path in liboffload::case_files()? {
        let file = path.file_stem().unwrap_or_default().to_string_lossy();
        for line in fs::read_to_string(&path)?.lines() {
            if let Some((name, _)) = line.strip_prefix("CASE(").and_then(|it| it.split_once(')')) {
                cases.push(Case { file: file.to_string(), name: name.into() });
            }
        }
    }
    Ok(cases)
}

pub fn every_case_is_a_test(sh: &Shell) -> Result<()> {
    let listing = capture(on_ours(sh, &liboffload::cases()?)?)?.stdout;
    let compiled = BTreeSet::from_iter(listing.lines().map(String::from));
    let found = BTreeSet::from_iter(all()?.into_iter().map(|case| case.name));
    ensure!(!found.is_empty() && found == compiled, "they differ in {:?}", &found ^ &compiled);
    Ok(())
}

/// Runs a program on our library. On a simulated driver, it also fails if it leaks.
pub fn on_ours<'a>(sh: &'a Shell, program: &Path) -> Result<Cmd<'a>> {
    let offloadctl = dist::offloadctl()?;
    Ok(cmd!(sh, "timeout 120 {offloadctl} run -- {program}").env("OFFLOAD_SIM_CHECK_LEAKS", "1"))
}

fn on_llvm<'a>(sh: &'a Shell, program: &Path) -> Cmd<'a> {
    // LLVM counts on a real driver's habit of staging pageable memory at once.
    cmd!(sh, "timeout 10 {program}").env("OFFLOAD_SIM_BLOCK_PAGEABLE", "1")
}

fn select<'a>(program: Cmd<'a>, backend: &str, image: &Path, case: &str) -> Cmd<'a> {
    let program = program.arg(backend).arg(image).arg(case);
    match case {
        "two_devices_never_share_an_address" => program.env("OFFLOAD_SIM_EQUAL_ADDRESSES", "1"),
        _ => program,
    }
}

fn expect_success(case: Cmd<'_>) -> Result<Completion> {
    Ok(match capture(case)?.stdout.strip_prefix("skipped: ") {
        Some(reason) => Completion::ignored_with(reason),
        None => Completion::Completed,
    })
}

/// Adds every case on one back end, under names that begin with `group`.
pub fn add(tests: &mut Tests, group: &str, backend: &'static str, needs: &[Tool]) -> Result<()> {
    for Case { file, name } in all()? {
        tests.add_ignorable(&format!("{group}::{file}::{name}"), needs, move |sh| {
            simulator::enable_for(sh, backend)?;
            let (program, image) =
                (on_ours(sh, &liboffload::cases()?)?, liboffload::image(backend)?);
            expect_success(select(program, backend, &image, &name))
        });
    }
    Ok(())
}

/// The example's kernel as a cubin, which is all that LLVM's library loads.
fn cubin() -> Result<PathBuf> {
    let (sh, ptxas, ptx) = (root_shell()?, tools::ptxas(), liboffload::image("cuda")?);
    let folder = once("liboffload-cubin", |folder| {
        capture(cmd!(sh, "{ptxas} -arch sm_90 -o {folder}/cubin {ptx}")).map(drop)
    })?;
    Ok(folder.join("cubin"))
}

/// Adds every case on the simulated CUDA driver, with one image for our library and for LLVM's.
pub fn add_beside_llvm(tests: &mut Tests) -> Result<()> {
    let needs = [CLANG, LLVM_OFFLOAD, NVIDIA_TOOLS];
    for Case { file, name } in all()? {
        let case = name.clone();
        tests.add_ignorable(&format!("beside_llvm::ours::{file}::{name}"), &needs, move |sh| {
            simulator::enable_with_stand_ins(sh)?;
            expect_success(select(on_ours(sh, &liboffload::cases()?)?, "cuda", &cubin()?, &case))
        });
        tests.add_ignorable(&format!("beside_llvm::theirs::{file}::{name}"), &needs, move |sh| {
            llvm_does_as_the_manual_says(sh, &name)
        });
    }
    Ok(())
}

fn llvm_does_as_the_manual_says(sh: &Shell, name: &str) -> Result<Completion> {
    simulator::enable_with_stand_ins(sh)?;
    let case = select(on_llvm(sh, &liboffload::cases()?), "cuda", &cubin()?, name);
    if !sh.read_file(root().join(MANUAL))?.contains(&format!("`{name}`")) {
        return expect_success(case);
    }
    if capture_unchecked(case)?.status.success() {
        bail!("it passes, and {MANUAL} says that it does not");
    }
    Ok(Completion::Completed)
}
