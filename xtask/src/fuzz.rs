//! `cargo xtask fuzz`.

use crate::shell::{Run, command, root, target_dir};
use anyhow::{Result, ensure};
use offload_build::{Compiler, Target};
use std::fs;

#[derive(clap::Args)]
pub struct Options {
    /// Runs only these targets [default: all]
    targets: Vec<String>,
    /// How long each runs
    #[arg(long, default_value_t = 60)]
    seconds: u64,
}

const KERNELS: &str = "testing/conformance/kernels";

/// Each target with the files that it starts from. C is compiled first.
const TARGETS: [(&str, &[&str]); 9] = [
    ("host_image", &["/host.c"]),
    ("cuda_image", &["/gpu.ptx"]),
    ("amd_image", &["/gpu.hsaco", "testing/sim-hip/tests/kernel.hsaco"]),
    ("level_zero_image", &["/gpu.l0.spv"]),
    ("vulkan_image", &["/vulkan/shapes.spv", "/vulkan/wide.spv", "/vulkan/coordinates.spv"]),
    ("openmp_image", &["/host.c", "testing/sim-hip/tests/kernel.hsaco"]),
    ("recording", &["offload-cli/tests/chase-1.rec"]),
    ("trace", &["offload-cli/tests/sample.csv"]),
    ("environment", &[]),
];

pub fn run(options: &Options) -> Result<()> {
    ensure!(command("cargo fuzz --version").succeeds(), "run `cargo install cargo-fuzz` first");
    let names = TARGETS.map(|(name, _)| name);
    ensure!(options.targets.iter().all(|it| names.contains(&&**it)), "the targets are {names:?}");
    let is_wanted =
        |name: &str| options.targets.is_empty() || options.targets.iter().any(|it| it == name);
    for (name, seeds) in TARGETS.into_iter().filter(|(name, _)| is_wanted(name)) {
        let corpus = target_dir().join("corpus").join(name);
        fs::create_dir_all(&corpus)?;
        for (number, seed) in seeds.iter().enumerate() {
            let path = root().join(if seed.starts_with('/') {
                format!("{KERNELS}{seed}")
            } else {
                (*seed).into()
            });
            let bytes = match seed.ends_with(".c") {
                true => Compiler::new().compile(path, &Target::Host)?,
                false => fs::read(path)?,
            };
            fs::write(corpus.join(format!("seed-{number}")), bytes)?;
        }
        // The parsers have no unsafe code, so no sanitizer is needed, and stable Rust will do.
        let mut fuzzer = command("cargo fuzz run --sanitizer none --codegen-units 16 --target-dir");
        fuzzer.arg(target_dir().join("fuzz")).arg(name).arg(corpus).arg("--");
        fuzzer.args([
            "-timeout=5",
            "-malloc_limit_mb=512",
            "-verbosity=0",
            "-print_funcs=0",
            "-print_final_stats=1",
        ]);
        fuzzer.arg(format!("-max_total_time={}", options.seconds)).run()?;
    }
    Ok(())
}
