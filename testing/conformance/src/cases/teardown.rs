//! Rule 5: devices go down with their back end.

use crate::rig::{Rig, RigFactory, blocks_on_hold, eventually, kind_of};
use offload_rt::{ErrorKind, MemoryKind, Options, Result};
use std::any::Any;

cases!(
    making_a_context_calls_no_driver,
    every_drop_order_leaves_no_driver_object,
    the_last_handle_may_be_dropped_in_a_callback,
    shutdown_drains_releases_and_then_refuses,
    shutdown_keeps_memory_that_a_buffer_can_reach,
    shutdown_goes_on_past_errors_and_reports_them_all,
    shutdown_releases_memory_that_another_thread_is_reclaiming,
    shutdown_releases_memory_that_another_thread_is_trimming,
    shutdown_races_with_users_of_the_device,
);

fn making_a_context_calls_no_driver(rigs: &RigFactory) -> Result<()> {
    let (context, controls) = rigs.context(Options::new());
    assert_eq!(
        kind_of(context.raw().lookup(offload_rt::raw::DevicePtr(8))),
        ErrorKind::InvalidPointer
    );
    context.shutdown()?;
    assert_eq!(kind_of(context.device(rigs.subject.name)), ErrorKind::ShutDown);
    assert_eq!(controls.total_calls(), 0);
    Ok(())
}

fn every_drop_order_leaves_no_driver_object(rigs: &RigFactory) -> Result<()> {
    for mut order in 0..120 {
        let rig = rigs.rig()?;
        let (queue, saxpy) = (rig.device.queue()?, rig.saxpy()?);
        let (x, mut y) = (queue.zeros(8)?, queue.zeros(8)?);
        queue.launch(&saxpy, 8, (1.0, &x, &mut y))?;
        let (event, controls) = (queue.event()?, rig.controls);
        let device = (rig.context, rig.device);
        let mut handles: Vec<Box<dyn Any>> = vec![
            Box::new(device),
            Box::new(queue),
            Box::new(saxpy),
            Box::new((x, y)),
            Box::new(event),
        ];
        for left in (1..=handles.len()).rev() {
            assert_eq!(controls.handles_of("device"), 1);
            drop(handles.remove(order % left));
            order /= left;
        }
        assert_eq!(controls.handles(), 0);
        assert_eq!(controls.calls(&["create_event"]), controls.calls(&["destroy_event"]));
    }
    Ok(())
}

fn the_last_handle_may_be_dropped_in_a_callback(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, controls) = (rig.queue()?, rig.controls.clone());
    let hold = queue.hold();
    let buffer = queue.zeros::<u8>(1)?;
    queue.callback(move || drop(buffer))?;
    drop((queue, rig));
    drop(hold);
    assert!(eventually(|| controls.handles() == 0));
    Ok(())
}

fn shutdown_drains_releases_and_then_refuses(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, module) = (rig.queue()?, rig.module(&rig.device, "saxpy")?);
    let leaked = rig.device.raw().allocate(MemoryKind::Host, 100, 1)?;
    let hold = queue.hold();
    drop(queue.zeros::<u8>(1)?);
    let event = queue.event()?;
    blocks_on_hold(hold, || rig.context.shutdown())?;
    assert_eq!(rig.controls.handles(), 0);

    let calls = rig.controls.total_calls();
    event.wait()?;
    assert_eq!(kind_of(queue.callback(|| {})), ErrorKind::ShutDown);
    assert_eq!(kind_of(rig.device.queue()), ErrorKind::ShutDown);
    assert_eq!(kind_of(rig.device.pinned::<u8>(1)), ErrorKind::ShutDown);
    assert_eq!(kind_of(module.raw().global("counter")), ErrorKind::ShutDown);
    assert_eq!(kind_of(rig.context.raw().lookup(leaked)), ErrorKind::InvalidPointer);
    rig.context.shutdown()?;
    let controls = rig.controls.clone();
    drop((event, queue, module, rig));
    assert_eq!(controls.total_calls(), calls);
    Ok(())
}

fn shutdown_keeps_memory_that_a_buffer_can_reach(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let mut pinned = rig.device.pinned::<u8>(100)?;
    rig.queue()?.fill(&mut pinned, 3)?;
    let elements = pinned.read()?;
    rig.context.shutdown()?;
    assert_eq!((rig.controls.handles_of("queue"), rig.controls.handles_of("memory")), (0, 1));
    assert_eq!(elements, [3; 100]);
    Ok(())
}

fn shutdown_goes_on_past_errors_and_reports_them_all(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, _saxpy) = (rig.queue()?, rig.saxpy()?);
    drop(queue.zeros::<u8>(1)?);
    let failing = ["wait", "destroy_queue", "destroy_module", "destroy_event", "destroy_device"];
    failing.into_iter().for_each(|call| rig.controls.fail_next(call, 1));
    let error = rig.context.shutdown().unwrap_err();
    let calls = std::iter::once(&error).chain(error.others()).map(|error| error.call());
    assert_eq!(calls.collect::<Vec<_>>(), failing);
    assert_eq!(rig.controls.handles(), 0);
    Ok(())
}

/// Shuts down while `other` is inside one of the driver's `calls`.
fn shut_down_beside(rig: &Rig, calls: &[&'static str], other: impl FnOnce() + Send) -> Result<()> {
    let holds = Vec::from_iter(calls.iter().map(|call| rig.controls.hold_next(call)));
    let before = rig.controls.calls(calls);
    std::thread::scope(|threads| {
        threads.spawn(other);
        let is_inside = eventually(|| rig.controls.calls(calls) > before);
        let ended = blocks_on_hold(holds, || rig.context.shutdown());
        assert!(is_inside, "none of {calls:?} was called");
        ended
    })?;
    assert_eq!(rig.controls.handles(), 0, "{:?}", rig.controls);
    Ok(())
}

fn shutdown_releases_memory_that_another_thread_is_reclaiming(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, module) = (rig.queue()?, rig.module(&rig.device, "saxpy")?);
    let hold = queue.hold();
    let buffer = queue.zeros::<u8>(1)?;
    // Both wait for the same work, and the block is behind the module.
    drop((module, buffer));
    let event = queue.event()?;
    drop(hold);
    shut_down_beside(&rig, &["destroy_module"], || event.wait().unwrap())
}

fn shutdown_releases_memory_that_another_thread_is_trimming(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let allocate = |size| rig.device.raw().allocate(MemoryKind::Device, size, 1);
    for block in [allocate(1)?, allocate(32 << 20)?] {
        // SAFETY: no buffer owns it.
        unsafe { rig.device.raw().free(block) }?;
    }
    shut_down_beside(&rig, &["free", "unmap"], || _ = rig.device.raw().trim().unwrap())
}

fn shutdown_races_with_users_of_the_device(rigs: &RigFactory) -> Result<()> {
    for round in 0..20 {
        let rig = rigs.rig()?;
        let work = || -> Result<()> {
            loop {
                let (queue, saxpy) = (rig.device.queue()?, rig.saxpy()?);
                let (x, mut y) = (queue.upload(&[1.0; 300])?, queue.zeros(300)?);
                queue.launch(&saxpy, 300, (2.0, &x, &mut y))?;
                assert!(queue.download(&y)?.wait()? == [2.0; 300]);
            }
        };
        std::thread::scope(|threads| {
            let users = [threads.spawn(work), threads.spawn(work)];
            std::thread::sleep(std::time::Duration::from_micros(300 * round));
            let ended = rig.context.shutdown();
            assert_eq!(users.map(|user| kind_of(user.join().unwrap())), [ErrorKind::ShutDown; 2]);
            ended
        })?;
    }
    Ok(())
}
