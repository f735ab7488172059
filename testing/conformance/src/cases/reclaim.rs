//! Rule 1: any sight of completion reclaims, and memory always comes back.

use crate::rig::{MIB, Rig, RigFactory, RigQueue, eventually};
use offload_rt::{Options, Progress, Result};
use std::time::Duration;

cases!(
    each_way_of_seeing_completion_reclaims_every_kind,
    a_later_allocation_reclaims_work_that_nobody_looked_at,
    work_submitted_after_an_event_keeps_its_memory_when_the_event_is_polled,
    polled_work_releases_its_temporaries,
    work_that_is_never_polled_keeps_memory_bounded,
    dropping_a_buffer_calls_no_driver,
    trim_returns_every_idle_byte_of_every_thread,
    a_steady_loop_makes_no_driver_object,
    unpolled_events_and_callbacks_are_recycled,
);

const ACQUISITIONS: &[&str] = &["allocate", "reserve", "map"];

fn drop_every_kind_in_flight(rig: &Rig<'_>, queue: &RigQueue, len: usize) -> Result<()> {
    queue.fill(&mut rig.device.pinned::<u8>(len)?, 1)?;
    queue.fill(&mut rig.device.shared::<u8>(len)?, 1)?;
    queue.zeros::<u8>(len).map(drop)
}

fn each_way_of_seeing_completion_reclaims_every_kind(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let ways: [&dyn Fn() -> Result<()>; 5] = [
        &|| queue.synchronize(),
        &|| rig.device.synchronize(),
        &|| queue.event()?.wait_timeout(Duration::from_secs(60)).map(drop),
        &|| pollster::block_on(queue.event()?),
        &|| {
            assert!(eventually(|| queue.poll().unwrap().is_complete()));
            Ok(())
        },
    ];
    for see_completion in ways {
        let hold = queue.hold();
        drop_every_kind_in_flight(&rig, &queue, 100)?;
        assert_eq!(queue.poll()?, Progress::Pending);
        assert_eq!(rig.total(|stats| stats.pending_bytes), 300);
        drop(hold);
        see_completion()?;
        assert_eq!(rig.total(|stats| stats.pending_bytes + stats.live_bytes), 0);
    }
    Ok(())
}

fn a_later_allocation_reclaims_work_that_nobody_looked_at(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    queue.fill(&mut rig.device.pinned::<u8>(2 * MIB)?, 1)?;
    let mut kept = Vec::new();
    assert!(eventually(|| {
        kept.push(rig.device.pinned::<u8>(MIB).unwrap());
        std::thread::sleep(Duration::from_millis(20));
        rig.total(|stats| stats.pending_bytes) == 0
    }));
    Ok(())
}

fn work_submitted_after_an_event_keeps_its_memory_when_the_event_is_polled(
    rigs: &RigFactory,
) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    drop_every_kind_in_flight(&rig, &queue, 100)?;
    let (event, _hold) = (queue.event()?, queue.hold());
    drop_every_kind_in_flight(&rig, &queue, 5000)?;
    assert!(eventually(|| event.poll().unwrap().is_complete()));
    assert_eq!(rig.total(|stats| stats.pending_bytes), 15_000);
    Ok(())
}

/// Up to 100,000 launches, with a temporary of every kind. Even a tenth of them would take 120 MB
/// if none returned.
fn churn(rig: &Rig<'_>, mut after_each: impl FnMut(&RigQueue) -> Result<()>) -> Result<()> {
    let (queue, saxpy) = (rig.queue()?, rig.saxpy()?);
    for _ in 0..rig.rigs.long_loop(50_000) {
        let (pinned, mut shared) = (rig.device.pinned(2048)?, rig.device.shared(2048)?);
        // SAFETY: the launch below covers only the element that the copy has written.
        let mut temporary = unsafe { queue.uninitialized(2048) }?;
        queue.copy(temporary.slice_mut(..1)?, pinned.slice(..1)?)?;
        queue.launch(&saxpy, 1, (1.0, &pinned, &mut temporary))?;
        queue.launch(&saxpy, 1, (1.0, &temporary, &mut shared))?;
        after_each(&queue)?;
    }
    Ok(())
}

fn polled_work_releases_its_temporaries(rigs: &RigFactory) -> Result<()> {
    // With no limit to make allocation wait, only the polls can bring memory back.
    let rig = rigs.rig_with(Options::new().pending_limit(u64::MAX), |_| {})?;
    let mut rounds = 0;
    churn(&rig, |queue| {
        rounds += 1;
        while rounds % 100 == 0 && !queue.poll()?.is_complete() {
            std::thread::yield_now();
        }
        Ok(())
    })?;
    assert_eq!(rig.controls.calls(&["wait"]), 0);
    assert!(rig.controls.peak_bytes() <= 12 * MIB as u64, "{}", rig.controls.peak_bytes());
    Ok(())
}

fn work_that_is_never_polled_keeps_memory_bounded(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig_with(Options::new().pending_limit(4 * MIB as u64), |_| {})?;
    churn(&rig, |_| Ok(()))?;
    assert!(rig.controls.peak_bytes() <= 24 * MIB as u64, "{}", rig.controls.peak_bytes());
    Ok(())
}

fn dropping_a_buffer_calls_no_driver(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let idle = (rig.device.pinned::<u8>(40 * MIB)?, rig.device.shared::<u8>(1)?);
    let _hold = queue.hold();
    let busy: Vec<_> = (0..200).map(|_| queue.zeros::<u8>(MIB / 4)).collect::<Result<_>>()?;
    let calls = rig.controls.total_calls();
    drop((idle, busy));
    assert_eq!(rig.controls.total_calls(), calls);
    Ok(())
}

fn trim_returns_every_idle_byte_of_every_thread(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, trimmed) = (rig.queue()?, std::sync::Barrier::new(2));
    std::thread::scope(|threads| {
        threads.spawn(|| {
            for len in [3 * MIB, 300_000, 30_000, 300, 1] {
                drop_every_kind_in_flight(&rig, &queue, len).unwrap();
            }
            queue.synchronize().unwrap();
            trimmed.wait();
            trimmed.wait();
        });
        trimmed.wait();
        let cached = rig.total(|stats| stats.thread_cached_bytes);
        let (reserved, returned) = (rig.total(|stats| stats.reserved_bytes), rig.device.trim());
        trimmed.wait();
        assert!(cached > 0);
        assert_eq!(returned.unwrap(), reserved);
    });
    assert_eq!(rig.controls.handles_of("memory"), 0);
    Ok(())
}

fn a_steady_loop_makes_no_driver_object(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, saxpy) = (rig.queue()?, rig.saxpy()?);
    let round = || {
        for len in [10, 5000, 300_000, MIB] {
            let (x, mut y) = (rig.device.pinned(len)?, queue.zeros(len)?);
            queue.launch(&saxpy, 10, (1.0, &x, &mut y))?;
            queue.launch(&saxpy, 10, (1.0, &y, &mut rig.device.shared(len)?))?;
            queue.synchronize()?;
        }
        Ok(())
    };
    (0..3).try_for_each(|_| round())?;
    let made = || rig.controls.calls(ACQUISITIONS) + rig.controls.calls(&["create_event"]);
    let warm = made();
    (0..50).try_for_each(|_| round())?;
    assert_eq!(made(), warm);

    // Never waiting, a queue goes round on its own pending block, and records no event for it.
    let x = queue.zeros(10)?;
    drop(queue.zeros::<f32>(MIB)?);
    let calls = rig.controls.total_calls();
    (0..500).try_for_each(|_| queue.launch(&saxpy, 10, (1.0, &x, &mut queue.zeros(MIB)?)))?;
    assert_eq!(rig.controls.total_calls(), calls + 1000);
    Ok(())
}

fn unpolled_events_and_callbacks_are_recycled(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, (report, ran)) = (rig.queue()?, std::sync::mpsc::channel());
    for _ in 0..1000 {
        let report = report.clone();
        queue.callback(move || report.send(()).unwrap())?;
        drop(queue.event()?);
        ran.recv().unwrap();
    }
    assert!(rig.controls.handles_of("event") < 100);
    Ok(())
}
