//! How many calls reach the driver.

use offload_rt::{MemoryKind, Options, Result};
use offload_sim::Face;
use offload_testkit::bench::Bench;
use offload_testkit::heap::allocations_in;

on_each_face!(
    nothing_reaches_the_driver_before_first_use,
    a_warm_allocation_and_free_is_no_call,
    a_steady_loop_creates_nothing,
    dropping_a_buffer_never_calls_a_drivers_free;
    a_warm_launch_is_one_call_and_no_event,
    a_warm_launch_allocates_nothing_even_behind_a_callback,
    a_long_wait_keeps_no_core_busy,
);

fn nothing_reaches_the_driver_before_first_use(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    drop(bench.context(Options::new()));
    assert!(bench.driver.calls().is_empty());
    Ok(())
}

fn a_warm_launch_is_one_call_and_no_event(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let (queue, saxpy) = (device.queue()?, bench.saxpy(&device)?);
    let (x, mut y) = (queue.zeros(100)?, queue.zeros(100)?);
    let calls = bench
        .calls_in(|| (0..1000).try_for_each(|_| queue.launch(&saxpy, 100, (1.0, &x, &mut y))))?;
    assert_eq!(
        calls,
        [(bench.call("cuLaunchKernel", "hipModuleLaunchKernel").into(), 1000)].into()
    );
    Ok(())
}

fn a_warm_launch_allocates_nothing_even_behind_a_callback(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let (queue, saxpy) = (device.queue()?, bench.saxpy(&device)?);
    let (x, mut y) = (queue.upload(&[1.0])?, queue.zeros(1)?);
    let mut launches = |count| {
        allocations_in(|| (0..count).try_for_each(|_| queue.launch(&saxpy, 1, (1.0, &x, &mut y))))
    };
    launches(100)?;
    queue.synchronize()?;
    assert_eq!(launches(100)?, 0);
    let (release, blocked) = std::sync::mpsc::channel::<()>();
    queue.callback(move || _ = blocked.recv())?;
    // The lists of what is held back double in size, so now they have room.
    launches(140)?;
    assert_eq!(launches(100)?, 0);
    drop(release);
    assert_eq!(queue.download(&y)?.wait()?, [440.0]);
    Ok(())
}

fn a_warm_allocation_and_free_is_no_call(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let queue = device.queue()?;
    // SAFETY: no buffer owns the pointers, and nothing reads the buffer.
    let round = || unsafe {
        for size in [256, 100_000, 5 << 20] {
            drop(queue.uninitialized::<u8>(size)?);
            for kind in MemoryKind::ALL {
                device.raw().free(device.raw().allocate(kind, size as u64, 1)?)?;
            }
        }
        Ok(())
    };
    round()?;
    let before = bench.driver.calls();
    (0..1000).try_for_each(|_| round())?;
    assert_eq!(bench.driver.calls(), before);
    Ok(())
}

fn a_steady_loop_creates_nothing(face: Face) -> Result<()> {
    check_a_steady_loop(&Bench::new(face))
}

#[test]
fn with_chained_events_a_steady_loop_creates_nothing() -> Result<()> {
    check_a_steady_loop(&Bench::older_level_zero())
}

fn check_a_steady_loop(bench: &Bench) -> Result<()> {
    let device = bench.device()?;
    let (queue, saxpy) = (device.queue()?, bench.saxpy(&device)?);
    let mut wide = queue.zeros::<u64>(1000)?;
    let mut rounds = |count| {
        (0..count).try_for_each(|_| {
            let (x, mut y) = (queue.upload(&[1.0; 100])?, queue.zeros(100)?);
            queue.fill(&mut wide, 1)?;
            queue.launch(&saxpy, 100, (1.0, &x, &mut y))?;
            queue.download(&y)?.wait().map(drop)
        })
    };
    // The host is never further ahead than with the device held.
    let hold = bench.driver.hold_streams();
    (0..32).try_for_each(|_| queue.zeros::<u8>(1).map(drop))?;
    drop(hold);
    rounds(200)?;
    let calls = bench.calls_in(|| rounds(300))?;
    let creates =
        |name: &&String| ["Create", "lloc", "Load"].iter().any(|part| name.contains(part));
    assert_eq!(calls.keys().find(creates), None, "{calls:?}");
    Ok(())
}

fn dropping_a_buffer_never_calls_a_drivers_free(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let queue = device.queue()?;
    let buffers = (queue.zeros::<u8>(50 << 20)?, device.pinned::<u8>(9)?, device.shared::<u8>(9)?);
    let dropped = bench.calls_in(|| {
        drop(buffers);
        Ok(())
    })?;
    assert!(dropped.is_empty(), "{dropped:?}");
    Ok(())
}

fn a_long_wait_keeps_no_core_busy(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    // The first waits for an event, and the callback of the second for its stream.
    for (has_callback, looks) in [(false, "Event"), (true, "Stream")] {
        let (queue, hold) = (device.queue()?, bench.driver.hold_streams());
        let _buffer = queue.zeros::<u8>(1)?;
        let count = |call: &str| {
            let calls = bench.driver.calls().into_iter();
            calls
                .filter(|(name, _)| name.ends_with(&format!("{looks}{call}")))
                .map(|it| it.1)
                .sum::<u64>()
        };
        if has_callback {
            queue.callback(|| {})?;
        }
        std::thread::scope(|threads| {
            let waiter = threads.spawn(|| queue.synchronize());
            while count("Synchronize") == 0 && count("Query") < 100 {
                std::thread::yield_now();
            }
            // Lets a call that has been counted find its work pending.
            std::thread::sleep(std::time::Duration::from_millis(5));
            drop(hold);
            waiter.join().unwrap()
        })?;
    }
    assert_eq!(bench.driver.calls().get("spin"), None);
    Ok(())
}
