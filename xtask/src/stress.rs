//! `cargo xtask stress`.

use crate::shared::{in_folder, programs};
use crate::shell::Run;
use crate::simulator::Simulator;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Options {
    /// The back ends, which run side by side
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "host")]
    backend: Vec<String>,
    /// Uses simulated drivers in place of GPUs
    #[arg(long)]
    sim: bool,
    /// How long it runs
    #[arg(long, default_value_t = 600)]
    seconds: u64,
    /// The first round's seed; a failure names its round's
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(options: &Options) -> Result<()> {
    let has_amd = options.backend.iter().any(|backend| backend == "amdgpu");
    let simulator = if has_amd { Simulator::with_stand_ins } else { Simulator::build };
    let (folder, simulator) = (programs()?, options.sim.then(simulator).transpose()?);
    let one = |backend: &String| {
        let mut stress = in_folder(&folder, "stress");
        simulator
            .iter()
            .for_each(|it| _ = it.host(&mut stress).env("OFFLOAD_SIM_CHECK_LEAKS", "1"));
        stress.arg(backend).args([options.seconds, options.seed].map(|it| it.to_string()));
        // A failure may not come again, so its message goes into the summary.
        let output = stress.env("RUST_BACKTRACE", "0").quietly()?;
        print!("{}", String::from_utf8_lossy(&output.stdout));
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    };
    std::thread::scope(|threads| {
        let all = Vec::from_iter(options.backend.iter().map(|it| threads.spawn(move || one(it))));
        all.into_iter()
            .try_for_each(|thread| thread.join().expect("running a program does not panic"))
    })
}

/// A few rounds, as a test.
pub fn briefly(backend: &str) -> Result<()> {
    let sim = !["host", "vulkan"].contains(&backend);
    run(&Options { backend: vec![backend.into()], sim, seconds: 8, seed: 1 })
}
