//! `cargo xtask fuzz`.

use anyhow::{Result, ensure};
use offload_build::{Compiler, Target};
use offload_testkit::workspace::{root, target_dir};
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Options {
    /// Runs only these targets [default: all]
    targets: Vec<String>,
    /// How long each runs
    #[arg(long, default_value_t = 60)]
    seconds: u64,
}

/// Each target with the files that it starts from. C is compiled first.
const TARGETS: [(&str, &[&str]); 11] = [
    ("host_image", &["testing/conformance/kernels/host.c"]),
    ("cuda_image", &["testing/conformance/kernels/gpu.ptx"]),
    ("amd_image", &["testing/conformance/kernels/gpu.hsaco", "testing/sim-hip/tests/kernel.hsaco"]),
    ("level_zero_image", &["testing/conformance/kernels/gpu.l0.spv"]),
    (
        "vulkan_image",
        &[
            "testing/conformance/kernels/vulkan/shapes.spv",
            "testing/conformance/kernels/vulkan/wide.spv",
            "testing/conformance/kernels/vulkan/coordinates.spv",
        ],
    ),
    ("openmp_image", &["testing/conformance/kernels/host.c", "testing/sim-hip/tests/kernel.hsaco"]),
    (
        "openmp_kernels",
        &["testing/conformance/kernels/host.c", "testing/sim-hip/tests/kernel.hsaco"],
    ),
    ("printf", &[]),
    (
        "recording",
        &[
            "offload-cli/tests/array-2.rec",
            "offload-cli/tests/chase-1.rec",
            "offload-cli/tests/rust-kernel-1.rec",
        ],
    ),
    ("trace", &["offload-cli/tests/sample.csv"]),
    ("environment", &[]),
];

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let is_installed = cmd!(sh, "cargo fuzz --version").output().is_ok();
    ensure!(is_installed, "run `cargo install --locked cargo-fuzz` first");
    let names = TARGETS.map(|(name, _)| name);
    ensure!(options.targets.iter().all(|it| names.contains(&&**it)), "the targets are {names:?}");
    let is_wanted =
        |name: &str| options.targets.is_empty() || options.targets.iter().any(|it| it == name);
    for (name, seeds) in TARGETS.into_iter().filter(|(name, _)| is_wanted(name)) {
        let corpus = sh.create_dir(target_dir().join("corpus").join(name))?;
        for (number, seed) in seeds.iter().enumerate() {
            let bytes = if seed.ends_with(".c") {
                Compiler::new().compile(root().join(seed), &Target::Host)?
            } else {
                sh.read_binary_file(seed)?
            };
            sh.write_file(corpus.join(format!("seed-{number}")), bytes)?;
        }
        let (built, seconds) = (target_dir().join("fuzz"), options.seconds.to_string());
        // The parsers have no unsafe code, so no sanitizer is needed, and stable Rust will do.
        let fuzzer = cmd!(
            sh,
            "cargo fuzz run --sanitizer none --codegen-units 16 --target-dir {built} {name} {corpus}
                -- -timeout=5 -malloc_limit_mb=512 -max_total_time={seconds}
                -verbosity=0 -print_funcs=0 -print_final_stats=1"
        );
        fuzzer.run()?;
    }
    Ok(())
}
