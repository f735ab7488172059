//! LLVM's liboffload on the simulator: a client that was not written with our model in mind.

use anyhow::Result;
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::tools::{C_COMPILER, LLVM_OFFLOAD};
use offload_testkit::{liboffload, simulator};
use std::process::ExitCode;
use xshell::{Shell, cmd};

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    tests.add("llvm_allocates_copies_and_waits", &[C_COMPILER, LLVM_OFFLOAD], run_the_client);
    tests.run()
}

fn run_the_client(sh: &Shell) -> Result<()> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/llvm_client.c");
    capture(cmd!(sh, "cc -Wall -Werror {source} -o client").args(liboffload::flags()))?;
    simulator::enable(sh)?;
    capture(cmd!(sh, "./client")).map(drop)
}
