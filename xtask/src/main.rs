//! The workspace's commands: `cargo xtask --help`.

mod bench;
mod c_tests;
mod dist;
mod needs;
mod shaders;
mod shell;
mod test;
mod vulkan;

use clap::Parser;
use std::process::ExitCode;

/// Tests, benchmarks and packages offload.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs every test that this machine can, and lists what it left out
    Test(test::Options),
    /// Runs the benchmarks beside their peers
    Bench(bench::Options),
    /// Builds the release artefacts into target/dist
    Dist,
    /// Compiles the GLSL kernels again, with glslangValidator
    Shaders,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Shaders => shaders::compile(),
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
