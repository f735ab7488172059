//! Each operator, cast and method of numbers means what it does in plain Rust, for all pairs of edge
//! values. The transcendental functions have a test of their own.

#![forbid(unsafe_code)]

mod check;
mod floats;
mod integers;
mod pitfalls;
mod plain;
mod table;

use anyhow::{Context as _, Result};
use offload_random_kernels::backends;
use offload_rt::Context;
use offload_testkit::harness::Tests;
use offload_testkit::tools::{NVIDIA_TOOLS, SPIRV_TOOLS};
use std::process::ExitCode;
use table::{Operations, Table};

fn tables() -> impl Iterator<Item = &'static Table> {
    integers::TABLES.iter().chain(floats::TABLES)
}

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    for table in tables() {
        let name = table.name;
        backends::add_case(&mut tests, &format!("cases::{name}"), |it| {
            check::at_run_time(table, it)
        });
        backends::add_case(&mut tests, &format!("constants::{name}"), |it| {
            check::folded(table, it)
        });
    }
    pitfalls::add(&mut tests);
    backends::add_for_each(&mut tests, "gives_plain_rusts_results", "cases::");
    // The builder folds alike for every device, and the interpreter is the quickest to load its code.
    tests.add("simulated_cuda::folding_changes_no_result", &[], |sh| {
        backends::run_cases(sh, "cuda", "constants::")
    });
    tests.add("spirv_val::takes_every_operation", &[SPIRV_TOOLS], |sh| {
        for_each_kernel(|kernel| backends::check_spirv(sh, kernel))
    });
    tests.add("ptxas::takes_every_operation", &[NVIDIA_TOOLS], |sh| {
        for_each_kernel(|kernel| backends::check_ptx(sh, kernel))
    });
    tests.run()
}

fn for_each_kernel(check: impl Fn(&Operations) -> Result<()>) -> Result<()> {
    let host = Context::new().device("host")?;
    tables().try_for_each(|table| check(&(table.at_run_time)(&host)?).context(table.name))
}
