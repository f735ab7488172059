//! `cargo xtask dist`.

use crate::needs::LLVM;
use crate::shared::once;
use crate::shell::{Run, command, root, target_dir};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};

/// Builds the release artefacts afresh, and returns their folder.
pub fn build() -> Result<PathBuf> {
    let dist = target_dir().join("dist");
    once("dist", || assemble(&dist))?;
    Ok(dist)
}

fn assemble(dist: &Path) -> Result<()> {
    let packages =
        ["cli", "pool-capi", "omptarget", "liboffload"].map(|name| format!("-poffload-{name}"));
    command("cargo build --release").args(packages).run()?;
    let built = target_dir().join("release");
    crate::shell::empty_folder(dist)?;
    for folder in ["bin", "include", "lib/pkgconfig"] {
        fs::create_dir_all(dist.join(folder))?;
    }
    for (from, to) in [
        (built.join("offloadctl"), "bin/offloadctl"),
        (built.join("liboffload_pool.a"), "lib/liboffload_pool.a"),
        (built.join("liboffload_pool.so"), "lib/liboffload_pool.so.1"),
        (built.join("libomptarget.so"), "lib/libomptarget.so.22.1"),
        (built.join("libllvm_offload.so"), "lib/libLLVMOffload.so.22.1"),
        (root().join("capi/pool/include/offload_pool.h"), "include/offload_pool.h"),
        (root().join("offload-host/include/offload_host.h"), "include/offload_host.h"),
        (root().join("offload-build/include/offload_kernel.h"), "include/offload_kernel.h"),
        (root().join("offload-build/include/offload_math.h"), "include/offload_math.h"),
        (root().join("offload-build/include/offload_warp.h"), "include/offload_warp.h"),
        (root().join("LICENSE-APACHE"), "LICENSE-APACHE"),
        (root().join("LICENSE-MIT"), "LICENSE-MIT"),
    ] {
        fs::copy(&from, dist.join(to))
            .with_context(|| format!("cannot copy {}", from.display()))?;
    }
    for (name, version) in [("offload_pool", "1"), ("LLVMOffload", "22.1")] {
        let link = dist.join(format!("lib/lib{name}.so"));
        std::os::unix::fs::symlink(format!("lib{name}.so.{version}"), link)?;
    }
    let template = fs::read_to_string(root().join("capi/pool/offload_pool.pc.in"))?;
    let description = template.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    fs::write(dist.join("lib/pkgconfig/offload_pool.pc"), description)?;
    Ok(())
}

/// Builds them, and packs them into a tarball that works wherever it is unpacked.
pub fn tarball() -> Result<PathBuf> {
    let name = format!("offload-{}-{}-linux", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    let tarball = build()?.with_file_name(format!("{name}.tar.gz"));
    let mut tar = command(&format!("tar --owner=0 --group=0 --transform s,^dist,{name},S -czf"));
    once("tarball", || tar.arg(&tarball).arg("dist").current_dir(target_dir()).run())?;
    Ok(tarball)
}

/// The name, and each symbol with its version.
pub fn interface(library: &Path) -> Result<Vec<String>> {
    let symbols = String::from_utf8(
        command("nm -D --defined-only --just-symbols").arg(library).output()?.stdout,
    )?;
    let headers = String::from_utf8(command("readelf -d").arg(library).output()?.stdout)?;
    let marks = headers
        .split_whitespace()
        .filter(|word| word.contains("NODELETE") || word.ends_with(".so.22.1]"));
    let mut all =
        Vec::from_iter(symbols.lines().filter(|name| !name.starts_with("VERS")).map(String::from));
    let own = library.file_name().unwrap_or_default().to_string_lossy();
    all.extend(
        marks.filter(|mark| !mark.starts_with('[') || mark.contains(&*own)).map(String::from),
    );
    all.sort();
    Ok(all)
}

/// Fails unless our library of this name exports just what LLVM's does, and the `additions`.
pub fn check_exports(dist: &Path, name: &str, additions: &[&str]) -> Result<()> {
    let ours = interface(&dist.join("lib").join(name))?;
    let mut theirs = interface(&Path::new(LLVM).join("lib").join(name))?;
    theirs.extend(additions.iter().map(|symbol| format!("{symbol}@@VERS1.0")));
    theirs.sort();
    let only_in = |one: &[String], other: &[String]| {
        Vec::from_iter(one.iter().filter(|it| !other.contains(it)).cloned())
    };
    let (extra, missing) = (only_in(&ours, &theirs), only_in(&theirs, &ours));
    ensure!(ours == theirs && ours.len() > 2, "{name} has {extra:?}, and lacks {missing:?}");
    Ok(())
}
