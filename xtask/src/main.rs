//! The workspace's commands: `cargo xtask --help`.

mod backends;
mod bench;
mod bundle;
mod c_tests;
mod diagnostics;
mod dist;
mod kernels;
mod level_zero;
mod liboffload;
mod needs;
mod openmp;
mod shell;
mod simulator;
mod stress;
mod test;
mod vendors;
mod vulkan;

use clap::Parser;
use std::process::ExitCode;

/// Tests, benchmarks and packages offload.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs every test that this machine can, and lists what it left out
    Test(test::Options),
    /// Runs random work from many threads, under a memory cap and injected faults
    Stress(stress::Options),
    /// Runs the benchmarks beside their peers
    Bench(bench::Options),
    /// Builds the release artefacts into target/dist
    Dist,
    /// Builds target/bundle, whose run.sh tests and measures a GPU node that has no Rust
    Bundle(bundle::Options),
    /// Compiles the committed kernel images again, with clang-22 and glslangValidator
    Kernels,
    /// Generates level-zero-sys again, with bindgen
    LevelZeroSys {
        /// ze_api.h, of specification 1.10 or later
        header: std::path::PathBuf,
    },
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Stress(options) => stress::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Kernels => kernels::compile(),
        Task::LevelZeroSys { header } => level_zero::generate(&header),
        Task::Bundle(options) => {
            bundle::build(&options).map(|folder| println!("{}", folder.display()))
        }
        Task::Dist => dist::build().map(|folder| println!("{}", folder.display())),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}
