//! Tests that need a build of their own: other flags, other features or another workspace.

use anyhow::Result;
use offload_testkit::harness::STRICT;
use offload_testkit::tools::{HIP_PATH, conda_folder};
use offload_testkit::workspace::{outside_cargo, target_dir};
use xshell::{Shell, cmd};

pub fn arena_without_std(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo test -p offload-mem --no-default-features --test arena").run()?)
}

pub fn loom(sh: &Shell) -> Result<()> {
    sh.set_var("RUSTFLAGS", "--cfg loom");
    sh.set_var("CARGO_TARGET_DIR", target_dir().join("loom"));
    Ok(cmd!(sh, "cargo test -p offload-mem -p offload-queue --test loom").run()?)
}

/// The AMD back end with HIP linked at build time.
pub fn linked_hip(sh: &Shell) -> Result<()> {
    sh.set_var("HIP_PATH", HIP_PATH);
    // This leaves out the crate's dev-dependencies, which would build the whole runtime again.
    sh.set_var("RUSTFLAGS", "--cfg unit_tests_only");
    sh.set_var("CARGO_TARGET_DIR", target_dir().join("linked"));
    let linked = &["-p", "offload-amdgpu", "--features", "linked"];
    for profile in ["dev", "test"] {
        cmd!(sh, "cargo clippy {linked...} --lib --profile {profile} -- -D warnings").run()?;
    }
    cmd!(sh, "cargo test {linked...} --lib").run()?;
    Ok(cmd!(sh, "cargo test {linked...} --doc").run()?)
}

pub fn wgpu_example(sh: &Shell) -> Result<()> {
    let run = ["run", "--locked", "--manifest-path", "examples/wgpu-arena/Cargo.toml"];
    Ok(outside_cargo(sh, "wgpu").args(run).run()?)
}

pub fn halo_example(sh: &Shell) -> Result<()> {
    sh.set_var("CARGO_TARGET_DIR", target_dir());
    sh.set_var(STRICT, "1");
    Ok(cmd!(sh, "cargo test --locked --manifest-path examples/halo/Cargo.toml").run()?)
}

/// Checks the two workspaces that are shipped against `deny.toml`.
pub fn licences(sh: &Shell) -> Result<()> {
    let deny = conda_folder("cargo-deny").join("bin/cargo-deny");
    for manifest in ["Cargo.toml", "python/Cargo.toml"] {
        cmd!(sh, "{deny} --locked --manifest-path {manifest} check --config deny.toml licenses")
            .run()?;
    }
    Ok(())
}
