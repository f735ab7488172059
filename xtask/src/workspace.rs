//! The workspace's crates, as Cargo sees them.

use crate::shell::{Run, command};
use anyhow::Result;
use serde_json::Value;
use std::path::PathBuf;

pub struct Crate {
    pub name: String,
    pub is_published: bool,
    pub features: Vec<String>,
    /// Our other crates that it depends on, tests aside, in order.
    pub imports: Vec<String>,
}

/// Published, but with no promise about their items.
pub const INTERNAL: [&str; 3] = ["level-zero-sys", "offload-diagnostics", "offload-stream"];

pub fn crates() -> Result<Vec<Crate>> {
    let listing = command("cargo metadata --no-deps --format-version 1").quietly()?.stdout;
    let listing: Value = serde_json::from_slice(&listing)?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default().into_iter();
    let name = |of: &Value| of["name"].as_str().unwrap_or_default().to_owned();
    let describe = |package: Value| {
        let ours = list(&package["dependencies"])
            .filter(|it| it["path"].is_string() && it["kind"] != "dev");
        let mut imports = Vec::from_iter(ours.map(|dependency| name(&dependency)));
        imports.sort();
        let features =
            package["features"].as_object().into_iter().flat_map(|all| all.keys().cloned());
        Crate {
            name: name(&package),
            is_published: package["publish"].is_null(),
            features: features.collect(),
            imports,
        }
    };
    Ok(list(&listing["packages"]).map(describe).collect())
}

/// The root file of each library, program and test, here and in the workspaces beside this one.
pub fn root_files() -> Result<Vec<PathBuf>> {
    let locks = command("git ls-files *Cargo.lock").quietly()?.stdout;
    let mut files = Vec::new();
    for lock in String::from_utf8(locks)?.lines() {
        let mut metadata = command("cargo metadata --no-deps --format-version 1 --manifest-path");
        let listing = metadata.arg(lock.replace(".lock", ".toml")).quietly()?.stdout;
        let listing: Value = serde_json::from_slice(&listing)?;
        let packages = listing["packages"].as_array().into_iter().flatten();
        let targets = packages.filter_map(|package| package["targets"].as_array()).flatten();
        files.extend(targets.filter_map(|target| target["src_path"].as_str()).map(PathBuf::from));
    }
    Ok(files)
}
