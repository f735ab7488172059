//! The folder of one test run, and the builds that its tests share.
//!
//! Under `cargo xtask test` a run has many processes, some at the same time. Under plain
//! `cargo test` each test program is a run of its own.

use crate::workspace::{empty_folder, target_dir};
use anyhow::{Result, bail};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The variable through which a process passes its run's folder to its children.
pub const VARIABLE: &str = "OFFLOAD_TEST_RUN_FOLDER";

/// The name of this program, without the hash that Cargo adds to a test's.
pub(crate) fn program_name() -> String {
    let path = std::env::current_exe().expect("a program on Linux knows its path");
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('-').next().unwrap_or_default().to_owned()
}

/// The run's folder. It was empty when the run began.
pub fn path() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(inherited) = std::env::var_os(VARIABLE) {
            return inherited.into();
        }
        let folder = target_dir().join("runs").join(program_name());
        empty_folder(&folder).expect("the target folder is writable");
        folder
    });
    &FOLDER
}

/// Calls `build` with an empty folder and returns that folder, once in a run for each `name`.
/// Later callers, in any thread or process, wait for the first and get its result.
pub fn once(name: &str, build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let shared = path().join("shared");
    fs::create_dir_all(&shared)?;
    let (folder, record) = (shared.join(name), shared.join(format!("{name}.result")));
    let lock = File::create(shared.join(format!("{name}.lock")))?;
    lock.lock()?;
    if !record.exists() {
        empty_folder(&folder)?;
        match build(&folder) {
            Ok(()) => fs::write(&record, "")?,
            Err(error) => fs::write(&record, format!("cannot build {name}: {error:#}"))?,
        }
    }
    match fs::read_to_string(record)? {
        failure if !failure.is_empty() => bail!(failure),
        _ => Ok(folder),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_runs_once_and_every_caller_gets_its_result() {
        let built = once("a-success", |folder| Ok(fs::write(folder.join("file"), "")?)).unwrap();
        assert_eq!(once("a-success", |_| bail!("it ran again")).unwrap(), built);
        assert!(built.join("file").exists());

        assert!(once("a-failure", |_| bail!("the cause")).is_err());
        assert!(once("a-failure", |_| Ok(())).unwrap_err().to_string().contains("the cause"));
    }
}
