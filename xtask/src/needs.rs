//! What the tests need besides Rust, and installing it.

use crate::shell::{Run, command};
use anyhow::{Result, ensure};

/// Something that Debian packages provide.
pub struct Need {
    pub packages: &'static [&'static str],
    is_met: fn() -> bool,
}

pub const C_COMPILER: Need =
    Need { packages: &["gcc", "libc6-dev"], is_met: || command("cc --version").succeeds() };

/// The packages of those needs that are not met.
pub fn missing<'a>(needs: impl IntoIterator<Item = &'a Need>) -> Vec<&'static str> {
    let unmet = needs.into_iter().filter(|need| !(need.is_met)());
    let mut packages: Vec<_> = unmet.flat_map(|need| need.packages).copied().collect();
    packages.sort_unstable();
    packages.dedup();
    packages
}

pub fn install(packages: &[&str]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    ensure!(
        command("apt-get --version").succeeds(),
        "--setup needs apt-get; install your system's equivalents of: {}",
        packages.join(" ")
    );
    let is_root = command("id -u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0");
    let apt =
        format!("{} env DEBIAN_FRONTEND=noninteractive apt-get", if is_root { "" } else { "sudo" });
    command(&format!("{apt} update -qq")).run()?;
    command(&format!("{apt} install -qq --yes --no-install-recommends")).args(packages).run()
}
