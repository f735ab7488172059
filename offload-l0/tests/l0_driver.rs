//! What only Level Zero has: chained events, kernels with state, and two ways to start.

use offload_rt::l0::{NativeDevice, with_command_list};
use offload_rt::lang::{Atomic, kernel};
use offload_rt::{
    ErrorKind, Geometry, Image, ItemCount, Launch, Len, MemoryKind, Result, Scalar, Signature,
    Unavailable, Writes,
};
use offload_sim::Face;
use offload_stream::Library;
use offload_testkit::bench::{Bench, UNKNOWN, backend_at};
use std::ffi::c_void;

const DEVICE_LOST: u32 = 0x7000_0001;

#[test]
fn only_an_older_driver_needs_the_older_start_and_an_event_for_each_command() -> Result<()> {
    for (bench, is_older) in
        [(Bench::new(Face::LevelZero), false), (Bench::older_level_zero(), true)]
    {
        let queue = bench.device()?.queue()?;
        let hold = bench.driver.hold_streams();
        let _buffers = (queue.zeros::<u8>(1)?, queue.zeros::<u8>(1)?);
        let calls = bench.driver.calls();
        drop(hold);
        assert_eq!(calls.contains_key("zeInit"), is_older);
        assert_eq!(calls.get("zeEventCreate"), is_older.then_some(&2));
    }
    Ok(())
}

#[test]
fn a_failed_append_returns_its_event_and_the_kernels_lock() -> Result<()> {
    let bench = Bench::older_level_zero();
    let device = bench.device()?;
    let (queue, saxpy) = (device.queue()?, bench.saxpy(&device)?);
    let (x, mut y) = (queue.upload(&[2.0])?, queue.upload(&[1.0])?);
    queue.synchronize()?;
    let made = bench.driver.calls()["zeEventCreate"];
    for call in ["MemoryCopy", "MemoryFill", "LaunchKernel"] {
        bench.driver.fail_next(&format!("zeCommandListAppend{call}"), 100, UNKNOWN);
    }
    bench.driver.fail_next("zeKernelSetArgumentValue", 10, UNKNOWN);
    bench.driver.fail_next("zeKernelSetGroupSize", 10, UNKNOWN);
    for _ in 0..100 {
        assert!(queue.copy(&mut y, &x).is_err() && queue.fill(&mut y, 0.0).is_err());
        assert!(queue.launch(&saxpy, 1, (9.0, &x, &mut y)).is_err());
    }
    assert!(bench.driver.calls()["zeEventCreate"] <= made + 2);
    bench.driver.stop_failing();
    let launch = || device.queue()?.launch(&saxpy, 1, (3.0, &x, &mut y));
    std::thread::scope(|threads| threads.spawn(launch).join().unwrap())?;
    assert_eq!(queue.download(&y)?.wait()?, [7.0]);
    Ok(())
}

#[test]
fn after_a_failed_wait_events_are_not_reused_until_their_work_is_over() -> Result<()> {
    let bench = Bench::older_level_zero();
    let queue = bench.device()?.queue()?;
    let mut buffer = queue.zeros::<u8>(1)?;
    let mut fills = |count| (0..count).try_for_each(|value| queue.fill(&mut buffer, value));
    let hold = bench.driver.hold_streams();
    fills(10)?;
    bench.driver.fail_next("zeEventHostSynchronize", 1, UNKNOWN);
    bench.driver.fail_next("zeEventQueryStatus", 5, UNKNOWN);
    assert_eq!(queue.synchronize().unwrap_err().kind(), ErrorKind::Driver);
    let meanwhile = bench.calls_in(|| fills(10))?;
    assert!(meanwhile["zeEventCreate"] >= 10 && !meanwhile.contains_key("zeEventHostReset"));
    drop(hold);
    queue.synchronize()?;
    assert!(!bench.calls_in(|| fills(15))?.contains_key("zeEventCreate"));
    Ok(())
}

#[test]
fn a_failed_clean_up_comes_with_its_cause() -> Result<()> {
    let bench = Bench::new(Face::LevelZero);
    let device = bench.device()?;
    let both = |first, second, work: &dyn Fn() -> Result<()>| {
        [first, second].into_iter().for_each(|call| bench.driver.fail_next(call, 1, UNKNOWN));
        let error = work().unwrap_err();
        assert_eq!((error.call(), error.others()[0].call()), (first, second));
    };
    both("zeKernelSetIndirectAccess", "zeKernelDestroy", &|| bench.saxpy(&device).map(drop));
    both("zeModuleBuildLogDestroy", "zeModuleDestroy", &|| bench.saxpy(&device).map(drop));
    both("zeCommandListReset", "zeCommandListDestroy", &|| device.queue().map(drop));
    Ok(())
}

#[test]
fn a_failed_build_carries_the_log_and_vulkans_dialect_is_named() -> Result<()> {
    let bench = Bench::new(Face::LevelZero);
    let device = bench.device()?;
    let vulkan = include_bytes!("../../testing/conformance/kernels/vulkan/saxpy.spv");
    for (image, part) in
        [(&b"\x7fELF and no more"[..], "the compiler says: "), (vulkan, "Vulkan's")]
    {
        // SAFETY: it is refused.
        let error = unsafe { device.load(Image::Binary(image)) }.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidImage && error.to_string().contains(part),
            "{error}"
        );
    }
    Ok(())
}

#[test]
fn a_kernel_reaches_past_four_gibibytes() -> Result<()> {
    let bench = Bench::new(Face::LevelZero);
    let device = bench.device()?;
    let (queue, last) = (device.queue()?, 1 << 30);
    // SAFETY: only the element that is written is read.
    let mut huge = unsafe { queue.uninitialized::<f32>(last + 1) }?;
    queue.fill(huge.slice_mut(last..)?, 1.0)?;
    queue.launch(
        &bench.saxpy(&device)?,
        1,
        (3.0, &queue.upload(&[2.0])?, huge.slice_mut(last..)?),
    )?;
    assert_eq!(queue.download(huge.slice(last..)?)?.wait()?, [7.0]);
    Ok(())
}

#[test]
fn loss_is_sticky_and_releases_pending_memory() -> Result<()> {
    for bench in [Bench::new(Face::LevelZero), Bench::older_level_zero()] {
        let lost = bench.device()?;
        let (queue, hold) = (lost.queue()?, bench.driver.hold_streams());
        drop(queue.zeros::<u8>(1 << 20)?);
        bench.driver.lose_device(0, DEVICE_LOST);
        drop(hold);
        assert_eq!(queue.synchronize().unwrap_err().kind(), ErrorKind::DeviceLost);
        assert_eq!(lost.stats(MemoryKind::Device).pending_bytes, 0);
        assert_eq!(lost.queue().unwrap_err().kind(), ErrorKind::DeviceLost);
    }
    Ok(())
}

#[test]
fn native_commands_are_ordered_between_ours() -> Result<()> {
    type Pointer = *mut c_void;
    type Fill = extern "C" fn(Pointer, u64, &u8, usize, usize, usize, u32, usize) -> u32;
    for bench in [Bench::new(Face::LevelZero), Bench::older_level_zero()] {
        let device = bench.device()?;
        let queue = device.queue()?;
        let mut buffer = queue.zeros::<u8>(4)?;
        let address = buffer.address().0;
        // SAFETY: that is the function's type, and it writes half of the buffer, which is named.
        unsafe {
            assert!(!NativeDevice::of(device.raw().hal())?.context().is_null());
            let library = Library::open(&[bench.driver.path()], "").unwrap();
            let fill = library.symbol("zeCommandListAppendMemoryFill").unwrap().as_ptr();
            let fill = std::mem::transmute::<Pointer, Fill>(fill);
            queue.native(&[(&mut buffer).into()], |hal| {
                with_command_list(hal, |list| {
                    assert_eq!(fill(list, address, &7, 1, 2, 0, 0, 0), 0);
                    Ok(())
                })
            })?;
        }
        assert_eq!(queue.download(&buffer)?.wait()?, [7, 7, 0, 0]);
    }
    Ok(())
}

#[test]
fn each_way_of_having_no_driver_gives_its_reason() {
    let bench = Bench::new(Face::LevelZero);
    let reason = |path: &std::path::Path| backend_at(bench.face, path).discover().unwrap_err();
    assert!(matches!(reason("libabsent.so.1".as_ref()), Unavailable::LibraryMissing(_)));
    assert!(
        matches!(reason("libm.so.6".as_ref()), Unavailable::TooOld(why) if why.contains("zeInit"))
    );
    ["zeInit", "zeInitDrivers"]
        .into_iter()
        .for_each(|call| bench.driver.fail_next(call, 1, 0x7800_0001));
    assert!(
        matches!(reason(bench.driver.path()), Unavailable::NoDevices(why) if why.contains("UNINIT"))
    );
}

#[test]
fn intels_driver_gets_in_order_lists_before_it_reports_their_version() -> Result<()> {
    let bench = Bench::new(Face::LevelZero);
    bench.driver.set_level_zero_version(3);
    bench.driver.set_intel_build(27_642);
    let queue = bench.device()?.queue()?;
    let _buffers = (queue.zeros::<u8>(1)?, queue.zeros::<u8>(1)?);
    assert!(!bench.driver.calls().contains_key("zeEventCreate"));
    Ok(())
}

#[test]
fn small_transfers_return_at_once_behind_unfinished_work() -> Result<()> {
    type Transfer = fn(&offload_rt::Queue, &mut offload_rt::Buffer<[u8; 3]>) -> Result<()>;
    let transfers: [Transfer; 3] = [
        |queue, buffer| queue.write(buffer, &[[1, 2, 3]; 10]),
        |queue, buffer| queue.fill(buffer, [1, 2, 3]),
        |queue, buffer| queue.download(&*buffer).map(drop),
    ];
    let bench = Bench::new(Face::LevelZero);
    let context = bench.context(offload_rt::Options::new());
    for (index, transfer) in transfers.into_iter().enumerate() {
        let (queue, hold) = (bench.open(&context, 0)?.queue()?, bench.driver.hold_streams());
        let (mut buffer, (returned, returns)) = (queue.zeros(10)?, std::sync::mpsc::channel());
        let outcome = std::thread::scope(|threads| {
            threads.spawn(|| returned.send(transfer(&queue, &mut buffer)));
            let outcome = returns.recv_timeout(std::time::Duration::from_secs(20));
            drop(hold);
            outcome
        });
        outcome.unwrap_or_else(|_| panic!("transfer {index} waited for the queue"))?;
        let expected = if index < 2 { [1, 2, 3] } else { [0; 3] };
        assert_eq!(queue.download(&buffer)?.wait()?, [expected; 10]);
    }
    Ok(())
}

#[test]
fn a_kernels_own_limit_on_its_groups_is_kept() -> Result<()> {
    let bench = Bench::new(Face::LevelZero);
    let device = bench.device()?;
    let parameters =
        (Scalar::<u32>::new(), Scalar::<u64>::new(), Scalar::new(), Writes::<u32>::new(Len::ITEMS));
    let signature = Signature::new(parameters).item_count(ItemCount::First);
    // SAFETY: this is what the suite's kernel does.
    let wide = unsafe { device.load(bench.image())?.kernel("wide", signature) }?;
    let queue = device.queue()?;
    let mut out = queue.zeros(80)?;
    queue.launch(&wide, 80, (1, 0, [[2_u32; 16]; 5], &mut out))?;
    assert_eq!(queue.download(&out)?.wait()?, [3; 80]);
    let too_many = Launch::new(80, Geometry::linear(1, 129));
    let refused = queue.launch(&wide, too_many, (1, 0, [[2; 16]; 5], &mut out)).unwrap_err();
    assert!(refused.to_string().contains("from 1 to 128 threads"), "{refused}");
    Ok(())
}

#[test]
fn shared_buffers_take_atomics_and_migrate_one_by_one() -> Result<()> {
    let bench = Bench::new(Face::LevelZero);
    let device = bench.device()?;
    let mut buffers = [device.shared::<u32>(256)?, device.shared(256)?, device.shared(1)?];
    // The driver moves a whole allocation when the CPU touches it, from under any kernel.
    assert_eq!(bench.driver.calls().get("zeMemAllocShared"), Some(&3));

    #[kernel]
    fn histogram(byte: &u8, bins: &[Atomic<u32>]) {
        bins[*byte as usize].fetch_add(1);
    }
    let histogram = histogram(&device)?;
    // The driver judges the launch when it is appended. It need not run.
    let (queue, hold) = (device.queue()?, bench.driver.hold_streams());
    queue.launch(&histogram, 1, (&device.pinned(1)?, &mut buffers[0]))?;
    bench.driver.lose_device(0, DEVICE_LOST);
    drop(hold);
    Ok(())
}
