//! What the tests need besides Rust, and installing it.

use crate::shell::{Run, command};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

/// Something that Debian packages provide.
pub struct Need {
    pub packages: &'static [&'static str],
    is_met: fn() -> bool,
}

pub const C_COMPILER: Need =
    Need { packages: &["gcc", "libc6-dev"], is_met: || command("cc --version").succeeds() };

pub const C_TOOLS: Need = Need {
    packages: &["g++", "pkg-config"],
    is_met: || command("c++ --version").succeeds() && command("pkg-config --version").succeeds(),
};

pub const LAVAPIPE: Need = Need {
    packages: &["libvulkan1", "mesa-vulkan-drivers"],
    is_met: || lavapipe_manifest().is_some(),
};

/// The file that makes the Vulkan loader use lavapipe, Mesa's software driver.
pub fn lavapipe_manifest() -> Option<PathBuf> {
    let names = [format!("lvp_icd.{}.json", std::env::consts::ARCH), "lvp_icd.json".into()];
    names
        .into_iter()
        .map(|name| Path::new("/usr/share/vulkan/icd.d").join(name))
        .find(|path| path.exists())
}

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
