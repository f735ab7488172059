//! `cargo xtask bundle`.

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use offload_testkit::workspace::{empty_folder, root, target_dir};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use xshell::{Shell, cmd};

const MAX_BYTES: u64 = 50 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// The back ends that run.sh tests
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "cuda,vulkan")]
    #[arg(value_parser = PossibleValuesParser::new(["amdgpu", "cuda", "host", "l0", "vulkan"]))]
    backend: Vec<String>,
}

/// Builds the folder afresh, and returns it.
pub fn build(sh: &Shell, options: &Options) -> Result<PathBuf> {
    let (built, benches) = (target_dir().join("release"), target_dir().join("benches"));
    cmd!(sh, "cargo build --release -p offload-conformance -p offload-rt --bins --examples")
        .run()?;
    cmd!(sh, "cargo build --release --manifest-path benches/Cargo.toml")
        .env("CARGO_TARGET_DIR", &benches)
        .run()?;
    cmd!(sh, "cargo build --release --locked --manifest-path examples/portable/Cargo.toml")
        .env("CARGO_TARGET_DIR", target_dir())
        .run()?;

    let bundle = target_dir().join("bundle");
    empty_folder(&bundle)?;
    fs::create_dir(bundle.join("examples"))?;
    let mut bytes = 0;
    for (from, to) in [
        (built.join("conformance"), "conformance"),
        (built.join("examples/histogram"), "examples/histogram"),
        (built.join("examples/softmax"), "examples/softmax"),
        (built.join("examples/nbody"), "examples/nbody"),
        (built.join("examples/matmul"), "examples/matmul"),
        (built.join("conjugate_gradient"), "examples/conjugate_gradient"),
        (built.join("linked_lists"), "examples/linked_lists"),
        (benches.join("release/offload-benches"), "benchmarks"),
        (root().join("xtask/run.sh"), "run.sh"),
    ] {
        // The conformance suite keeps its symbols, for the stacks of its failures.
        let is_stripped = to == "benchmarks" || to.starts_with("examples/");
        let to = bundle.join(to);
        fs::copy(&from, &to).with_context(|| format!("cannot copy {}", from.display()))?;
        if is_stripped {
            cmd!(sh, "strip {to}").run()?;
        }
        bytes += fs::metadata(&to)?.len();
        fs::set_permissions(to, fs::Permissions::from_mode(0o755))?;
    }
    fs::write(bundle.join("backends"), options.backend.join(" ") + "\n")?;
    ensure!(bytes <= MAX_BYTES, "the bundle has {bytes} bytes, past the limit of {MAX_BYTES}");
    Ok(bundle)
}
