//! The time to turn a kernel into SPIR-V at load, beside naga's on the same kernel in WGSL.
//!
//! Ours goes from the syntax tree, through lowering, to the image. naga parses, validates and writes
//! the image, with bounds checks as ours has, and without its other guards.

use super::problem::{Problem, Work};
use super::workloads;
use crate::report::Report;
use crate::timing::{medians, repeat};
use anyhow::Result;
use offload_rt::Context;
use offload_rt::lang::Target;
use std::hint::black_box;
use wgpu::naga::back::spv::{self, WriterFlags, ZeroInitializeWorkgroupMemoryMode};
use wgpu::naga::front::wgsl::Frontend;
use wgpu::naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

const SOURCES: [(Work, &str); 8] = [
    (Work::Saxpy, include_str!("wgsl/saxpy.wgsl")),
    (Work::HalfAxpy, include_str!("wgsl/half_axpy.wgsl")),
    (Work::Dot, include_str!("wgsl/dot.wgsl")),
    (Work::Histogram, include_str!("wgsl/histogram.wgsl")),
    (Work::Softmax, include_str!("wgsl/softmax.wgsl")),
    (Work::Stencil, include_str!("wgsl/stencil.wgsl")),
    (Work::NBody, include_str!("wgsl/nbody.wgsl")),
    (Work::Matmul, include_str!("wgsl/matmul.wgsl")),
];

const TIMES: usize = 20;

fn with_naga(source: &str) -> Result<Vec<u32>> {
    let module = Frontend::new().parse(source)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    let (index, buffer) = (BoundsCheckPolicy::Restrict, BoundsCheckPolicy::Restrict);
    let options = spv::Options {
        lang_version: (1, 5),
        flags: WriterFlags::empty(),
        bounds_check_policies: BoundsCheckPolicies { index, buffer, ..Default::default() },
        zero_initialize_workgroup_memory: ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        ..Default::default()
    };
    Ok(spv::write_vec(&module, &info, &options, None)?)
}

pub fn run(report: &mut Report) -> Result<()> {
    let queue = Context::new().device("host")?.queue()?;
    for (work, source) in SOURCES {
        let problem = Problem::new(work, [16, 16]);
        let workload = workloads::load(&queue, &problem)?;
        workload.generate(Target::Vulkan)?;
        with_naga(source)?;
        let [ours, naga] = medians([
            &mut || repeat(TIMES, || drop(black_box(workload.generate(Target::Vulkan)))),
            &mut || repeat(TIMES, || drop(black_box(with_naga(black_box(source))))),
        ]);
        let row = report.add(format!("{} to SPIR-V", work.name()), "µs", ours / 1e3);
        row.beside("naga", naga / 1e3).ratio_at_least(1.0);
    }
    Ok(())
}
