//! `cargo xtask bench`.

use crate::shell::{Run, command, root, target_dir};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// Runs only these groups: host, pool, memory, vulkan, cuda, portable, openmp, liboffload [default: all]
    groups: Vec<String>,
    /// Prints JSON in place of a table
    #[arg(long)]
    json: bool,
    /// A folder of allocation traces with a baselines.csv [default: benches/traces]
    #[arg(long, value_name = "DIR")]
    traces: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let wants =
        |group| options.groups.is_empty() || options.groups.iter().any(|name| name == group);
    let peers = target_dir().join("peers");
    if wants("pool") && !peers.join("lib/libumf.so.1").exists() {
        let mut install =
            command("python3 -m pip install --quiet --ignore-installed umf==1.2.0 tcmlib --prefix");
        // Without UMF, the report lists its rows as skipped.
        if let Err(error) = install.arg(&peers).stdout(std::io::stderr()).run() {
            eprintln!("xtask: {error:#}");
        }
    }
    if ["memory", "openmp", "liboffload"].into_iter().any(wants) {
        crate::dist::build()?;
    }
    let traces = options.traces.clone().unwrap_or_else(|| root().join("benches/traces"));
    let mut bench = command("cargo run --release --manifest-path benches/Cargo.toml --");
    bench.env("CARGO_TARGET_DIR", target_dir().join("benches"));
    bench.arg("--traces").arg(std::path::absolute(traces)?).arg("--umf").arg(peers.join("lib"));
    bench.arg("--offloadctl").arg(target_dir().join("dist/bin/offloadctl"));
    bench.arg("--libraries").arg(target_dir().join("dist/lib"));
    bench.args(&options.groups).args(options.json.then_some("--json")).run()
}
