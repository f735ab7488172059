//! The checkout: its folders, its crates, and how Cargo is run in it.

use crate::output::capture;
use anyhow::Result;
use serde_json::Value;
use std::path::{Path, PathBuf};
use xshell::{Cmd, Shell, cmd};

/// Cargo builds a crate again for each set of features, and the set depends on the packages that
/// are selected. So every build for the tests selects the same ones, with these arguments.
pub const WHOLE_WORKSPACE: [&str; 2] =
    ["--workspace", "--features=offload-rt/tracing,offload-backings/allocator-api2"];

/// The version of all our crates.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The top of the checkout.
pub fn root() -> &'static Path {
    let testkit = Path::new(env!("CARGO_MANIFEST_DIR"));
    testkit.ancestors().nth(2).expect("this crate is two folders below the root")
}

/// Where Cargo builds the workspace.
pub fn target_dir() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A new shell at the top of the checkout.
pub fn root_shell() -> Result<Shell> {
    let sh = Shell::new()?;
    sh.change_dir(root());
    Ok(sh)
}

/// Makes the folder, or removes what is in it.
pub fn empty_folder(path: &Path) -> Result<()> {
    if path.exists() {
        std::fs::remove_dir_all(path)?;
    }
    Ok(std::fs::create_dir_all(path)?)
}

/// Cargo, reusing what the workspace has built, but putting its programs in `target/FOLDER`.
/// There, a build with other features cannot replace one that is in use.
pub fn cargo_into<'a>(sh: &'a Shell, folder: &str) -> Cmd<'a> {
    cmd!(sh, "cargo")
        .env("CARGO_TARGET_DIR", target_dir().join(folder))
        .env("CARGO_BUILD_BUILD_DIR", target_dir())
}

/// Like [`cargo_into`], without debugging information, for a crate outside the workspace.
pub fn outside_cargo<'a>(sh: &'a Shell, folder: &str) -> Cmd<'a> {
    cargo_into(sh, folder)
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_PROFILE_DEV_STRIP", "none")
}

/// Copies a revision, or else the working tree without what git ignores. Every file is new to Cargo.
pub fn copy_tree(revision: Option<&str>, to: &Path) -> Result<()> {
    empty_folder(to)?;
    let (sh, temporary) = (root_shell()?, tempfile::NamedTempFile::new()?);
    let archive = temporary.path();
    if let Some(revision) = revision {
        capture(cmd!(sh, "git archive -o {archive} --end-of-options {revision}"))?;
    } else {
        let names = capture(cmd!(sh, "git ls-files -z --cached --others --exclude-standard"))?;
        let pack = cmd!(sh, "tar --ignore-failed-read --null -T - -cf {archive}");
        capture(pack.stdin(names.stdout))?;
    }
    capture(cmd!(sh, "tar -xmf {archive} -C {to}"))?;
    Ok(())
}

/// A crate, as Cargo sees it.
#[derive(Clone, Debug)]
pub struct Crate {
    /// The package's name.
    pub name: String,
    /// Whether it goes to crates.io.
    pub is_published: bool,
    /// The names of its features.
    pub features: Vec<String>,
    /// Our other crates that it depends on, tests aside.
    pub imports: Vec<String>,
    /// The root file of each of its libraries, programs and tests.
    pub root_files: Vec<PathBuf>,
}

impl Crate {
    fn from_metadata(package: &Value) -> Self {
        let list = |key: &str| package[key].as_array().into_iter().flatten();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let ours = list("dependencies").filter(|it| it["path"].is_string() && it["kind"] != "dev");
        let features = package["features"].as_object().into_iter().flatten();
        Self {
            name: text(&package["name"]),
            is_published: package["publish"].is_null(),
            features: features.map(|(name, _)| name.clone()).collect(),
            imports: ours.map(|dependency| text(&dependency["name"])).collect(),
            root_files: list("targets").map(|target| text(&target["src_path"]).into()).collect(),
        }
    }
}

fn crates_of(manifest: &str) -> Result<Vec<Crate>> {
    let sh = root_shell()?;
    let query = cmd!(sh, "cargo metadata --no-deps --format-version 1 --manifest-path {manifest}");
    let listing: Value = serde_json::from_str(&capture(query)?.stdout)?;
    Ok(listing["packages"].as_array().into_iter().flatten().map(Crate::from_metadata).collect())
}

/// The crates of the main workspace.
pub fn crates() -> Result<Vec<Crate>> {
    crates_of("Cargo.toml")
}

/// The root file of each library, program and test, here and in the workspaces beside this one.
pub fn root_files() -> Result<Vec<PathBuf>> {
    let sh = root_shell()?;
    let mut files = Vec::new();
    for lock in cmd!(sh, "git ls-files *Cargo.lock").read()?.lines() {
        for found in crates_of(&lock.replace(".lock", ".toml"))? {
            files.extend(found.root_files);
        }
    }
    Ok(files)
}

/// `cargo package --workspace`, which by itself would also try the crates that are not published.
pub fn package(sh: &Shell) -> Result<Cmd<'_>> {
    let unpublished = crates()?.into_iter().filter(|it| !it.is_published);
    let exclusions = unpublished.map(|it| format!("--exclude={}", it.name));
    Ok(cmd!(sh, "cargo package --workspace {exclusions...}"))
}
