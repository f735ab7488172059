//! The release artefacts: `offloadctl`, the C libraries and their headers, and the Python wheel.

use crate::output::capture;
use crate::run_folder::once;
use crate::tools::conda_folder;
use crate::workspace::{VERSION, empty_folder, root, root_shell, target_dir};
use anyhow::{Context, Result};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use xshell::cmd;

/// The versions of LLVM whose `libomptarget` is replaced.
pub const LLVM_VERSIONS: [u32; 3] = [21, 22, 23];

/// Builds them afresh, once in a run, and returns their folder.
pub fn build() -> Result<PathBuf> {
    let dist = target_dir().join("dist");
    once("dist", |_| assemble(&dist))?;
    Ok(dist)
}

fn assemble(dist: &Path) -> Result<()> {
    let sh = root_shell()?;
    let packages =
        ["cli", "pool-capi", "omptarget", "liboffload"].map(|name| format!("-poffload-{name}"));
    cmd!(sh, "cargo build --release {packages...}").run()?;
    let built = target_dir().join("release");
    empty_folder(dist)?;
    for folder in ["bin", "include", "lib/pkgconfig", "wheels"] {
        sh.create_dir(dist.join(folder))?;
    }
    for (from, to) in [
        (built.join("offloadctl"), "bin/offloadctl"),
        (built.join("liboffload_pool.a"), "lib/liboffload_pool.a"),
        (built.join("liboffload_pool.so"), "lib/liboffload_pool.so.1"),
        (built.join("libllvm_offload.so"), "lib/libLLVMOffload.so.22.1"),
        (root().join("capi/pool/include/offload_pool.h"), "include/offload_pool.h"),
        (root().join("offload-host/include/offload_host.h"), "include/offload_host.h"),
        (root().join("offload-build/include/offload_kernel.h"), "include/offload_kernel.h"),
        (root().join("offload-build/include/offload_mailbox.h"), "include/offload_mailbox.h"),
        (root().join("offload-build/include/offload_math.h"), "include/offload_math.h"),
        (root().join("offload-build/include/offload_warp.h"), "include/offload_warp.h"),
        (root().join("LICENSE-APACHE"), "LICENSE-APACHE"),
        (root().join("LICENSE-MIT"), "LICENSE-MIT"),
    ] {
        sh.copy_file(from, dist.join(to))?;
    }
    for (name, version) in [("offload_pool", "1"), ("LLVMOffload", "22.1")] {
        let link = dist.join(format!("lib/lib{name}.so"));
        std::os::unix::fs::symlink(format!("lib{name}.so.{version}"), link)?;
    }
    let omptarget = sh.read_binary_file(built.join("libomptarget.so"))?;
    for version in LLVM_VERSIONS {
        let name = format!("libomptarget.so.{version}.1");
        let path = dist.join("lib").join(&name);
        sh.write_file(&path, renamed(&omptarget, &name)?)?;
        std::fs::set_permissions(path, Permissions::from_mode(0o755))?;
    }
    let module = sh.read_file("capi/omptarget/modulefile.tcl")?.replace("@VERSION@", VERSION);
    sh.write_file(dist.join("share/modulefiles/offload").join(VERSION), module)?;
    let template = sh.read_file("capi/pool/offload_pool.pc.in")?;
    let description = template.replace("@VERSION@", VERSION);
    sh.write_file(dist.join("lib/pkgconfig/offload_pool.pc"), description)?;
    Ok(())
}

/// The library under another version's name. One build serves them all, but `ldconfig` and
/// `LD_PRELOAD` go by the name inside the file.
fn renamed(library: &[u8], name: &str) -> Result<Vec<u8>> {
    const BUILT_AS: &[u8] = b"libomptarget.so.22.1\0";
    let at = library.windows(BUILT_AS.len()).position(|bytes| bytes == BUILT_AS);
    let (at, mut copy) = (at.context("libomptarget has no name")?, library.to_vec());
    copy[at..at + BUILT_AS.len() - 1].copy_from_slice(name.as_bytes());
    Ok(copy)
}

/// The release build of `offloadctl`, whose `run` puts a program on our C libraries.
pub fn offloadctl() -> Result<PathBuf> {
    Ok(build()?.join("bin/offloadctl"))
}

/// Builds the Python wheel into `wheels`, once in a run, and returns its path. It needs
/// [maturin](crate::tools::MATURIN).
pub fn wheel() -> Result<PathBuf> {
    let (sh, wheels, maturin) = (root_shell()?, build()?.join("wheels"), conda_folder("maturin"));
    let maturin = cmd!(sh, "{maturin}/bin/maturin build --quiet --release --out {wheels}");
    let maturin = maturin.arg("--target-dir").arg(target_dir().join("python"));
    once("wheel", |_| Ok(maturin.ignore_stdout().run()?))?;
    sh.read_dir(wheels)?.pop().context("maturin has made no wheel")
}

/// Installs the wheel into `folder`, for the `PYTHONPATH` of this interpreter.
pub fn install_wheel(python: &Path, folder: &Path) -> Result<()> {
    let (sh, wheel) = (root_shell()?, wheel()?);
    capture(cmd!(sh, "{python} -m pip install --no-index --target {folder} {wheel}")).map(drop)
}

/// The name of the tarball's top folder.
pub fn name() -> String {
    format!("offload-{VERSION}-{}-linux", std::env::consts::ARCH)
}

/// Packs all but the wheel into a tarball that works wherever it is unpacked, and returns its path.
pub fn tarball() -> Result<PathBuf> {
    build()?;
    let (sh, name, target) = (root_shell()?, name(), target_dir());
    let tarball = target.join(format!("{name}.tar.gz"));
    let tar = cmd!(sh, "tar --owner=0 --group=0 --transform s,^dist,{name},S -czf {tarball}");
    once("tarball", |_| {
        Ok(tar.args(["--exclude=dist/wheels", "-C"]).arg(target).arg("dist").run()?)
    })?;
    Ok(tarball)
}
