//! The example under `mpirun`.

use anyhow::{Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::{Output, capture, in_order};
use offload_testkit::simulator;
use offload_testkit::tools::MPI;
use std::process::ExitCode;
use xshell::{Shell, cmd};

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    tests.add("two_ranks_share_the_host", &[MPI], |sh| two_ranks_match_one(sh, "host", "host:0"));
    tests.add("two_ranks_take_a_simulated_gpu_each", &[MPI], |sh| {
        two_ranks_match_one(sh, "cuda", "cuda:1")
    });
    tests.run()
}

fn mpirun(sh: &Shell, backend: &str, ranks: &str) -> Result<Output> {
    let mpirun = cmd!(sh, "timeout 120 mpirun --allow-run-as-root --oversubscribe --bind-to none")
        // One machine needs no network.
        .args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader"])
        .args(["-n", ranks, env!("CARGO_BIN_EXE_halo")])
        .env("OFFLOAD_DEVICE", backend);
    // Two runs that start together would race to make the same session folder.
    let session = sh.create_temp_dir()?;
    capture(mpirun.env("TMPDIR", session.path()))
}

fn two_ranks_match_one(sh: &Shell, backend: &str, second_device: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    let alone = mpirun(sh, "host", "1")?.stdout;
    in_order(&alone, &["digest"])?;
    let pair = mpirun(sh, backend, "2")?;
    ensure!(pair.stdout == alone, "one rank gives {alone}, and two give {}", pair.stdout);
    in_order(&pair.stderr, &[&format!("rank 0 is on {backend}:0")])?;
    in_order(&pair.stderr, &[&format!("rank 1 is on {second_device}")])
}
