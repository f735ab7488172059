//! The published crates and the tarball, as their users get them.

use crate::manual::snippets;
use anyhow::{Context, Result};
use offload_testkit::dist;
use offload_testkit::harness::Tests;
use offload_testkit::output::{capture, in_order};
use offload_testkit::run_folder::once;
use offload_testkit::tools::C_TOOLS;
use offload_testkit::workspace::{self, Crate, VERSION, copy_tree, root, root_shell, target_dir};
use std::fmt::Write;
use std::path::Path;
use xshell::{Cmd, Shell, cmd};

type Test = Box<dyn FnOnce(&Shell) -> Result<()> + Send>;

/// Each test's shell starts in `outside`, which they share.
pub fn add(tests: &mut Tests, outside: &Path) -> Result<()> {
    let mut add = |name: &str, test: Test| {
        let outside = outside.to_owned();
        tests.add(&format!("packages::{name}"), &[C_TOOLS], |sh| {
            sh.change_dir(outside);
            test(sh)
        });
    };
    for package in published()? {
        let name = format!("{}::builds_with_each_feature", package.name);
        add(&name, Box::new(move |sh| builds_with_each_feature(sh, &package)));
    }
    add("the_readme_example_runs_from_packages", Box::new(the_readme_example_runs_from_packages));
    add("the_readme_example_runs_from_git", Box::new(the_readme_example_runs_from_git));
    add("offloadctl_installs", Box::new(offloadctl_installs));
    add("the_tarball_works_where_it_is_unpacked", Box::new(the_tarball_works_where_it_is_unpacked));
    Ok(())
}

fn published() -> Result<Vec<Crate>> {
    Ok(workspace::crates()?.into_iter().filter(|it| it.is_published).collect())
}

/// Cargo with none of the checkout's settings.
fn cargo(sh: &Shell) -> Cmd<'_> {
    // Users' cudarc finds its version itself. With a profile of its own, it is built beside ours.
    workspace::outside_cargo(sh, "users")
        .args(["--config", "profile.dev.package.cudarc.codegen-units=8"])
        .env_remove("CUDARC_CUDA_VERSION")
}

/// Moves the shell to a folder where the unpacked packages stand in for those on crates.io.
fn enter_packages(sh: &Shell) -> Result<()> {
    sh.change_dir(sh.create_dir("packages")?);
    once("packages", |_| {
        // The tests verify the packages, one feature at a time.
        capture(workspace::package(&root_shell()?)?.args(["--allow-dirty", "--no-verify"]))?;
        let mut patches = String::from("[patch.crates-io]\n");
        for Crate { name, .. } in published()? {
            let archive = target_dir().join(format!("package/{name}-{VERSION}.crate"));
            capture(cmd!(sh, "tar -xmf {archive}"))?;
            sh.remove_path(format!("{name}-{VERSION}/Cargo.lock"))?;
            writeln!(patches, "{name}.path = \"{name}-{VERSION}\"")?;
        }
        Ok(sh.write_file(".cargo/config.toml", patches)?)
    })?;
    Ok(())
}

fn builds_with_each_feature(sh: &Shell, package: &Crate) -> Result<()> {
    enter_packages(sh)?;
    sh.change_dir(format!("{}-{VERSION}", package.name));
    // `linked` needs HIP's headers, and has a suite of its own.
    let features = package.features.iter().map(String::as_str).filter(|it| *it != "linked");
    for feature in features.chain([""]) {
        capture(cargo(sh).args(["build", "--no-default-features", "--features", feature]))?;
    }
    Ok(())
}

/// Runs the README's example in a new crate, which gets `offload-rt` from `source`.
fn run_the_readme_example(sh: &Shell, name: &str, source: &str) -> Result<()> {
    let readme = sh.read_file(root().join("README.md"))?;
    let example = snippets(&readme).find(|(language, _)| *language == "rust");
    sh.change_dir(sh.create_dir(name)?);
    sh.write_file("src/main.rs", example.context("the README has no example")?.1)?;
    let manifest = format!(
        "[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\noffload-rt = {source}\n"
    );
    sh.write_file("Cargo.toml", manifest)?;
    capture(cargo(sh).arg("run")).map(drop)
}

fn the_readme_example_runs_from_packages(sh: &Shell) -> Result<()> {
    enter_packages(sh)?;
    run_the_readme_example(sh, "from-packages", &format!("\"{VERSION}\""))
}

fn the_readme_example_runs_from_git(sh: &Shell) -> Result<()> {
    let repository = sh.current_dir().join("repository");
    copy_tree(None, &repository)?;
    let git = || cmd!(sh, "git -C {repository} -c user.name=test -c user.email=test@localhost");
    capture(git().args(["init", "-q"]))?;
    capture(git().args(["add", "-A"]))?;
    capture(git().args(["commit", "--no-gpg-sign", "-qm", "snapshot"]))?;
    let source = format!("{{ git = \"file://{}\" }}", repository.display());
    run_the_readme_example(sh, "from-git", &source)
}

fn offloadctl_installs(sh: &Shell) -> Result<()> {
    enter_packages(sh)?;
    let package = format!("offload-cli-{VERSION}");
    capture(cargo(sh).args(["install", "--debug", "--path", &package, "--root", "installed"]))?;
    capture(cmd!(sh, "installed/bin/offloadctl check --device host")).map(drop)
}

fn the_tarball_works_where_it_is_unpacked(sh: &Shell) -> Result<()> {
    let (tarball, home) = (dist::tarball()?, sh.current_dir().join(dist::name()));
    capture(cmd!(sh, "tar -xf {tarball}"))?;
    let place = home.to_string_lossy();

    let search = capture(cmd!(sh, "{home}/bin/offloadctl run printenv LD_LIBRARY_PATH"))?.stdout;
    in_order(&search, &[&place])?;

    let query = cmd!(sh, "pkg-config --libs offload_pool");
    in_order(&capture(query.env("PKG_CONFIG_PATH", home.join("lib/pkgconfig")))?.stdout, &[&place])
}
