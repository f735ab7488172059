//! A call waits only for the work that it depends on, and is refused only if that would deadlock.

use crate::rig::{MIB, RigFactory, blocks_on_hold, eventually, kind_of};
use offload_rt::{ErrorKind, MemoryKind, Options, Result};
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier};
use std::task::{Context, Wake, Waker};
use std::thread;

cases!(
    a_queue_far_behind_makes_no_other_wait,
    the_feeder_of_a_stalled_queue_gets_on,
    a_wait_for_a_host_visible_buffer_is_not_one_for_later_work,
    work_starts_though_nobody_looks,
    waiting_for_any_devices_event_does_not_block_the_caller,
    a_callback_cannot_wait_for_its_own_queue,
    a_callback_cannot_wait_for_a_queue_that_waits_for_it,
    of_two_callbacks_that_wait_for_each_other_one_is_refused,
    a_callback_can_wait_for_everything_else,
    a_callback_short_of_memory_waits_for_other_queues_only,
    a_waker_short_of_memory_waits_for_its_own_queue,
    a_callback_has_a_thread_and_a_stack_of_its_own,
);

fn a_queue_far_behind_makes_no_other_wait(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig_with(Options::new().pending_limit(4 * MIB as u64), |_| {})?;
    let (behind, other) = (rig.queue()?, rig.queue()?);
    let _hold = behind.hold();
    let (mut on_device, mut pinned) = (behind.zeros(8 * MIB)?, rig.device.pinned(8 * MIB)?);
    behind.copy(&mut pinned, &on_device)?;
    behind.fill(&mut on_device, 1u8)?;
    drop((on_device, pinned));

    let kept = (other.upload(&vec![7u8; 2 * MIB])?, other.zeros::<u8>(2 * MIB)?);
    let _pinned = rig.device.pinned::<u8>(2 * MIB)?;
    assert_eq!(rig.controls.calls(&["wait"]), 0);
    assert_eq!(other.download(kept.0.slice(..2)?)?.wait()?, [7; 2]);
    Ok(())
}

fn the_feeder_of_a_stalled_queue_gets_on(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig_with(Options::new().pending_limit(5 * MIB as u64), |_| {})?;
    let (queue, (_release, blocked)) = (rig.queue()?, channel::<()>());
    queue.callback(move || _ = blocked.recv())?;
    // The first wait is a submit's, and the second an allocation's.
    (0..4).try_for_each(|_| queue.fill(&mut rig.device.pinned::<u8>(2 * MIB)?, 1))?;
    drop(queue.zeros::<u8>(12 * MIB)?);
    queue.zeros::<u8>(14 * MIB)?;
    assert!(rig.controls.calls(&["wait"]) >= 2);
    Ok(())
}

fn a_wait_for_a_host_visible_buffer_is_not_one_for_later_work(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, saxpy) = (rig.queue()?, rig.saxpy()?);
    let (mut pinned, mut shared) = (rig.device.pinned(1)?, rig.device.shared(1)?);
    let (x, mut y) = (queue.upload(&[1.0])?, queue.zeros(1)?);
    queue.fill(&mut pinned, 3.0)?;
    queue.launch(&saxpy, 1, (2.0, &pinned, &mut shared))?;
    let _hold = queue.hold();
    queue.launch(&saxpy, 1, (1.0, &x, &mut y))?;
    assert_eq!((pinned.write()?[0], shared.read()?[0]), (3.0, 6.0));
    Ok(())
}

fn work_starts_though_nobody_looks(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, word) = (rig.queue()?, rig.device.pinned::<u32>(1)?);
    let host = rig.device.raw().lookup(word.address())?.host.unwrap();
    // SAFETY: the word is aligned, and outlives this reference.
    let watched = unsafe { AtomicU32::from_ptr(host.as_ptr().cast()) };
    for value in 1..=3u32 {
        // SAFETY: the word is only watched meanwhile. A raw fill records no marker.
        unsafe { queue.raw().fill(word.address(), &value.to_ne_bytes(), 4) }?;
        assert!(eventually(|| watched.load(Relaxed) == value));
    }
    assert_eq!(rig.controls.calls(&["record", "poll", "wait"]), 0);
    queue.synchronize()
}

fn waiting_for_any_devices_event_does_not_block_the_caller(rigs: &RigFactory) -> Result<()> {
    let (rig, foreign) = (rigs.rig()?, rigs.rig()?);
    let queue = rig.queue()?;
    for awaited in
        [rig.queue_on(&rig.second_device().unwrap_or(rig.device.clone()))?, foreign.queue()?]
    {
        let hold = awaited.hold();
        let _buffer = awaited.zeros::<u8>(1)?;
        queue.wait_for(&awaited.event()?)?;
        blocks_on_hold(hold, || queue.synchronize())?;
    }
    Ok(())
}

fn a_callback_cannot_wait_for_its_own_queue(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, context) = (Arc::new(rig.device.queue()?), rig.context.clone());
    let (own, (report, seen)) = (Arc::clone(&queue), channel());
    queue.callback(move || {
        // Submitting is allowed, and makes sure that there is something to wait for.
        let buffer = own.zeros::<u8>(1).unwrap();
        let waits = [
            own.synchronize(),
            pollster::block_on(own.download(&buffer).unwrap()).map(drop),
            own.read(&mut [0], &buffer),
            own.scope(|_| Ok(())),
            context.shutdown(),
        ];
        report.send(waits.map(kind_of)).unwrap();
    })?;
    assert_eq!(seen.recv().unwrap(), [ErrorKind::WouldDeadlock; 5]);
    // Also when the callback starts before its own submit has returned.
    for _ in 0..200 {
        let (own, (report, seen)) = (Arc::clone(&queue), channel());
        queue.callback(move || report.send(own.synchronize()).unwrap())?;
        assert_eq!(kind_of(seen.recv().unwrap()), ErrorKind::WouldDeadlock);
    }
    queue.synchronize()
}

fn a_callback_cannot_wait_for_a_queue_that_waits_for_it(rigs: &RigFactory) -> Result<()> {
    let (rig, foreign) = (rigs.rig()?, rigs.rig()?);
    let (queue, between, last) = (rig.queue()?, rig.queue()?, foreign.device.queue()?);
    let ((send, receive), (report, seen)) = (channel::<offload_rt::Event>(), channel());
    queue.callback(move || {
        let event = receive.recv().unwrap();
        report.send([event.wait(), pollster::block_on(event)].map(kind_of)).unwrap();
    })?;
    between.wait_for(&queue.event()?)?;
    last.wait_for(&between.event()?)?;
    send.send(last.event()?).unwrap();
    assert_eq!(seen.recv().unwrap(), [ErrorKind::WouldDeadlock; 2]);
    last.synchronize()
}

fn of_two_callbacks_that_wait_for_each_other_one_is_refused(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queues = Arc::new([rig.device.queue()?, rig.device.queue()?]);
    let (all_submitted, (report, seen)) = (Arc::new(Barrier::new(3)), channel());
    for own in 0..2 {
        let (both, ready, report) = (queues.clone(), all_submitted.clone(), report.clone());
        queues[own].callback(move || {
            ready.wait();
            let other = both[1 - own].event().unwrap();
            report.send(if own == 0 { other.wait() } else { pollster::block_on(other) }).unwrap();
        })?;
    }
    all_submitted.wait();
    let errors = Vec::from_iter(seen.iter().take(2).filter_map(Result::err));
    assert!(!errors.is_empty() && errors.iter().all(|it| it.kind() == ErrorKind::WouldDeadlock));
    rig.device.synchronize()
}

fn a_callback_can_wait_for_everything_else(rigs: &RigFactory) -> Result<()> {
    let (rig, foreign) = (rigs.rig()?, rigs.rig()?.context);
    let (queue, other, (report, seen)) = (rig.queue()?, rig.queue()?, channel());
    let hold = other.hold();
    let (buffer, mut earlier) = (other.zeros::<u8>(2)?, rig.device.pinned::<u8>(1)?);
    queue.fill(&mut earlier, 5)?;
    let waits = move || {
        let mut lent = [1; 2];
        other.scope(|scope| scope.read(&mut lent, &buffer))?;
        let awaited = pollster::block_on(other.download(&buffer)?)?;
        foreign.shutdown()?;
        Ok((lent, awaited, earlier.read()?[0]))
    };
    queue.callback(move || report.send(waits()).unwrap())?;
    let outcome: Result<_> = blocks_on_hold(hold, move || seen.recv().unwrap());
    assert_eq!(outcome?, ([0; 2], vec![0; 2], 5));
    queue.synchronize()
}

fn a_callback_short_of_memory_waits_for_other_queues_only(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(32 * MIB)?;
    let (queue, other) = (Arc::new(rig.device.queue()?), rig.queue()?);
    let unrelated = rig.queue()?;
    let (hold, _stalled) = (other.hold(), unrelated.hold());
    let _busy = unrelated.zeros::<u8>(1)?;
    other.fill(&mut rig.device.pinned::<u8>(20 * MIB)?, 1)?;
    let (own, (report, seen)) = (Arc::clone(&queue), channel());
    queue.callback(move || {
        let allocate = || own.device().pinned::<u8>(20 * MIB);
        let first = allocate().and_then(|mut buffer| own.fill(&mut buffer, 2));
        report.send((first, kind_of(allocate()))).unwrap();
    })?;
    let (first, second) = blocks_on_hold(hold, move || seen.recv().unwrap());
    assert_eq!(second, ErrorKind::OutOfMemory);
    queue.synchronize()?;
    assert_eq!(rig.device.stats(MemoryKind::Host).live_bytes, 0);
    first
}

fn a_waker_short_of_memory_waits_for_its_own_queue(rigs: &RigFactory) -> Result<()> {
    struct Allocates(offload_rt::Device, std::sync::mpsc::Sender<Result<()>>);
    impl Wake for Allocates {
        fn wake(self: Arc<Self>) {
            self.1.send(self.0.pinned::<u8>(20 * MIB).map(drop)).unwrap();
        }
    }
    let rig = rigs.capped_rig(32 * MIB)?;
    let (queue, (report, seen)) = (rig.queue()?, channel());
    let first_hold = queue.hold();
    let _buffer = queue.zeros::<u8>(1)?;
    let mut early = Box::pin(queue.event()?.into_future());
    let second_hold = queue.hold();
    queue.fill(&mut rig.device.pinned::<u8>(20 * MIB)?, 1)?;
    let waker = Waker::from(Arc::new(Allocates(rig.device.clone(), report)));
    assert!(early.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    drop(first_hold);
    blocks_on_hold(second_hold, move || seen.recv().unwrap())
}

fn a_callback_has_a_thread_and_a_stack_of_its_own(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, (report, ran_on)) = (rig.queue()?, channel());
    for _ in 0..50 {
        let report = report.clone();
        queue.callback(move || {
            let locals = [0u8; 6 * MIB];
            black_box(&locals);
            report.send(thread::current().id()).unwrap();
        })?;
        queue.synchronize()?;
        assert_ne!(ran_on.recv().unwrap(), thread::current().id());
    }
    Ok(())
}
