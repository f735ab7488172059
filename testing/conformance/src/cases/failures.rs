//! Rule 4: a failed call gives back all it took.

use crate::rig::{MIB, Rig, RigFactory, kind_of};
use offload_rt::{Diagnostics, ErrorKind, Options, Result};
use std::panic::resume_unwind;

cases!(
    failing_each_driver_call_in_turn_leaks_nothing,
    a_failed_submit_leaves_no_operation_to_wait_for,
    memory_is_quarantined_after_a_failed_wait,
    a_failed_clean_up_is_reported_with_its_cause,
    a_panicking_callback_is_an_error_that_names_its_queue_and_operations,
    device_loss_is_sticky_and_releases_pending_memory,
    with_diagnostics_a_loss_lists_the_last_kernels,
    a_fault_reaches_the_users_of_its_results_but_not_of_its_memory,
    synchronizing_a_device_reports_the_fault_of_a_dropped_queue_once,
    a_callback_does_not_run_on_the_results_of_failed_work,
    a_later_fault_does_not_hide_an_inherited_one,
);

/// Makes every kind of call at least once.
fn make_every_call(rig: &Rig<'_>) -> Result<()> {
    let (first, second, saxpy) = (rig.device.queue()?, rig.device.queue()?, rig.saxpy()?);
    let (x, mut y) = (first.upload(&[2.0; 100])?, second.zeros(100)?);
    let start = rig.device.properties().timing.then(|| first.timestamp()).transpose()?;
    first.launch(&saxpy, 100, (3.0, &x, &mut y))?;
    first.callback(|| {})?;
    second.write(y.slice_mut(..1)?, &[1.0])?;
    start.map(|start| first.timestamp()?.elapsed_since(&start)).transpose()?;
    drop((x, first, saxpy, second.zeros::<u8>(3 * MIB)?));
    let far = rig.second_device()?.queue()?;
    let mut copy = far.zeros(100)?;
    far.copy_from_peer(&mut copy, &y)?;
    assert_eq!(far.download(copy.slice(..2)?)?.wait()?, [1.0, 6.0]);
    let mut last = [0.0];
    second.scope(|scope| scope.read(&mut last, y.slice(99..)?))?;
    assert_eq!(last, [6.0]);
    rig.device.synchronize()?;
    rig.device.trim().map(drop)
}

fn failing_each_driver_call_in_turn_leaks_nothing(rigs: &RigFactory) -> Result<()> {
    for spared in 0.. {
        let rig = match rigs.rig_with(Options::new(), |controls| controls.fail_after(spared)) {
            Err(error) if error.to_string().contains("injected") => continue,
            rig => rig?,
        };
        if let Err(error) = make_every_call(&rig) {
            assert_eq!(error.native_code(), Some(999), "after {spared} calls: {error}");
            make_every_call(&rig)?;
            rig.second_device()?.synchronize()?;
            assert_eq!(rig.total(|stats| stats.live_bytes + stats.pending_bytes), 0);
        }
        let ended = rig.context.shutdown();
        assert_eq!(rig.controls.handles(), 0, "after {spared} calls: {:?}", rig.controls);
        if rig.controls.stop_failing() == 0 {
            assert!(spared > 40, "only {spared} calls were made");
            return ended;
        }
    }
    unreachable!("the calls have an end")
}

fn a_failed_submit_leaves_no_operation_to_wait_for(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let mut buffer = queue.zeros::<u8>(1)?;
    let before = queue.event()?.sync_point();
    rig.controls.fail_next("fill", 1);
    assert_eq!(kind_of(queue.fill(&mut buffer, 1)), ErrorKind::Driver);
    assert_eq!(queue.event()?.sync_point(), before);
    assert_eq!(queue.download(&buffer)?.wait()?, [0]);
    Ok(())
}

fn memory_is_quarantined_after_a_failed_wait(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let hold = queue.hold();
    drop(queue.zeros::<u8>(MIB)?);
    rig.controls.fail_next("wait", 1);
    let error = queue.synchronize().unwrap_err().to_string();
    assert!(error.contains(&queue.raw().id().to_string()) && error.contains("#1 fill"), "{error}");
    assert_eq!((rig.device.trim()?, rig.stats().pending_bytes), (0, MIB as u64));
    drop(hold);
    queue.synchronize()?;
    assert_eq!(rig.stats().pending_bytes, 0);
    Ok(())
}

fn a_failed_clean_up_is_reported_with_its_cause(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(16 * MIB)?;
    drop(rig.device.pinned::<u8>(12 * MIB)?);
    rig.controls.fail_next("free", 1);
    rig.controls.fail_next("unmap", 1);
    let error = rig.device.shared::<u8>(12 * MIB).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert_eq!(
        error.others().iter().map(|other| other.native_code()).collect::<Vec<_>>(),
        [Some(999)]
    );
    rig.controls.stop_failing();
    Ok(())
}

fn a_panicking_callback_is_an_error_that_names_its_queue_and_operations(
    rigs: &RigFactory,
) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, other, saxpy) = (rig.queue()?, rig.queue()?, rig.saxpy()?);
    let (x, mut y) = (queue.zeros(1)?, queue.zeros(1)?);
    let before = queue.event()?;
    before.wait()?;
    let hold = queue.hold();
    queue.launch(&saxpy, 1, (1.0, &x, &mut y))?;
    queue.callback(|| resume_unwind(Box::new("on purpose")))?;
    queue.fill(&mut y, 1.0)?;
    drop(hold);

    let error = queue.synchronize().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault);
    for part in ["on purpose", &queue.raw().id().to_string(), ": #3 launch of saxpy, #4 callback"] {
        assert!(error.to_string().contains(part), "{error}");
    }
    before.wait()?;
    assert_eq!(kind_of(queue.zeros::<u8>(1)), ErrorKind::Fault);
    assert_eq!(kind_of(other.download(&y)), ErrorKind::Fault);
    assert_eq!(other.download(&x)?.wait()?, [0.0]);
    drop((x, y));
    assert_eq!(rig.total(|stats| stats.live_bytes + stats.pending_bytes), 0);
    Ok(())
}

fn device_loss_is_sticky_and_releases_pending_memory(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, idle) = (rig.queue()?, rig.queue()?);
    let mut pinned = rig.device.pinned::<u8>(1)?;
    drop(queue.zeros::<u8>(MIB)?);
    queue.fill(&mut pinned, 1)?;
    rig.controls.lose_devices();
    assert_eq!(kind_of(queue.synchronize()), ErrorKind::DeviceLost);
    assert_eq!(rig.stats().pending_bytes, 0);
    assert_eq!(kind_of(pinned.read()), ErrorKind::DeviceLost);
    assert_eq!(kind_of(idle.callback(|| {})), ErrorKind::DeviceLost);
    assert_eq!(kind_of(rig.device.pinned::<u8>(1)), ErrorKind::DeviceLost);
    assert_eq!(kind_of(rig.device.queue()), ErrorKind::DeviceLost);
    Ok(())
}

fn with_diagnostics_a_loss_lists_the_last_kernels(rigs: &RigFactory) -> Result<()> {
    let diagnostics = Diagnostics::builder().misuse_reports().start()?;
    let rig = rigs.rig_with(Options::new().diagnostics(&diagnostics), |_| {})?;
    let (queue, other, saxpy) = (rig.queue()?, rig.queue()?, rig.saxpy()?);
    queue.launch(&saxpy, 1, (1.0, &queue.zeros(1)?, &mut queue.zeros(1)?))?;
    rig.controls.lose_devices();
    for loss in [queue.synchronize(), other.callback(|| {})].map(Result::unwrap_err) {
        assert!(
            loss.report().is_some_and(|report| report.contains("\"saxpy\" on queue")),
            "{loss}"
        );
    }
    Ok(())
}

fn a_fault_reaches_the_users_of_its_results_but_not_of_its_memory(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(32 * MIB)?;
    let (failing, reader, heir) = (rig.queue()?, rig.queue()?, rig.queue()?);
    let hold = failing.hold();
    failing.callback(|| resume_unwind(Box::new("on purpose")))?;
    let (result, scratch) = (failing.zeros::<u8>(1)?, failing.zeros::<u8>(20 * MIB)?);
    let download = reader.download(&result)?;
    drop(scratch);
    let inherited = heir.zeros::<u8>(20 * MIB)?;
    drop(hold);
    assert_eq!(kind_of(download.wait()), ErrorKind::Fault);
    assert_eq!(heir.download(inherited.slice(..1)?)?.wait()?, [0]);
    Ok(())
}

fn synchronizing_a_device_reports_the_fault_of_a_dropped_queue_once(
    rigs: &RigFactory,
) -> Result<()> {
    let rig = rigs.rig()?;
    for pause in [0, 20].map(std::time::Duration::from_millis) {
        let queue = rig.queue()?;
        queue.callback(|| resume_unwind(Box::new("on purpose")))?;
        std::thread::sleep(pause);
        drop(queue);
        assert_eq!(kind_of(rig.device.synchronize()), ErrorKind::Fault);
        rig.device.synchronize()?;
    }
    Ok(())
}

fn a_callback_does_not_run_on_the_results_of_failed_work(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (failing, publisher, (publish, published)) =
        (rig.queue()?, rig.queue()?, std::sync::mpsc::channel());
    let hold = failing.hold();
    failing.callback(|| resume_unwind(Box::new("on purpose")))?;
    publisher.wait_for(&failing.event()?)?;
    publisher.callback(move || publish.send(()).unwrap())?;
    drop(hold);
    assert!(published.recv().is_err());
    Ok(())
}

fn a_later_fault_does_not_hide_an_inherited_one(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (failing, dependant) = (rig.queue()?, rig.queue()?);
    let hold = failing.hold();
    failing.callback(|| resume_unwind(Box::new("first")))?;
    let download = dependant.download(&failing.zeros::<u8>(1)?)?;
    dependant.callback(|| resume_unwind(Box::new("second")))?;
    drop(hold);
    assert_eq!(kind_of(dependant.synchronize()), ErrorKind::Fault);
    assert_eq!(kind_of(download.wait()), ErrorKind::Fault);
    Ok(())
}
