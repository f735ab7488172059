//! One C program on both libraries, over a CUDA driver that does nothing.

use crate::drop_in::Program;
use crate::report::Report;
use crate::timing::ROUNDS;
use anyhow::Result;
use std::path::Path;

/// The key, the work, and the least ratio.
const ROWS: &[(&str, &str, Option<f64>)] = &[
    ("alloc_256b", "olMemAlloc and free of 256 B", Some(3.0)),
    ("info", "olGetMemInfo at random, 100,000 live", Some(10.0)),
    ("free_in_order", "freeing 100,000 blocks in order, each", Some(50.0)),
    ("copy_64b", "enqueue of a 64 B copy", Some(1.0 / 1.5)),
    ("event", "create, wait for and destroy an event", Some(1.0 / 1.5)),
    ("copy_and_event", "the same after a copy", None),
];

/// The libraries find these by name. Each only succeeds.
const IDLE_FUNCTIONS: &str = include_str!("idle_functions.txt");

fn build(libraries: &Path) -> Result<Program> {
    let program = Program::build(include_str!("bench.c"), "-std=gnu23 -lLLVMOffload", libraries)?;
    let idle =
        IDLE_FUNCTIONS.split_whitespace().map(|name| format!("int {name}() {{ return 0; }}\n"));
    let driver = String::from_iter(idle) + include_str!("driver.c");
    for name in ["libcuda.so", "libcuda.so.1"] {
        program.compile(&driver, &format!("-std=gnu23 -shared -fPIC -o {name}"))?;
    }
    Ok(program)
}

pub fn run(report: &mut Report, libraries: &Path) -> Result<()> {
    let Ok(program) = build(libraries).map_err(|why| report.skip("liboffload", why)) else {
        return Ok(());
    };
    let [ours, llvm] = program.compare(ROUNDS, &[])?;
    for &(key, work, least) in ROWS {
        let row = report.add(work, "ns", ours[key]).beside("LLVM", llvm[key]);
        if let Some(least) = least {
            row.ratio_at_least(least);
        }
    }
    Ok(())
}
