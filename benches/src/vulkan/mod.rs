//! The Vulkan back end, beside wgpu and hand-written ash on the same device.

mod by_hand;
mod ours;
mod with_wgpu;
mod workload;

use crate::report::Report;
use crate::timing::{cpu_time_per_operation, medians, repeat};
use anyhow::{Result, ensure};
pub use by_hand::ByHand;
use offload_rt::vulkan::{Restrictions, VulkanBackend};
use offload_rt::{Context, Options};
use ours::Ours;
pub use ours::saxpy;
use std::sync::Arc;
use with_wgpu::WithWgpu;
use workload::{BATCH, LARGE_BYTES, PAGE, Rival, SMALL};

pub fn run(report: &mut Report) -> Result<()> {
    let device = match Context::new().device("vulkan") {
        Ok(device) => device,
        Err(error) => {
            report.skip("vulkan", error);
            return Ok(());
        }
    };
    report.name_device(&device);
    let staging =
        VulkanBackend::restricted(Restrictions { discrete_memory: true, ..Default::default() });
    let staged =
        Context::with_options(Options::new().backend(Arc::new(staging))).device("vulkan")?;
    let (mut ours, mut raw) = (Ours::new(&device, &staged)?, ByHand::new(&device)?);
    let mut wgpu = WithWgpu::new(&device.properties().name)?;

    let (x, large) =
        ([2.0; PAGE], Vec::from_iter((0..LARGE_BYTES).map(|index| (index / 1000) as u8)));
    let back = std::cell::RefCell::new(vec![0; LARGE_BYTES]);
    for rival in [&mut ours as &mut dyn Rival, &mut raw, &mut wgpu] {
        let mut y = [0.0; PAGE];
        rival.round_trip(&x, &mut y);
        rival.temporaries(&x);
        rival.round_trip(&x, &mut y);
        back.borrow_mut().fill(0);
        rival.up_and_down(&large, &mut back.borrow_mut());
        ensure!(
            y[SMALL - 1..][..2] == [2.0 * (BATCH + 2) as f32, 0.0] && *back.borrow() == large,
            "a wrong result"
        );
    }

    let mut compare = |work: &str,
                       trial: &dyn Fn(&mut dyn Rival) -> f64,
                       targets: [Option<f64>; 2]| {
        let [ours, raw, wgpu] =
            medians([&mut || trial(&mut ours), &mut || trial(&mut raw), &mut || trial(&mut wgpu)]);
        for ((peer, theirs), target) in [("ash", raw), ("wgpu", wgpu)].into_iter().zip(targets) {
            let row = report.add(work, "µs", ours / 1e3).beside(peer, theirs / 1e3);
            if let Some(least) = target {
                row.ratio_at_least(least);
            }
        }
    };
    let cpu_time =
        |work: &mut dyn FnMut()| cpu_time_per_operation(3 * BATCH, || (0..3).for_each(|_| work()));
    let round_trips =
        |rival: &mut dyn Rival| repeat(500, || rival.round_trip(&x, &mut [0.0; PAGE]));
    let transfers =
        |rival: &mut dyn Rival| repeat(1, || rival.up_and_down(&large, &mut back.borrow_mut()));
    let name = &device.properties().name;
    compare(
        &format!("small dispatch and wait, on {name}"),
        &|rival| repeat(500, || rival.dispatch()),
        [Some(0.8), None],
    );
    compare("upload 4 KiB, dispatch, read back", &round_trips, [Some(0.8), Some(1.8)]);
    compare(
        "one of 1,000 launches, CPU time",
        &|rival| cpu_time(&mut || rival.launches()),
        [None, Some(2.0)],
    );
    let elapsed = |rival: &mut dyn Rival| repeat(1, || rival.launches()) / BATCH as f64;
    compare("the same, elapsed time", &elapsed, [None, None]);
    compare(
        "temporary, upload, dispatch, drop, CPU time",
        &|rival| cpu_time(&mut || rival.temporaries(&x)),
        [None, Some(2.5)],
    );
    compare("64 MiB up and down, staged", &transfers, [Some(0.9), None]);
    Ok(())
}
