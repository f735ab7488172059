//! `cargo xtask dist`.

use crate::shell::{Run, command, root, target_dir};
use anyhow::{Context, Result};
use std::fs;
use std::path::PathBuf;

/// Builds the release artefacts afresh, and returns their folder.
pub fn build() -> Result<PathBuf> {
    command("cargo build --release --all-features -p offload-cli -p offload-pool-capi").run()?;
    let (built, dist) = (target_dir().join("release"), target_dir().join("dist"));
    crate::shell::empty_folder(&dist)?;
    for folder in ["bin", "include", "lib/pkgconfig"] {
        fs::create_dir_all(dist.join(folder))?;
    }
    for (from, to) in [
        (built.join("offloadctl"), "bin/offloadctl"),
        (built.join("liboffload_pool.a"), "lib/liboffload_pool.a"),
        (built.join("liboffload_pool.so"), "lib/liboffload_pool.so.1"),
        (root().join("capi/pool/include/offload_pool.h"), "include/offload_pool.h"),
        (root().join("offload-host/include/offload_host.h"), "include/offload_host.h"),
        (root().join("LICENSE-APACHE"), "LICENSE-APACHE"),
        (root().join("LICENSE-MIT"), "LICENSE-MIT"),
    ] {
        fs::copy(&from, dist.join(to))
            .with_context(|| format!("cannot copy {}", from.display()))?;
    }
    std::os::unix::fs::symlink("liboffload_pool.so.1", dist.join("lib/liboffload_pool.so"))?;
    let template = fs::read_to_string(root().join("capi/pool/offload_pool.pc.in"))?;
    let description = template.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    fs::write(dist.join("lib/pkgconfig/offload_pool.pc"), description)?;
    Ok(dist)
}
