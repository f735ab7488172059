//! Each program in `programs` and `fortran` is a test. It runs on our library and on LLVM's, and
//! must give the other result with offloading disabled.
//!
//! A program's first lines may hold directives, as `// name: value`, or in Fortran `! name: value`:
//!
//! | Directive | Meaning |
//! |---|---|
//! | `flags` | more flags for the compiler |
//! | `env` | variables to run it with |
//! | `library`, `link` | build `libraries/NAME.c` beside it; and link that |
//! | `plain-library` | build `libraries/NAME.c` beside it, without OpenMP |
//! | `llvm-fails` | why it is not run on LLVM's library |
//! | `stderr` | text in the next line of our standard error, which has no other lines |
//! | `exit` | `failure`: it must fail with each `stderr` text, and so must succeed with offloading disabled |
//!
//! `ON_LLVM` is set in a run on LLVM's library.

use crate::compilers;
use anyhow::{Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::openmp;
use offload_testkit::output::{capture, capture_unchecked};
use offload_testkit::tools::Tool;
use std::path::PathBuf;
use xshell::Shell;

/// Adds a test for each file in `folder` that has one of these extensions.
pub fn add(tests: &mut Tests, folder: &str, extensions: &[&str], needs: &[Tool]) -> Result<()> {
    let sh = Shell::new()?;
    let mut paths = sh.read_dir(openmp::source(folder))?;
    paths.retain(|path| extensions.iter().any(|it| path.extension() == Some(it.as_ref())));
    ensure!(!paths.is_empty(), "{folder} has no programs");
    for path in paths {
        let name = format!("{folder}::{}", path.file_stem().unwrap_or_default().display());
        let program = Program { text: sh.read_file(&path)?, path };
        tests.add(&name, needs, move |sh| {
            program.build(sh)?;
            program.check(sh)
        });
    }
    Ok(())
}

struct Program {
    path: PathBuf,
    text: String,
}

impl Program {
    fn is_fortran(&self) -> bool {
        self.path.extension() == Some("f90".as_ref())
    }

    /// The value of each directive of this name.
    fn directives(&self, name: &str) -> Vec<&str> {
        let prefix = format!("{} {name}: ", if self.is_fortran() { "!" } else { "//" });
        self.text.lines().filter_map(|line| line.strip_prefix(&prefix)).collect()
    }

    /// The words of all directives of this name.
    fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.directives(name).into_iter().flat_map(|value| value.split(' '))
    }

    fn build(&self, sh: &Shell) -> Result<()> {
        for name in self.words("library").chain(self.words("link")) {
            capture(compilers::library(sh, name))?;
        }
        for name in self.words("plain-library") {
            capture(compilers::plain_library(sh, name))?;
        }
        let compiler = if self.is_fortran() {
            compilers::flang(sh, &self.path, "program")?
        } else {
            openmp::clang_for_cpu(sh, &self.path, "program")
        };
        let linked = self.words("link").map(|name| sh.current_dir().join(format!("lib{name}.so")));
        capture(compiler.args(self.words("flags")).args(linked)).map(drop)
    }

    fn check(&self, sh: &Shell) -> Result<()> {
        let should_succeed = self.directives("exit").is_empty();
        let settings = || self.words("env").filter_map(|setting| setting.split_once('='));

        let ours = capture_unchecked(openmp::on_ours(sh, "program")?.envs(settings()))?;
        ensure!(
            ours.status.success() == should_succeed,
            "ours gave {}: {}",
            ours.status,
            ours.stderr
        );
        ensure!(self.expects_messages(&ours.stderr, should_succeed), "ours said: {}", ours.stderr);

        let disabled = openmp::on_ours(sh, "program")?.envs(settings());
        let disabled = capture_unchecked(disabled.env("OMP_TARGET_OFFLOAD", "DISABLED"))?;
        ensure!(disabled.status.success() != should_succeed, "it does not depend on offloading");

        if self.directives("llvm-fails").is_empty() {
            let theirs = openmp::on_run_path(sh, "program").envs(settings()).env("ON_LLVM", "1");
            let theirs = capture_unchecked(theirs)?;
            ensure!(
                theirs.status.success() == should_succeed,
                "LLVM's library disagrees, with {}: {}",
                theirs.status,
                theirs.stderr
            );
        }
        Ok(())
    }

    fn expects_messages(&self, stderr: &str, has_succeeded: bool) -> bool {
        let wanted = self.directives("stderr");
        if has_succeeded {
            stderr.lines().count() == wanted.len()
                && stderr.lines().zip(wanted).all(|(line, text)| line.contains(text))
        } else {
            stderr.starts_with("offload: error: ")
                && wanted.iter().all(|text| stderr.contains(text))
        }
    }
}
