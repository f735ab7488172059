//! Building a peer that is written in C with OpenMP.

use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::process::Command;

const FLAGS: &str = "-O3 -march=native -fopenmp -shared -fPIC peer.c -o peer.so";

/// Compiles `source` for this machine, and loads it. It stays loaded, since it has threads.
pub fn build(compiler: &str, source: &str, flags: &[&str]) -> Result<&'static Library> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("peer.c"), source)?;
    let mut build = Command::new(compiler);
    build.current_dir(&folder).args(FLAGS.split(' ')).args(flags);
    let output = build.output().with_context(|| format!("cannot run {compiler}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{compiler} has failed: {}", errors.trim());
    // SAFETY: the library is the one just built, from a source of ours that has no constructors.
    Ok(Box::leak(Box::new(unsafe { Library::new(folder.path().join("peer.so")) }?)))
}
