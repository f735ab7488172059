//! The halo example under `mpirun`.

use crate::shell::{Run, command, in_order, target_dir};
use crate::simulator::Simulator;
use anyhow::{Result, ensure};

pub fn halo() -> Result<()> {
    let mut build = command("cargo build --locked --manifest-path examples/halo/Cargo.toml");
    build.env("CARGO_TARGET_DIR", target_dir()).run()?;
    let simulator = Simulator::build()?;
    let run = |backend, ranks| {
        let mut mpirun =
            command("timeout 120 mpirun --allow-run-as-root --oversubscribe --bind-to none");
        // One machine needs no network.
        mpirun.args(format!("--mca pml ob1 --mca btl self,vader -n {ranks}").split(' '));
        simulator
            .host(&mut mpirun)
            .env("OFFLOAD_DEVICE", backend)
            .arg(target_dir().join("debug/halo"))
            .quietly()
    };
    let alone = String::from_utf8(run("host", 1)?.stdout)?;
    in_order(&alone, &["digest"])?;
    for (backend, second) in [("host", "host:0"), ("cuda", "cuda:1")] {
        let output = run(backend, 2)?;
        let (result, said) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        ensure!(result == alone, "one rank gives {alone}, and two on {backend} give {result}");
        in_order(&said, &[&format!("rank 0 is on {backend}:0")])?;
        in_order(&said, &[&format!("rank 1 is on {second}")])?;
    }
    Ok(())
}
