//! The C tests and the example, built against the release artefacts as a user would build them.

use anyhow::Result;
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::tools::C_TOOLS;
use offload_testkit::{dist, simulator};
use std::path::Path;
use std::process::ExitCode;
use xshell::{Shell, cmd};

/// A compiler with its flags, and the flags of `pkg-config` to go with it.
#[derive(Clone, Copy)]
struct Toolchain {
    compiler: &'static str,
    flags: &'static [&'static str],
    pkg_config_flags: &'static [&'static str],
}

const C99: Toolchain = Toolchain { compiler: "cc", flags: &["-std=c99"], pkg_config_flags: &[] };
const STATIC_C99: Toolchain =
    Toolchain { flags: &["-std=c99", "-static"], pkg_config_flags: &["--static"], ..C99 };
const CPP: Toolchain = Toolchain { compiler: "c++", flags: &["-xc++"], ..C99 };

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    for (name, toolchain, source) in [
        ("host::example", C99, "examples/embed.c"),
        ("host::api_from_c", C99, "tests/api.c"),
        ("host::api_linked_statically", STATIC_C99, "tests/api.c"),
        ("host::api_from_cpp", CPP, "tests/api.c"),
    ] {
        tests.add(name, &[C_TOOLS], move |sh| on_the_host(sh, toolchain, source));
    }
    for vendor in ["cuda", "hip"] {
        tests.add(&format!("simulated::{vendor}"), &[C_TOOLS], |sh| on_the_simulator(sh, vendor));
    }
    tests.run()
}

/// Builds a source of this crate as `program`, in the shell's folder.
fn build(sh: &Shell, toolchain: Toolchain, source: &str) -> Result<()> {
    let Toolchain { compiler, flags, pkg_config_flags } = toolchain;
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    let program = sh.current_dir().join("program");
    // There, pkg-config gives relative paths. The folder's own path may hold spaces.
    let _in_dist = sh.push_dir(dist::build()?);
    let query = cmd!(sh, "pkg-config --cflags --libs {pkg_config_flags...} offload_pool");
    let linking = capture(query.env("PKG_CONFIG_PATH", "lib/pkgconfig"))?.stdout;
    let compile = cmd!(sh, "{compiler} {flags...} -Wall -Wextra -Wpedantic -Werror -o {program}");
    capture(compile.arg(source).args(linking.split_whitespace())).map(drop)
}

fn on_the_host(sh: &Shell, toolchain: Toolchain, source: &str) -> Result<()> {
    build(sh, toolchain, source)?;
    capture(cmd!(sh, "./program").env("LD_LIBRARY_PATH", dist::build()?.join("lib"))).map(drop)
}

fn on_the_simulator(sh: &Shell, vendor: &str) -> Result<()> {
    build(sh, C99, "tests/gpu.c")?;
    simulator::enable(sh)?;
    simulator::add_libraries(sh, &dist::build()?.join("lib"))?;
    capture(cmd!(sh, "./program {vendor}")).map(drop)
}
