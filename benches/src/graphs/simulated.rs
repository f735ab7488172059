//! What a replay and a pitched copy ask of the simulated drivers. Their times would mean nothing.

use super::workload::{ARRAY_LEN, Launches, SHAPES};
use crate::report::Report;
use anyhow::Result;
use offload_rt::{Device, Pitch};
use offload_sim::{Face, Simulator};
use offload_testkit::bench::Bench;
use offload_testkit::heap::{CountingHeap, allocations_in};

#[global_allocator]
static HEAP: CountingHeap = CountingHeap;

/// Replays in a round, all in flight at once.
const IN_FLIGHT: u64 = 3;

pub fn run(report: &mut Report) -> Result<()> {
    for face in [Face::Cuda, Face::Hip, Face::LevelZero] {
        if let Err(why) = Simulator::private(face) {
            report.skip("graphs on a simulated driver", why);
            continue;
        }
        let bench = Bench::new(face);
        let device = bench.device()?;
        replays(report, &bench, &device)?;
        pitched_copies(report, &bench, &device)?;
    }
    Ok(())
}

fn replays(report: &mut Report, bench: &Bench, device: &Device) -> Result<()> {
    let mut launches = Launches::new(device, bench.saxpy(device)?)?;
    launches.check()?;
    let mut round = || {
        let (hold, mut heap) = (bench.driver.hold_streams(), 0);
        let calls = bench.calls_in(|| {
            heap = allocations_in(|| {
                (0..IN_FLIGHT).for_each(|_| launches.replay());
                offload_rt::Result::<()>::Ok(())
            })?;
            Ok(())
        });
        drop(hold);
        launches.wait();
        calls.map(|calls| (calls, heap))
    };
    round()?;
    let (calls, heap) = round()?;
    let count = |is_counted: &dyn Fn(&str) -> bool| -> u64 {
        calls.iter().filter(|(name, _)| is_counted(name)).map(|(_, count)| count).sum()
    };
    // Level Zero must first find a copy of the list that is idle.
    let submitting = count(&|name| !["zeEventQueryStatus", "zeEventHostReset"].contains(&name));
    let created = count(&|name| {
        ["Alloc", "alloc", "Create", "Instantiate"].iter().any(|it| name.contains(it))
    });
    let (name, each) = (bench.name(), |total: u64| total as f64 / IN_FLIGHT as f64);
    report
        .add(format!("a replay on simulated {name}"), "submitting calls", each(submitting))
        .at_most(1.0);
    report
        .add("the same, on the heap or in the driver", "allocations", each(heap + created))
        .at_most(0.0);
    Ok(())
}

fn pitched_copies(report: &mut Report, bench: &Bench, device: &Device) -> Result<()> {
    let queue = device.queue()?;
    let (array, mut most) = (queue.zeros::<f32>(ARRAY_LEN)?, 0);
    for shape in &SHAPES {
        let mut packed = queue.zeros(shape.floats())?;
        let calls = bench.calls_in(|| {
            queue.copy_pitched(
                &mut packed,
                Pitch::PACKED,
                &array,
                shape.array_pitch(),
                shape.extent,
            )
        })?;
        most = calls.values().sum::<u64>().max(most);
        queue.synchronize()?;
    }
    let work = format!("any of those faces or rows on simulated {}", bench.name());
    report.add(work, "driver calls", most as f64).at_most(1.0);
    Ok(())
}
