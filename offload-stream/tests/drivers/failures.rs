//! A driver that fails, is lost, or has shut down.

use offload_rt::raw::HostPtr;
use offload_rt::{Context, ErrorKind, Growth, Options, Result, Unavailable};
use offload_sim::Face;
use offload_testkit::bench::{Bench, UNKNOWN, backend_at};
use std::path::Path;
use std::sync::mpsc::channel;

on_each_face!(
    failing_each_call_in_turn_leaks_nothing_and_holds_no_lock;
    a_fill_that_fails_halfway_has_stopped_when_it_says_so,
    a_fill_that_cannot_be_seen_to_stop_keeps_its_memory_and_gives_both_errors,
    a_submit_that_fails_behind_a_callback_is_the_queues_fault,
    loss_is_sticky_drops_callbacks_and_spares_the_other_device,
    a_driver_that_has_shut_down_is_released_in_silence,
    an_unknown_code_is_an_error_with_its_number,
    each_way_of_having_no_driver_gives_its_reason,
);

fn use_every_call(bench: &Bench, context: &Context, own: &mut [u8]) -> Result<()> {
    let (near, far) = (bench.open(context, 0)?, bench.open(context, 1)?);
    let (first, second, saxpy) = (near.queue()?, far.queue()?, bench.saxpy(&near)?);
    let (x, mut y) = (first.upload(&[2.0; 3000])?, first.zeros(3000)?);
    let (start, mut triples) = (first.timestamp()?, near.shared::<[u8; 3]>(5000)?);
    first.fill(&mut triples, [1, 2, 3])?;
    first.launch(&saxpy, 3000, (3.0, &x, &mut y))?;
    first.timestamp()?.elapsed_since(&start)?;
    first.callback(|| std::thread::sleep(std::time::Duration::from_millis(1)))?;
    first.launch(&saxpy, 3000, (1.0, &x, &mut y))?;
    let mut copy = second.zeros(3000)?;
    second.copy_from_peer(&mut copy, &y)?;
    assert_eq!(second.download(copy.slice(2999..)?)?.wait()?, [8.0]);
    assert_eq!(triples.read()?[4999], [1, 2, 3]);
    // SAFETY: `own` outlives the context, and the image is the suite's.
    unsafe {
        near.load(bench.image())?.raw().global("counter")?;
        let start = HostPtr::new(own.as_mut_ptr()).unwrap();
        if bench.face != Face::LevelZero {
            near.raw().end_import(near.raw().register_host(start, own.len() as u64)?)?;
        }
    }
    near.trim().map(drop)
}

fn failing_each_call_in_turn_leaks_nothing_and_holds_no_lock(face: Face) -> Result<()> {
    fail_each_call_in_turn(&Bench::new(face))
}

#[test]
fn with_chained_events_failing_each_call_in_turn_leaks_nothing() -> Result<()> {
    fail_each_call_in_turn(&Bench::older_level_zero())
}

fn fail_each_call_in_turn(bench: &Bench) -> Result<()> {
    let (mut own, mut injected) = ([[0; 4096]; 2], 0);
    for growth in [Growth::Chunks, Growth::VirtualMemory] {
        for spared in 0.. {
            let context = bench.context(Options::new().growth(growth));
            bench.driver.fail_after(spared, UNKNOWN);
            match use_every_call(bench, &context, &mut own[0]) {
                // Discovery happens once, so a context that it fails for stays without the device.
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    assert!(error.to_string().contains("999"), "{error}");
                }
                Err(error) => {
                    assert_eq!(error.native_code(), Some(999), "after {spared} calls: {error}");
                    let again = || use_every_call(bench, &context, &mut own[1]);
                    std::thread::scope(|threads| threads.spawn(again).join().unwrap())?;
                }
                Ok(()) => {}
            }
            let ended = context.shutdown();
            assert!(
                bench.driver.handles().is_empty(),
                "after {spared}: {:?}",
                bench.driver.handles()
            );
            if std::mem::replace(&mut injected, bench.driver.stop_failing()) == injected {
                assert!(spared > 100, "only {spared} calls were made");
                ended?;
                break;
            }
        }
    }
    Ok(())
}

fn a_fill_that_fails_halfway_has_stopped_when_it_says_so(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let queue = device.queue()?;
    // SAFETY: it is never read.
    let mut buffer = unsafe { queue.uninitialized::<u64>(1 << 20) }?;
    bench.driver.fail_next(bench.call("cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync"), 1, UNKNOWN);
    assert_eq!(queue.fill(&mut buffer, 1).unwrap_err().kind(), ErrorKind::Driver);
    drop(buffer);
    // The driver would flag a free under the fill's first part.
    assert!(device.trim()? >= 8 << 20);
    Ok(())
}

fn a_fill_that_cannot_be_seen_to_stop_keeps_its_memory_and_gives_both_errors(
    face: Face,
) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let queue = device.queue()?;
    let mut buffer = queue.zeros::<u64>(1 << 20)?;
    let copy = bench.call("cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync");
    let wait = bench.call("cuStreamQuery", "hipStreamQuery");
    let hold = bench.driver.hold_streams();
    bench.driver.fail_next(copy, 1, UNKNOWN);
    bench.driver.fail_next(wait, 2, UNKNOWN);
    queue.fill(&mut buffer, 1)?;
    drop(buffer);
    assert_eq!(device.trim()?, 0);
    drop(hold);
    let error = queue.synchronize().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault);
    assert!(error.to_string().contains(copy) && error.to_string().contains(wait), "{error}");
    assert!(device.trim()? >= 8 << 20);
    Ok(())
}

fn a_submit_that_fails_behind_a_callback_is_the_queues_fault(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let (queue, (release, blocked)) = (device.queue()?, channel::<()>());
    queue.callback(move || _ = blocked.recv())?;
    let before = queue.event()?;
    let buffer = queue.zeros::<u8>(1)?;
    bench.driver.fail_next(bench.call("cuMemsetD8Async", "hipMemsetD8Async"), 1, UNKNOWN);
    let download = queue.download(&buffer)?;
    drop(release);
    let error = download.wait().unwrap_err();
    assert_eq!((error.kind(), error.native_code()), (ErrorKind::Fault, Some(999)));
    before.wait()?;
    device.queue()?.zeros::<u8>(1).map(drop)
}

fn loss_is_sticky_drops_callbacks_and_spares_the_other_device(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let context = bench.context(Options::new());
    let (lost, spared) = (bench.open(&context, 0)?, bench.open(&context, 1)?);
    let (queue, other, (report, reports)) = (lost.queue()?, spared.queue()?, channel());
    let hold = bench.driver.hold_streams();
    let buffer = queue.zeros::<u8>(1 << 20)?;
    queue.callback(move || report.send(()).unwrap())?;
    bench.driver.lose_device(0, 700);
    drop(hold);
    assert!(reports.recv().is_err(), "the callback ran");
    let mut copy = other.zeros::<u8>(1 << 20)?;
    let copied = other.copy_from_peer(&mut copy, &buffer).and_then(|()| other.synchronize());
    assert!(copied.is_err());
    let error = queue.synchronize().unwrap_err();
    assert_eq!((error.kind(), error.native_code()), (ErrorKind::DeviceLost, Some(700)));
    assert_eq!(lost.queue().unwrap_err().kind(), ErrorKind::DeviceLost);
    let fresh = spared.queue()?;
    assert_eq!(fresh.download(&fresh.upload(&[5u8])?)?.wait()?, [5]);
    Ok(())
}

fn a_driver_that_has_shut_down_is_released_in_silence(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let context = bench.context(Options::new());
    let device = bench.open(&context, 0)?;
    let (queue, _saxpy) = (device.queue()?, bench.saxpy(&device)?);
    queue.download(&queue.upload(&[1u8])?)?.wait()?;
    bench.driver.deinitialize();
    context.shutdown()?;
    // Such a driver takes nothing back, so the counts cannot balance.
    std::mem::forget(bench);
    Ok(())
}

fn an_unknown_code_is_an_error_with_its_number(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    bench.driver.fail_next(bench.call("cuStreamCreate", "hipStreamCreateWithFlags"), 1, 123_456);
    let error = device.queue().unwrap_err();
    assert_eq!((error.kind(), error.native_code()), (ErrorKind::Driver, Some(123_456)));
    device.queue().map(drop)
}

fn each_way_of_having_no_driver_gives_its_reason(face: Face) -> Result<()> {
    use Unavailable::{LibraryMissing, NoDevices, TooOld};
    let bench = Bench::new(face);
    let reason = |path: &Path| backend_at(face, path).discover().unwrap_err();
    let init = bench.call("cuInit", "hipInit");
    let absent = reason("libabsent.so.1".as_ref());
    assert!(
        matches!(&absent, LibraryMissing(why) if why.contains("libabsent.so.1") && why.contains("install"))
    );
    assert!(matches!(reason("Cargo.toml".as_ref()), LibraryMissing(_)));
    assert!(matches!(reason("libm.so.6".as_ref()), TooOld(why) if why.contains(init)));
    let after = |code| {
        bench.driver.fail_next(init, 1, code);
        reason(bench.driver.path())
    };
    assert!(matches!(after(34), LibraryMissing(why) if why.contains("stub")));
    assert!(matches!(after(803), TooOld(_)));
    assert!(matches!(after(100), NoDevices(_)));
    assert!(matches!(after(54_321), NoDevices(why) if why.contains("54321")));
    Ok(())
}
