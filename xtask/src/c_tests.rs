//! Tests of the C libraries, built against `target/dist` as a user would build them.

use crate::dist;
use crate::shell::{Run, command};
use anyhow::{Result, ensure};
use std::path::Path;

/// The flags for `package`. They are relative to the dist folder, whose own path may hold spaces.
fn flags(dist: &Path, options: &str, package: &str) -> Result<String> {
    let mut query = command(&format!("pkg-config --cflags --libs {options} {package}"));
    let output = query.current_dir(dist).env("PKG_CONFIG_PATH", "lib/pkgconfig").output()?;
    ensure!(output.status.success(), "pkg-config: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

pub fn pool() -> Result<()> {
    let dist = dist::build()?;
    let program = crate::shared::scratch("pool")?.join("program");
    for (compiler, source, linking) in [
        ("cc -std=c99", "examples/embed.c", ""),
        ("cc -std=c99", "tests/api.c", ""),
        ("cc -std=c99 -static", "tests/api.c", "--static"),
        ("c++ -xc++", "tests/api.c", ""),
    ] {
        let mut build = command(&format!("{compiler} -Wall -Wextra -Wpedantic -Werror -o"));
        build
            .current_dir(&dist)
            .arg(&program)
            .arg(crate::shell::root().join("capi/pool").join(source));
        build.args(flags(&dist, linking, "offload_pool")?.split_whitespace()).run()?;
        std::process::Command::new(&program).env("LD_LIBRARY_PATH", dist.join("lib")).run()?;
    }
    Ok(())
}
