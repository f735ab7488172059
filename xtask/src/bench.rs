//! `cargo xtask bench`.

use crate::shell::{Run, command, target_dir};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Options {
    /// Runs only the groups with these names [default: all]
    groups: Vec<String>,
    /// Prints JSON in place of a table
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let mut bench = command("cargo run --release --manifest-path benches/Cargo.toml --");
    bench.env("CARGO_TARGET_DIR", target_dir().join("benches"));
    bench.args(&options.groups).args(options.json.then_some("--json")).run()
}
