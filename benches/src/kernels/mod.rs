//! Kernels in Rust, beside the same algorithms in each device's own language.
//!
//! `workloads` has the kernels, and `problem` their inputs and the check of their results. Each
//! other file measures them on one kind of device.

mod algorithms;
mod cpu;
mod generation;
mod problem;
mod ptx;
mod vulkan;
mod workloads;

use crate::report::Report;
use anyhow::Result;

/// Measures one back end, or else all of them and the generation of their code.
pub fn run(report: &mut Report, backend: Option<&str>) -> Result<()> {
    type Part = fn(&mut Report) -> Result<()>;
    let parts: [(&str, Part); 4] =
        [("host", cpu::run), ("vulkan", vulkan::run), ("cuda", ptx::run), ("", generation::run)];
    let wanted = parts.into_iter().filter(|(name, _)| backend.is_none_or(|only| only == *name));
    // A device that fails does not take the others' results with it.
    let mut results = Vec::from_iter(wanted.map(|(_, run)| run(report)));
    results.push(algorithms::run(report, backend));
    results.into_iter().collect()
}
