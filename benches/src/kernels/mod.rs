//! Kernels in Rust, beside the same algorithms in each device's own language.
//!
//! `workloads` has the kernels, and `problem` their inputs and the check of their results. `openmp`
//! and `pocl` run the peers for `cpu`. Each other file measures the kernels on one kind of device.

mod algorithms;
mod cpu;
mod generation;
mod openmp;
mod pocl;
mod problem;
mod ptx;
mod vulkan;
mod workloads;

use crate::report::Report;
use anyhow::Result;
use std::path::Path;

/// Measures one back end, or else all of them and the generation of their code.
pub fn run(report: &mut Report, backend: Option<&str>, pocl: &Path) -> Result<()> {
    let wants = |name| backend.is_none_or(|only| only == name);
    // A device that fails does not take the others' results with it.
    let results = [
        wants("host").then(|| cpu::run(report, pocl)),
        wants("vulkan").then(|| vulkan::run(report)),
        wants("cuda").then(|| ptx::run(report)),
        backend.is_none().then(|| generation::run(report)),
        Some(algorithms::run(report, backend)),
    ];
    results.into_iter().flatten().collect()
}
