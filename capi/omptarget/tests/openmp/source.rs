//! A test program's source. Its first lines may hold directives, as `// name: value`, or in Fortran
//! `! name: value`:
//!
//! | Directive | Meaning |
//! |---|---|
//! | `flags` | more flags for the compiler |
//! | `env` | variables to run it with |
//! | `library`, `link` | build `libraries/NAME.c` beside it; and link that |
//! | `plain-library` | build `libraries/NAME.c` beside it, without OpenMP |
//! | `llvm-fails` | why it is not run on LLVM's library |
//! | `not-clang-N` | why clang N does not build it |
//! | `stderr` | text in the next line of our standard error, which has no other lines |
//! | `stderr-before-clang-23` | the same, for the older compilers alone |
//! | `exit` | `failure`: it must fail with each `stderr` text, and so must succeed with offloading disabled |

use anyhow::{Result, ensure};
use offload_testkit::openmp;
use offload_testkit::output::Output;
use std::path::PathBuf;
use xshell::Shell;

#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    text: String,
}

impl Source {
    /// Each file in `folder` that has one of these extensions.
    pub fn all_in(folder: &str, extensions: &[&str]) -> Result<Vec<Self>> {
        let sh = Shell::new()?;
        let mut paths = sh.read_dir(openmp::source(folder))?;
        paths.retain(|path| extensions.iter().any(|it| path.extension() == Some(it.as_ref())));
        ensure!(!paths.is_empty(), "{folder} has no programs");
        paths.into_iter().map(|path| Ok(Self { text: sh.read_file(&path)?, path })).collect()
    }

    /// With the directives that hold when this version of clang builds it.
    pub fn for_clang(&self, version: u32) -> Self {
        let kept = if version < 23 { "// stderr: " } else { "// " };
        Self {
            path: self.path.clone(),
            text: self.text.replace("// stderr-before-clang-23: ", kept),
        }
    }

    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().display().to_string()
    }

    pub fn is_fortran(&self) -> bool {
        self.path.extension() == Some("f90".as_ref())
    }

    /// The value of each directive of this name.
    pub fn directives(&self, name: &str) -> Vec<&str> {
        let prefix = format!("{} {name}: ", if self.is_fortran() { "!" } else { "//" });
        self.text.lines().filter_map(|line| line.strip_prefix(&prefix)).collect()
    }

    /// The words of all directives of this name.
    pub fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.directives(name).into_iter().flat_map(|value| value.split(' '))
    }

    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.words("env").filter_map(|setting| setting.split_once('='))
    }

    pub fn should_succeed(&self) -> bool {
        self.directives("exit").is_empty()
    }

    /// Fails unless a run on our library has ended as the directives say.
    pub fn check_outcome(&self, Output { status, stderr, .. }: &Output) -> Result<()> {
        ensure!(status.success() == self.should_succeed(), "ours gave {status}: {stderr}");
        let wanted = self.directives("stderr");
        let is_expected = if status.success() {
            stderr.lines().count() == wanted.len()
                && stderr.lines().zip(wanted).all(|(line, text)| line.contains(text))
        } else {
            stderr.starts_with("offload: error: ")
                && wanted.iter().all(|text| stderr.contains(text))
        };
        ensure!(is_expected, "ours said: {stderr}");
        Ok(())
    }
}
