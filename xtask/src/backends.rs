//! The conformance suite and the examples on one back end.

use crate::shell::{Run, command, target_dir};
use crate::simulator::Simulator;
use anyhow::{Result, ensure};
use std::process::Command;

pub fn conformance(backend: &str) -> Command {
    let mut suite = command("cargo run --quiet -p offload-conformance --");
    suite.arg(backend).env_remove("OFFLOAD_DEVICE");
    suite
}

/// Why the back end cannot be tested under the settings of `suite`, if it cannot.
pub fn obstacle(suite: &mut Command) -> Result<Option<String>> {
    // Listing opens the back end, and gives the reason if that fails.
    let listing = suite.arg("--list").output()?;
    let reason = String::from_utf8_lossy(&listing.stderr).trim().to_owned();
    ensure!(matches!(listing.status.code(), Some(0 | 2)), "{}: {reason}", listing.status);
    Ok((!listing.status.success()).then_some(reason))
}

fn examples(backend: &str, configure: impl Fn(&mut Command)) -> Result<()> {
    let mut histogram = command("cargo run -p offload-rt --example histogram");
    configure(histogram.env("OFFLOAD_DEVICE", backend));
    histogram.run()
}

/// Cargo on the examples whose kernels are written once.
pub fn portable(task: &str) -> Command {
    let mut cargo =
        command(&format!("cargo {task} --locked --manifest-path examples/portable/Cargo.toml"));
    cargo.env("CARGO_TARGET_DIR", target_dir());
    cargo
}

fn portable_programs(backend: &str, configure: impl Fn(&mut Command)) -> Result<()> {
    for task in
        ["run --bin conjugate_gradient", "run --bin linked_lists", "test --test on_a_device"]
    {
        let mut program = portable(task);
        configure(program.env("OFFLOAD_DEVICE", backend));
        program.run()?;
    }
    Ok(())
}

/// What needs no device in particular, and then the CPU and Vulkan.
pub fn written_once() -> Result<()> {
    portable("test --test building --test blocked_driver").run()?;
    ["host", "vulkan"].into_iter().try_for_each(|backend| portable_programs(backend, |_| {}))
}

pub fn on_a_gpu(backend: &str) -> Result<()> {
    on_the_machine(backend)?;
    portable_programs(backend, |_| {})
}

pub fn on_the_machine(backend: &str) -> Result<()> {
    command("cargo build -p offload-conformance").run()?;
    obstacle(&mut conformance(backend))?.map_or(Ok(()), |reason| Err(anyhow::anyhow!(reason)))?;
    conformance(backend).run()?;
    examples(backend, |_| {})
}

pub fn simulated(backend: &str) -> Result<()> {
    let simulator = Simulator::build()?;
    simulator.host(&mut conformance(backend)).env("OFFLOAD_SIM_CHECK_LEAKS", "1").run()?;
    examples(backend, |example| _ = simulator.host(example))?;
    portable_programs(backend, |program| _ = simulator.host(program))
}
