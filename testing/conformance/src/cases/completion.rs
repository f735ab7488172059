//! Polls, waits, futures, callbacks and order between queues.

use crate::rig::{RigFactory, blocks_on_hold, eventually};
use offload_rt::{Progress, Result};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc::channel};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

cases!(
    held_work_is_pending_to_polls_and_timed_waits,
    polling_alone_completes_work,
    an_event_is_not_delayed_by_later_work,
    a_wait_is_not_delayed_by_a_later_callback_or_queue_wait,
    events_outlive_their_queue,
    a_queue_waits_for_another_queues_event,
    futures_are_woken_once_by_completion,
    futures_complete_in_any_order_of_awaiting,
    callbacks_run_between_earlier_and_later_work,
    timestamps_measure_the_work_between_them,
);

fn held_work_is_pending_to_polls_and_timed_waits(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    assert_eq!(queue.poll()?, Progress::Complete);
    let hold = queue.hold();
    let _buffer = queue.zeros::<u8>(1)?;
    let event = queue.event()?;
    assert_eq!(event.poll()?, Progress::Pending);
    assert_eq!(event.wait_timeout(Duration::ZERO)?, Progress::Pending);
    assert_eq!(event.wait_timeout(Duration::from_millis(5))?, Progress::Pending);
    assert_eq!(blocks_on_hold(hold, || event.wait_timeout(Duration::MAX))?, Progress::Complete);
    Ok(())
}

fn polling_alone_completes_work(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    for _ in 0..20 {
        let _buffer = queue.zeros::<u8>(1)?;
        assert!(eventually(|| queue.poll().unwrap().is_complete()));
    }
    Ok(())
}

fn an_event_is_not_delayed_by_later_work(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let mut buffer = queue.upload(&[1u8])?;
    let (event, download) = (queue.event()?, queue.download(&buffer)?);
    let _hold = queue.hold();
    queue.fill(&mut buffer, 2)?;
    event.wait()?;
    assert_eq!(download.wait()?, [1]);
    Ok(())
}

fn a_wait_is_not_delayed_by_a_later_callback_or_queue_wait(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, held) = (rig.queue()?, rig.queue()?);
    let mut pinned = rig.device.pinned::<u8>(1)?;
    let (release, blocked) = channel::<()>();
    queue.fill(&mut pinned, 1)?;
    queue.callback(move || _ = blocked.recv())?;
    assert_eq!(pinned.read()?, [1]);
    drop(release);

    let _hold = held.hold();
    let _buffer = held.zeros::<u8>(1)?;
    queue.fill(&mut pinned, 2)?;
    queue.wait_for(&held.event()?)?;
    assert_eq!(pinned.read()?, [2]);
    Ok(())
}

fn events_outlive_their_queue(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let hold = queue.hold();
    let buffer = queue.zeros::<u8>(3)?;
    let (event, download) = (queue.event()?, queue.download(&buffer)?);
    drop((queue, buffer, rig));
    assert_eq!(event.poll()?, Progress::Pending);
    blocks_on_hold(hold, || event.wait())?;
    assert_eq!(download.wait()?, [0; 3]);
    Ok(())
}

fn a_queue_waits_for_another_queues_event(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (first, second) = (rig.queue()?, rig.queue()?);
    let hold = first.hold();
    let _buffer = first.zeros::<u8>(1)?;
    second.wait_for(&first.event()?)?;
    second.wait_for(&second.event()?)?;
    blocks_on_hold(hold, || second.synchronize())
}

fn futures_are_woken_once_by_completion(rigs: &RigFactory) -> Result<()> {
    struct Counter(AtomicUsize);
    impl Wake for Counter {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, SeqCst);
        }
    }
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let hold = queue.hold();
    let mut download = Box::pin(queue.download(&queue.upload(&[4u8])?)?);
    let wakes = Arc::new(Counter(AtomicUsize::new(0)));
    let waker = Waker::from(Arc::clone(&wakes));
    assert!(download.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    assert!(download.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    std::thread::sleep(Duration::from_millis(20));
    assert_eq!(wakes.0.load(SeqCst), 0);
    drop(hold);
    assert!(eventually(|| wakes.0.load(SeqCst) == 1));
    assert_eq!(pollster::block_on(download)?, [4]);
    Ok(())
}

fn futures_complete_in_any_order_of_awaiting(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let first_hold = queue.hold();
    let mut buffer = queue.zeros::<u8>(1)?;
    let early = queue.event()?;
    let second_hold = queue.hold();
    queue.fill(&mut buffer, 1)?;
    let mut late = Box::pin(queue.event()?.into_future());
    assert!(late.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    blocks_on_hold(first_hold, || pollster::block_on(early))?;
    blocks_on_hold(second_hold, || pollster::block_on(late))
}

fn callbacks_run_between_earlier_and_later_work(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let mut cell = rig.device.pinned::<u32>(1)?;
    let address = rig.device.raw().lookup(cell.address())?.host.unwrap();
    let (report, seen) = channel();
    for value in 1..=40 {
        let report = report.clone();
        queue.fill(&mut cell, value)?;
        queue.callback(move || {
            std::thread::yield_now();
            // SAFETY: the queue runs nothing else meanwhile, and is drained before `cell` goes.
            report.send(unsafe { address.as_ptr().cast::<u32>().read() }).unwrap();
        })?;
    }
    queue.synchronize()?;
    assert!(seen.try_iter().eq(1..=40));
    Ok(())
}

fn timestamps_measure_the_work_between_them(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let (pause, outside) = (Duration::from_millis(20), std::time::Instant::now());
    let start = queue.timestamp()?;
    queue.callback(move || std::thread::sleep(pause))?;
    let end = queue.timestamp()?;
    let elapsed = end.elapsed_since(&start)?;
    // The two clocks may differ a little in rate.
    assert!(pause / 2 <= elapsed && elapsed <= 2 * outside.elapsed(), "{elapsed:?}");
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    Ok(())
}
