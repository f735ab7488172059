//! Compiles the suite's CPU kernels with the C compiler that Rust links with anyway.

use std::{env, path::Path, process::Command};

fn main() {
    let (source, headers) = ("kernels/host.c", "../../offload-host/include");
    println!("cargo::rerun-if-changed={source}\ncargo::rerun-if-changed={headers}");
    let image = Path::new(&env::var("OUT_DIR").expect("cargo sets it")).join("host.so");
    let mut compiler = Command::new(env::var("CC").unwrap_or_else(|_| "cc".into()));
    compiler.args(["-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-I", headers, source, "-o"]);
    let status = compiler.arg(image).status().expect("a C compiler, `cc` or $CC, is needed");
    assert!(status.success(), "{source} did not compile");
}
