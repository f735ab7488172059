//! The published crates, as their users get them.

use crate::shell::{Run, command, copy_of_tree, in_order, root, target_dir};
use crate::workspace::{self, Crate};
use anyhow::{Context, Result};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Outside the checkout, with none of its settings.
fn cargo(folder: &Path, words: &str) -> Command {
    // Users' cudarc finds its version itself. With a profile of its own, it is built beside ours.
    let apart = "--config profile.dev.package.cudarc.codegen-units=8";
    let mut cargo = crate::shared::outside_cargo(&format!("{apart} {words}"), "users");
    cargo.current_dir(folder).env_remove("CUDARC_CUDA_VERSION");
    cargo
}

/// Runs the README's example in a new crate.
fn saxpy(folder: &Path, source: &str) -> Result<()> {
    let readme = fs::read_to_string(root().join("README.md"))?;
    let example = crate::manual::snippets(&readme).find(|(language, _)| *language == "rust");
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("src/main.rs"), example.context("the README has no example")?.1)?;
    let manifest = format!(
        "[package]\nname = \"saxpy\"\nedition = \"2024\"\n[dependencies]\noffload-rt = {source}\n"
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    cargo(folder, "run").run()
}

fn through_git(outside: &Path) -> Result<()> {
    let clone = outside.join("repository");
    copy_of_tree(None, &clone)?;
    let identity = "-c user.name=test -c user.email=test@localhost -c commit.gpgsign=false";
    for words in ["init -q", "add -A", &format!("{identity} commit -qm snapshot")] {
        command(&format!("git {words}")).current_dir(&clone).run()?;
    }
    saxpy(&outside.join("from-git"), &format!("{{ git = \"file://{}\" }}", clone.display()))
}

fn from_packages(outside: &Path, published: &[Crate]) -> Result<()> {
    let folder = outside.join("packages");
    fs::create_dir_all(folder.join(".cargo"))?;
    let mut patches = String::from("[patch.crates-io]\n");
    for Crate { name, .. } in published {
        let archive = target_dir().join(format!("package/{name}-{VERSION}.crate"));
        command("tar -xmf").arg(archive).current_dir(&folder).run()?;
        writeln!(patches, "{name}.path = \"{name}-{VERSION}\"")?;
    }
    fs::write(folder.join(".cargo/config.toml"), patches)?;
    for Crate { name, features, .. } in published {
        let unpacked = folder.join(format!("{name}-{VERSION}"));
        fs::remove_file(unpacked.join("Cargo.lock"))?;
        for feature in features.iter().map(String::as_str).filter(|it| *it != "linked").chain([""])
        {
            cargo(&unpacked, "build --quiet --no-default-features --features")
                .arg(feature)
                .run()?;
        }
    }
    saxpy(&folder.join("saxpy"), &format!("\"{VERSION}\""))?;
    let mut install =
        cargo(&folder, &format!("install --quiet --debug --path offload-cli-{VERSION} --root"));
    install.arg(outside).run()?;
    Command::new(outside.join("bin/offloadctl")).args(["check", "--device", "host"]).run()
}

/// The tarball works wherever it is unpacked.
fn moved_tarball(outside: &Path) -> Result<()> {
    let tarball = crate::dist::tarball()?;
    command("tar -xf").arg(&tarball).current_dir(outside).run()?;
    let home = outside
        .join(tarball.file_stem().map(Path::new).and_then(Path::file_stem).unwrap_or_default());
    let mut run = Command::new(home.join("bin/offloadctl"));
    let search = run.args(["run", "printenv", "LD_LIBRARY_PATH"]).quietly()?.stdout;
    let mut query = command("pkg-config --libs offload_pool");
    let flags = query.env("PKG_CONFIG_PATH", home.join("lib/pkgconfig")).quietly()?.stdout;
    let place = home.display().to_string();
    [search, flags].iter().try_for_each(|text| in_order(&String::from_utf8_lossy(text), &[&place]))
}

/// `cargo package --workspace`, which by itself would also try the crates that are not published.
pub fn package(flags: &str) -> Result<Vec<Crate>> {
    let (published, others): (Vec<_>, Vec<_>) =
        workspace::crates()?.into_iter().partition(|it| it.is_published);
    let mut package = command(&format!("cargo package --workspace {flags}"));
    package.args(others.iter().map(|it| format!("--exclude={}", it.name))).run().map(|()| published)
}

pub fn as_users_get_them() -> Result<()> {
    // The builds below verify the packages, one feature at a time.
    let published = package("--allow-dirty --no-verify")?;
    let outside = tempfile::tempdir()?;
    from_packages(outside.path(), &published)?;
    through_git(outside.path())?;
    moved_tarball(outside.path())
}
