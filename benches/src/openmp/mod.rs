//! One OpenMP program on the CPU device of both libraries.

use crate::drop_in::Program;
use crate::report::Report;
use crate::timing::ROUNDS;
use anyhow::Result;
use std::path::Path;

/// The key, the work, and the least ratio. "Never slower" allows for noise.
const ROWS: &[(&str, &str, f64)] = &[
    ("region_empty", "empty target region", 30.0),
    ("region_1_array", "region with 1 array of 64 B, tofrom", 14.0),
    ("region_8_arrays", "region with 8 arrays of 64 B, tofrom", 12.0),
    ("region_8_present", "region with 8 present arrays", 18.0),
    ("region_8_present_among_100000", "the same among 100,000 mappings", 18.0),
    ("enter_exit_data", "enter and exit data", 12.0),
    ("update_64b", "update of 64 B", 8.0),
    ("alloc_256b", "omp_target_alloc and free of 256 B", 8.0),
    ("alloc_256b_two_threads", "the same on two threads", 35.0),
    ("alloc_64kib", "omp_target_alloc and free of 64 KiB", 8.0),
    ("alloc_16mib", "omp_target_alloc and free of 16 MiB", 8.0),
    ("region_nowait", "nowait region", 2.0),
    ("copy_64mib_to_and_from", "64 MiB to the device and back", 1.5),
    ("compute_kernel", "compute-bound kernel", 0.97),
];

pub fn run(report: &mut Report, libraries: &Path) -> Result<()> {
    let flags = format!("-fopenmp -fopenmp-targets={}-pc-linux-gnu", std::env::consts::ARCH);
    let program = match Program::build(include_str!("bench.c"), &flags, libraries) {
        Ok(program) => program,
        Err(why) => {
            report.skip("openmp", why);
            return Ok(());
        }
    };
    let [ours, llvm] = program.compare(ROUNDS, &[])?;
    for &(key, work, least) in ROWS {
        report.add(work, "ns", ours[key]).beside("LLVM", llvm[key]).ratio_at_least(least);
    }
    let [ours, llvm] = program.compare(41, &["once"])?;
    for (key, work, unit, least) in [
        ("elapsed", "a program of one region: start to end", "ms", 7.0),
        ("resident", "the same: peak resident memory", "KiB", 13.0),
    ] {
        report.add(work, unit, ours[key]).beside("LLVM", llvm[key]).ratio_at_least(least);
    }
    Ok(())
}
