//! `cargo xtask compat`.

use crate::shell::{Run, command, copy_of_tree, root, target_dir};
use crate::workspace::{self, INTERNAL};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::Path;

/// Each exported symbol of the C libraries, after its library's name.
fn symbols(tree: &Path, built: &Path) -> Result<BTreeSet<String>> {
    let mut build =
        command("cargo build -p offload-pool-capi -p offload-omptarget -p offload-liboffload");
    build.current_dir(tree).env("CARGO_TARGET_DIR", built).run()?;
    let mut all = BTreeSet::new();
    for name in ["offload_pool", "omptarget", "llvm_offload"] {
        let exports = crate::dist::interface(&built.join(format!("debug/lib{name}.so")))?;
        ensure!(!exports.is_empty(), "lib{name}.so exports nothing");
        all.extend(exports.iter().map(|symbol| format!("{name}: {symbol}")));
    }
    Ok(all)
}

pub fn against(revision: &str) -> Result<()> {
    let is_installed = command("cargo semver-checks --version").succeeds();
    ensure!(is_installed, "run `cargo install --locked cargo-semver-checks` first");
    let earlier = target_dir().join("compat/tree");
    copy_of_tree(Some(revision), &earlier)?;

    let (before, now) =
        (symbols(&earlier, &earlier.with_file_name("built"))?, symbols(root(), &target_dir())?);
    let lost = Vec::from_iter(before.difference(&now));
    ensure!(lost.is_empty(), "these C symbols are gone: {lost:?}");
    println!("all {} C symbols of {revision} are still there", before.len());

    // As for a minor release whatever the version says, since 0.x would otherwise allow anything.
    let mut check =
        command("cargo semver-checks --release-type minor --default-features --baseline-root");
    check.arg(&earlier);
    for found in workspace::crates()? {
        let is_promised = found.is_published && !INTERNAL.contains(&&*found.name);
        if is_promised && earlier.join(&found.name).join("src/lib.rs").exists() {
            check.arg("-p").arg(found.name);
        }
    }
    check.run()
}
