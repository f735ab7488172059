//! Debug builds of our programs, for tests that run a program of another crate.

use crate::output::capture;
use crate::run_folder::once;
use crate::workspace::{WHOLE_WORKSPACE, cargo_into, root, root_shell, target_dir};
use anyhow::Result;
use std::path::PathBuf;
use xshell::{Cmd, Shell};

/// Builds the workspace's programs and libraries, and returns their folder.
pub fn build() -> Result<PathBuf> {
    once("programs", |_| {
        let sh = root_shell()?;
        let cargo = cargo_into(&sh, "programs").args(["build", "--lib", "--bins", "--examples"]);
        capture(cargo.args(WHOLE_WORKSPACE)).map(drop)
    })?;
    Ok(target_dir().join("programs/debug"))
}

/// The examples of `offload-rt`.
pub const EXAMPLES: [&str; 4] = ["histogram", "softmax", "nbody", "matmul"];

/// An example on a back end's first device. It fails unless it agrees with the CPU.
pub fn example<'a>(sh: &'a Shell, name: &str, backend: &str) -> Result<Cmd<'a>> {
    Ok(sh.cmd(build()?.join("examples").join(name)).env("OFFLOAD_DEVICE", backend))
}

/// A Cargo command, such as `test`, on `examples/portable`, whose kernels are written once.
pub fn portable_cargo<'a>(sh: &'a Shell, task: &str) -> Cmd<'a> {
    let manifest = root().join("examples/portable/Cargo.toml");
    cargo_into(sh, "portable").args([task, "--locked", "--manifest-path"]).arg(manifest)
}

/// Builds the programs and tests of `examples/portable`, and returns the programs' folder.
pub fn build_portable() -> Result<PathBuf> {
    once("portable", |_| {
        capture(portable_cargo(&root_shell()?, "test").arg("--no-run")).map(drop)
    })?;
    Ok(target_dir().join("portable/debug"))
}
