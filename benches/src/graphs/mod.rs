//! Graphs and pitched copies: on the CPU and on Vulkan beside their peers, and in calls of a driver.

mod cpu;
mod simulated;
mod workload;

use crate::report::Report;
use crate::timing::{medians, repeat};
use crate::vulkan::{ByHand, saxpy};
use anyhow::{Result, ensure};
use offload_rt::Context;
use workload::{LAUNCHES, Launches};

pub fn run(report: &mut Report) -> Result<()> {
    cpu::replays(report)?;
    on_vulkan(report)?;
    cpu::pitched_copies(report)?;
    simulated::run(report)
}

fn on_vulkan(report: &mut Report) -> Result<()> {
    let device = match Context::new().device("vulkan") {
        Ok(device) => device,
        Err(error) => {
            report.skip("graphs on vulkan", error);
            return Ok(());
        }
    };
    let (mut ours, theirs) = (Launches::new(&device, saxpy(&device)?)?, ByHand::new(&device)?);
    ours.check()?;
    let recorded = theirs.record_launches(LAUNCHES);
    ensure!(recorded.first_result() == LAUNCHES as f32, "ash gave a wrong result");
    let mut replay_and_wait = || {
        ours.replay();
        ours.wait();
    };
    let [ours, theirs] = medians([&mut || repeat(50, &mut replay_and_wait), &mut || {
        repeat(50, || recorded.replay())
    }]);
    let work =
        format!("replay of {LAUNCHES} small launches on {}, elapsed", device.properties().name);
    report
        .add(work, "µs", ours / 1e3)
        .beside("ash, recorded once", theirs / 1e3)
        .ratio_at_least(0.9);
    Ok(())
}
