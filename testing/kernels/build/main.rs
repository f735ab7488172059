//! Writes random kernels, as Rust source, for the test `random_kernels`.
//!
//! `types` has what a value can be, and `generator` what is in scope. The other files each add
//! methods to that: `place` for variables and their parts, `bounded` for integers that the optimiser
//! may find a bound of, `arithmetic`, `expression`, `statement`, `loops`, `steps`, and `kernel` for
//! whole functions.

mod arithmetic;
mod bounded;
#[path = "../src/edges.rs"]
mod edges;
mod expression;
mod generator;
mod kernel;
mod loops;
mod place;
#[path = "../src/random.rs"]
mod random;
mod statement;
mod steps;
mod types;

use generator::Generator;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn setting(name: &str, default: u64) -> Result<u64, String> {
    println!("cargo::rerun-if-env-changed={name}");
    let parse = |text: String| text.parse().map_err(|_| format!("{name} is not a whole number"));
    env::var(name).map_or(Ok(default), parse)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (first, count) = (setting("OFFLOAD_RANDOM_SEED", 0)?, setting("OFFLOAD_RANDOM_COUNT", 24)?);
    let (mut source, mut list) = (String::new(), String::new());
    // Each kernel has a seed of its own, so one that fails can be built alone.
    for seed in (0..count).map(|index| first.wrapping_add(index)) {
        let has_blocks = seed % 3 == 2;
        let (module, code) = (format!("seed_{seed}"), Generator::new(seed).kernel(has_blocks));
        source += &format!("mod {module} {{\nuse super::*;\n{code}}}\n");
        list += &format!("Subject {{ seed: {seed}, has_blocks: {has_blocks}, ");
        list += &format!("load: {module}::random }},\n");
    }
    source += &format!("pub const SUBJECTS: &[Subject] = &[\n{list}];\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("kernels.rs"), source)?)
}
