//! `cargo xtask stress`.

use anyhow::Result;
use offload_testkit::workspace::root_shell;
use offload_testkit::{conformance, simulator};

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
    let on_one = |backend: &str| {
        let sh = root_shell()?;
        if options.sim {
            simulator::enable_for(&sh, backend)?;
        }
        conformance::stress(&sh, backend, options.seconds, options.seed)
    };
    std::thread::scope(|threads| {
        let runs = Vec::from_iter(options.backend.iter().map(|it| threads.spawn(|| on_one(it))));
        runs.into_iter().try_for_each(|run| run.join().expect("running a program does not panic"))
    })
}
