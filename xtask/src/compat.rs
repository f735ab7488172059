//! `cargo xtask compat`.

use anyhow::{Result, ensure};
use offload_testkit::symbols;
use offload_testkit::workspace::{self, copy_tree, root, target_dir};
use std::collections::BTreeSet;
use std::path::Path;
use xshell::{Shell, cmd};

/// Crates that are published, but with no promise about their items.
const INTERNAL: [&str; 3] = ["level-zero-sys", "offload-diagnostics", "offload-stream"];

/// Builds the C libraries of `tree` into `built`, and gives each symbol after its library's name.
fn c_symbols(sh: &Shell, tree: &Path, built: &Path) -> Result<BTreeSet<String>> {
    let _in_tree = sh.push_dir(tree);
    cmd!(sh, "cargo build -p offload-pool-capi -p offload-omptarget -p offload-liboffload")
        .env("CARGO_TARGET_DIR", built)
        .run()?;
    let mut all = BTreeSet::new();
    for name in ["offload_pool", "omptarget", "llvm_offload"] {
        let exports = symbols::interface(sh, &built.join(format!("debug/lib{name}.so")))?;
        ensure!(!exports.is_empty(), "lib{name}.so exports nothing");
        all.extend(exports.iter().map(|symbol| format!("{name}: {symbol}")));
    }
    Ok(all)
}

pub fn against(sh: &Shell, revision: &str) -> Result<()> {
    let is_installed = cmd!(sh, "cargo semver-checks --version").output().is_ok();
    ensure!(is_installed, "run `cargo install --locked cargo-semver-checks` first");
    let earlier = target_dir().join("compat/tree");
    copy_tree(Some(revision), &earlier)?;

    let before = c_symbols(sh, &earlier, &earlier.with_file_name("built"))?;
    let lost = &before - &c_symbols(sh, root(), &target_dir())?;
    ensure!(lost.is_empty(), "these C symbols are gone: {lost:?}");
    println!("all {} C symbols of {revision} are still there", before.len());

    // As for a minor release whatever the version says, since 0.x would otherwise allow anything.
    let mut check = cmd!(sh, "cargo semver-checks --release-type minor --default-features")
        .arg("--baseline-root")
        .arg(&earlier);
    for found in workspace::crates()? {
        let is_promised = found.is_published && !INTERNAL.contains(&&*found.name);
        if is_promised && earlier.join(&found.name).join("src/lib.rs").exists() {
            check = check.arg("-p").arg(found.name);
        }
    }
    Ok(check.run()?)
}
