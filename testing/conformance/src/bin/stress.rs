//! Runs the stress test on one back end: `stress BACKEND SECONDS SEED`.

use offload_conformance::{Subject, stress};
use std::time::Duration;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, backend, seconds, seed] = <[String; 4]>::try_from(Vec::from_iter(std::env::args()))
        .map_err(|_| "usage: stress BACKEND SECONDS SEED")?;
    let (subject, device) = Subject::named(&backend)?;
    let summary = stress(subject, seed.parse()?, Duration::from_secs(seconds.parse()?));
    println!("{device}: {summary}");
    Ok(())
}
