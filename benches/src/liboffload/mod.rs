//! One C program on both libraries, over a CUDA driver that does nothing.

use crate::drop_in::Program;
use crate::report::Report;
use crate::timing::ROUNDS;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;

/// The key, the work, and the least ratio.
const ROWS: &[(&str, &str, f64)] = &[
    ("alloc_256b", "olMemAlloc and free of 256 B", 4.0),
    ("info", "olGetMemInfo at random, 100,000 live", 10.0),
    ("free_in_order", "freeing 100,000 blocks in order, each", 50.0),
    ("copy_64b", "enqueue of a 64 B copy", 1.0),
    ("event", "create, wait for and destroy an event", 1.0),
    ("copy_and_event", "the same after a copy", 1.0),
];

/// The libraries find the driver's functions by name. These are LLVM's, and our back end's own table.
const FUNCTION_NAMES: [&str; 2] =
    [include_str!("idle_functions.txt"), include_str!("../../../offload-cuda/src/calls.rs")];

/// The driver's source. Each function that `driver.c` lacks only succeeds.
fn driver() -> String {
    let written = include_str!("driver.c");
    let words = FUNCTION_NAMES
        .iter()
        .flat_map(|text| text.split(|c: char| c != '_' && !c.is_alphanumeric()));
    let is_function = |word: &&str| {
        word.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    let mut idle = BTreeSet::from_iter(words.filter(is_function));
    idle.retain(|name| !written.contains(&format!("int {name}(")));
    String::from_iter(idle.iter().map(|name| format!("int {name}() {{ return 0; }}\n"))) + written
}

fn build(libraries: &Path) -> Result<Program> {
    let program = Program::build(include_str!("bench.c"), "-std=gnu23 -lLLVMOffload", libraries)?;
    for name in ["libcuda.so", "libcuda.so.1"] {
        program.compile(&driver(), &format!("-std=gnu23 -shared -fPIC -o {name}"))?;
    }
    Ok(program)
}

pub fn run(report: &mut Report, libraries: &Path) -> Result<()> {
    let Ok(program) = build(libraries).map_err(|why| report.skip("liboffload", why)) else {
        return Ok(());
    };
    let [ours, llvm] = program.compare(ROUNDS, &[])?;
    for &(key, work, least) in ROWS {
        report.add(work, "ns", ours[key]).beside("LLVM", llvm[key]).ratio_at_least(least);
    }
    Ok(())
}
