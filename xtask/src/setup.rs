//! Installing the tools that tests need.

use anyhow::{Result, ensure};
use offload_testkit::tools::{self, Source, Tool, conda_folder};
use xshell::{Shell, cmd};

/// Installs those of `wanted` that are missing. Only a failure of apt-get is an error, since tests
/// are left out for a tool that Debian lacks.
pub fn install(sh: &Shell, wanted: &[Tool]) -> Result<()> {
    let mut from_debian = Vec::new();
    for tool in tools::missing(wanted) {
        let Source::Conda { folder, packages } = tool.source else {
            from_debian.push(tool);
            continue;
        };
        let (packages, folder) = (packages.split_whitespace(), conda_folder(folder));
        let create =
            cmd!(sh, "micromamba create --yes --quiet -c conda-forge {packages...} -p {folder}");
        if let Err(error) = create.run() {
            eprintln!("xtask: going on without {}: {error}", tool.name);
        }
    }
    if from_debian.is_empty() {
        return Ok(());
    }
    let packages = tools::names(&from_debian);
    ensure!(
        cmd!(sh, "apt-get --version").output().is_ok(),
        "--setup needs apt-get; install your system's equivalents of: {packages}"
    );
    let sudo: &[&str] = if tools::is_root() { &[] } else { &["sudo"] };
    let apt = || cmd!(sh, "env {sudo...} env DEBIAN_FRONTEND=noninteractive apt-get -qq");
    apt().arg("update").run()?;
    apt().args(["install", "--yes", "--no-install-recommends"]).args(packages.split(' ')).run()?;
    Ok(())
}
