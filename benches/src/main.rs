//! Benchmarks of the shipped configuration, each beside its peer in the same run.

mod host;
mod report;
mod timing;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use report::Report;

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// Runs only these groups [default: all]
    groups: Vec<Group>,
    /// Prints JSON in place of a table
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    Host,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let groups = if options.groups.is_empty() { Group::value_variants() } else { &options.groups };
    let mut report = Report::new()?;
    for group in groups {
        match group {
            Group::Host => host::run(&mut report)?,
        }
    }
    report.print(options.json)
}
