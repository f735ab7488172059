//! Kernels in Rust, beside the same algorithms in each device's own language.
//!
//! `workloads` has the kernels, and `problem` their inputs and the check of their results. Each
//! other file measures them on one kind of device.

mod cpu;
mod generation;
mod problem;
mod vulkan;
mod workloads;

use crate::report::Report;
use anyhow::Result;

pub fn run(report: &mut Report) -> Result<()> {
    // A device that fails does not take the others' results with it.
    let results = [cpu::run(report), vulkan::run(report), generation::run(report)];
    results.into_iter().collect()
}
