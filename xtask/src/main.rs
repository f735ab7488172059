//! The workspace's commands: `cargo xtask --help`.

mod backends;
mod bench;
mod bundle;
mod c_tests;
mod cluster;
mod compat;
mod diagnostics;
mod dist;
mod fuzz;
mod import_cycles;
mod kernels;
mod level_zero;
mod liboffload;
mod manual;
mod mutate;
mod needs;
mod openmp;
mod package;
mod runner;
mod sanitize;
mod shared;
mod shell;
mod simulator;
mod stress;
mod test;
mod vendors;
mod vulkan;
mod workspace;

use clap::Parser;
use std::process::ExitCode;

/// Tests, benchmarks and packages offload.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs every test that this machine can, and lists what it left out
    Test(test::Options),
    /// Runs one suite for `test`
    #[command(hide = true)]
    Suite { name: String },
    /// Checks that no files of a crate import one another
    Cycles,
    /// Runs random work from many threads, under a memory cap and injected faults
    Stress(stress::Options),
    /// Runs the pool, the queues, the host back end and the mapping table under ThreadSanitizer
    Tsan,
    /// Runs the C libraries under valgrind
    Valgrind,
    /// Fuzzes each parser, with cargo-fuzz
    Fuzz(fuzz::Options),
    /// Breaks each of the five rules, and three kernels, in a copy of the tree, and expects a test to fail
    Mutate,
    /// Checks that the Rust APIs and C symbols of a revision are all still there
    Compat {
        /// The last release, as git names it
        revision: String,
    },
    /// Packages and verifies the published crates, into target/package
    Package,
    /// Runs the benchmarks beside their peers
    Bench(bench::Options),
    /// Builds the release artefacts into target/dist, and a tarball of them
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
        Task::Suite { name } => test::run_here(&name),
        Task::Cycles => import_cycles::check(),
        Task::Stress(options) => stress::run(&options),
        Task::Tsan => sanitize::threads(),
        Task::Valgrind => sanitize::memory(),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Mutate => mutate::run(),
        Task::Compat { revision } => compat::against(&revision),
        Task::Package => package::package("").map(drop),
        Task::Bench(options) => bench::run(&options),
        Task::Kernels => kernels::compile(),
        Task::LevelZeroSys { header } => level_zero::generate(&header),
        Task::Bundle(options) => {
            bundle::build(&options).map(|folder| println!("{}", folder.display()))
        }
        Task::Dist => dist::tarball().map(|tarball| println!("{}", tarball.display())),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}
