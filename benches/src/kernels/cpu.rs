//! The kernels on the CPU.

use super::problem::{Problem, Work};
use super::workloads;
use crate::report::Report;
use crate::timing::{medians, per_operation};
use anyhow::Result;
use offload_rt::Device;

const SIZES: [(Work, [usize; 2]); 8] = [
    (Work::Saxpy, [1 << 20, 1]),
    (Work::HalfAxpy, [1 << 20, 1]),
    (Work::Dot, [1 << 20, 1]),
    (Work::Histogram, [1 << 20, 1]),
    (Work::Softmax, [1024, 1024]),
    (Work::Stencil, [1024, 1024]),
    (Work::NBody, [4096, 1]),
    (Work::Matmul, [512, 512]),
];

pub fn run(report: &mut Report) -> Result<()> {
    let queue = Device::open("host")?.queue()?;
    for (work, extent) in SIZES {
        let problem = Problem::new(work, extent);
        let mut workload = workloads::load(&queue, &problem)?;
        workload.launch()?;
        workload.check()?;
        let mut once = || {
            workload.launch().unwrap();
            queue.synchronize().unwrap();
        };
        let [ours] = medians([&mut || per_operation(1000, &mut once)]);
        report.add(format!("{} on the CPU", work.name()), "µs", ours);
    }
    Ok(())
}
