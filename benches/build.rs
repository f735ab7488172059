//! Compiles the peers of the CUDA kernels now, because the node that runs a bundle has no clang.

use offload_build::{Compiler, Target};
use std::path::PathBuf;
use std::{env, fs};

const SOURCE: &str = "src/kernels/peers_for_cuda.c";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let ptx = Compiler::new().compile(SOURCE, &Target::cuda())?;
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("peers.ptx"), ptx)?)
}
