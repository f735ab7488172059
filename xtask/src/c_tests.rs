//! Tests of the C libraries, built against `target/dist` as a user would build them.

use crate::dist;
use crate::shared::scratch;
use crate::shell::{Run, command, root};
use crate::simulator::Simulator;
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;

/// The flags for `package`. They are relative to the dist folder, whose own path may hold spaces.
fn flags(dist: &Path, options: &str, package: &str) -> Result<String> {
    let mut query = command(&format!("pkg-config --cflags --libs {options} {package}"));
    let output = query.current_dir(dist).env("PKG_CONFIG_PATH", "lib/pkgconfig").output()?;
    ensure!(output.status.success(), "pkg-config: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds a source of `capi/pool` as `program`.
fn build(dist: &Path, compiler: &str, source: &str, linking: &str, program: &Path) -> Result<()> {
    let mut build = command(&format!("{compiler} -Wall -Wextra -Wpedantic -Werror -o"));
    build.current_dir(dist).arg(program).arg(root().join("capi/pool").join(source));
    build.args(flags(dist, linking, "offload_pool")?.split_whitespace()).run()
}

pub fn pool() -> Result<()> {
    let (dist, program) = (dist::build()?, scratch("pool")?.join("program"));
    for (compiler, source, linking) in [
        ("cc -std=c99", "examples/embed.c", ""),
        ("cc -std=c99", "tests/api.c", ""),
        ("cc -std=c99 -static", "tests/api.c", "--static"),
        ("c++ -xc++", "tests/api.c", ""),
    ] {
        build(&dist, compiler, source, linking, &program)?;
        Command::new(&program).env("LD_LIBRARY_PATH", dist.join("lib")).run()?;
    }
    Ok(())
}

pub fn pool_on_the_simulator() -> Result<()> {
    let (dist, program) = (dist::build()?, scratch("gpu-pool")?.join("program"));
    let simulator = Simulator::build()?;
    let libraries = std::env::join_paths([simulator.folder(), &dist.join("lib")])?;
    build(&dist, "cc -std=c99", "tests/gpu.c", "", &program)?;
    for vendor in ["cuda", "hip"] {
        simulator
            .host(Command::new(&program).arg(vendor))
            .env("LD_LIBRARY_PATH", &libraries)
            .run()?;
    }
    Ok(())
}
