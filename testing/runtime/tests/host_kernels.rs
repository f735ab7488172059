//! Where and how the host back end runs Rust kernels.

use offload_rt::{
    Context, Device, ErrorKind, HostBackend, HostKernel, Image, Kernel, Len, MemoryKind, Options,
    Reads, Result, Scalar, Signature, Writes,
};
use std::collections::HashSet;
use std::panic::resume_unwind;
use std::sync::mpsc::channel;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

type Output = Kernel<(Writes<u32>,)>;

fn device_with(threads: usize) -> Result<Device> {
    let backend = Arc::new(HostBackend::new().with_threads(threads));
    Context::with_options(Options::new().backend(backend)).device("host")
}

#[test]
fn a_kernel_is_spread_over_every_thread() -> Result<()> {
    let device = device_with(4)?;
    let meeting = Arc::new((Mutex::new(HashSet::new()), Condvar::new()));
    let joined = Arc::clone(&meeting);
    let kernel = Output::per_item(&device, "meet", move |(out,)| {
        let (threads, arrived) = &*joined;
        let mut threads = threads.lock().unwrap();
        threads.insert(thread::current().id());
        arrived.notify_all();
        drop(arrived.wait_timeout_while(threads, Duration::from_secs(10), |all| all.len() < 4));
        out.iter_mut().for_each(|element| *element += 1);
    })?;
    let mut out = device.shared(1000)?;
    device.queue()?.run(&kernel, 1000, (&mut out,))?;
    assert_eq!((meeting.0.lock().unwrap().len(), out.read()?), (4, &[1; 1000][..]));
    Ok(())
}

#[test]
fn a_launch_runs_though_nobody_waits_or_polls() -> Result<()> {
    let (device, (report, ran)) = (device_with(1)?, channel());
    let kernel = Output::per_item(&device, "report", move |_| report.send(()).unwrap())?;
    let (queue, mut out) = (device.queue()?, device.shared(1)?);
    // The pauses find the worker busy, napping and asleep.
    for pause in [0, 50, 500, 20_000].repeat(10) {
        queue.launch(&kernel, 1, (&mut out,))?;
        ran.recv_timeout(Duration::from_secs(30)).unwrap();
        thread::sleep(Duration::from_micros(pause));
    }
    Ok(())
}

#[test]
fn a_long_backlog_behind_a_blocked_queue_does_not_block_the_submitter() -> Result<()> {
    let device = device_with(2)?;
    let kernel = Output::per_item(&device, "count", |(out,)| out[0] += 1)?;
    let (queue, mut out, (release, blocked)) =
        (device.queue()?, device.shared(1)?, channel::<()>());
    queue.callback(move || _ = blocked.recv())?;
    (0..100_000).try_for_each(|_| queue.launch(&kernel, 1, (&mut out,)))?;
    drop(release);
    assert_eq!(out.read()?, [100_000]);
    Ok(())
}

#[test]
fn a_panicking_kernel_fails_its_queue_and_its_dependants_but_not_the_device() -> Result<()> {
    let device = device_with(3)?;
    let kernel = Output::per_item(&device, "explode", |(out,)| {
        if out.contains(&13) {
            resume_unwind(Box::new("unlucky"));
        }
    })?;
    for items in [1, 100_000] {
        let (queue, dependant, (release, blocked)) =
            (device.queue()?, device.queue()?, channel::<()>());
        let mut out = queue.zeros(items)?;
        queue.fill(out.slice_mut(items - 1..)?, 13)?;
        let before = queue.event()?;
        queue.callback(move || _ = blocked.recv())?;
        queue.launch(&kernel, items, (&mut out,))?;
        let download = dependant.download(&out)?;
        drop((release, out));

        let error = queue.synchronize().unwrap_err();
        assert!(error.to_string().contains("unlucky; the kernel is explode"), "{error}");
        assert_eq!(pollster::block_on(download).unwrap_err().kind(), ErrorKind::Fault);
        before.wait()?;
    }
    let queue = device.queue()?;
    queue.run(&kernel, 100_000, (&mut queue.zeros(100_000)?,))?;
    let stats = device.stats(MemoryKind::Device);
    assert_eq!((stats.live_bytes, stats.pending_bytes), (0, 0));
    Ok(())
}

#[test]
fn a_kernel_that_waits_for_its_queue_gets_an_error() -> Result<()> {
    let (device, (report, seen)) = (device_with(2)?, channel());
    let queue = Arc::new(device.queue()?);
    let own = Arc::downgrade(&queue);
    let kernel = Output::per_item(&device, "wait", move |_| {
        let own = own.upgrade().unwrap();
        report.send(own.callback(|| {}).and_then(|()| own.synchronize())).unwrap();
    })?;
    queue.run(&kernel, 1, (&mut device.shared(1)?,))?;
    assert_eq!(seen.recv().unwrap().unwrap_err().kind(), ErrorKind::WouldDeadlock);
    Ok(())
}

#[test]
fn lengths_follow_integer_arguments_and_never_wrap() -> Result<()> {
    let device = device_with(1)?;
    let matrix = Reads::<u8>::new(Len::argument(0).times_argument(1).times(2).plus(1));
    let signature = Signature::new((Scalar::<i32>::new(), Scalar::<u64>::new(), matrix));
    let kernels = [HostKernel::new("idle", &[4, 8, 8, 8], |_, _| {})];
    // SAFETY: the kernel does nothing.
    let kernel = unsafe { device.load(Image::HostFunctions(&kernels))?.kernel("idle", signature) }?;
    let (queue, elements) = (device.queue()?, device.shared(25)?);
    queue.launch(&kernel, 1, (3, 4, &elements))?;
    let one_short = queue.launch(&kernel, 1, (3, 4, elements.slice(1..)?));
    assert_eq!(one_short.unwrap_err().kind(), ErrorKind::OutOfRange);
    for (rows, columns) in [(-1, 1), (2, 1 << 62), (4, 4)] {
        let refused = queue.launch(&kernel, 1, (rows, columns, &elements)).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::OutOfRange);
    }
    Ok(())
}

#[test]
fn per_item_functions_get_scalars_of_any_size_and_alignment() -> Result<()> {
    type Mixed = Kernel<(Scalar<u8>, Scalar<u128>, Writes<u128>, Scalar<[u16; 3]>)>;
    let device = device_with(2)?;
    let kernel = Mixed::per_item(&device, "mixed", |(small, large, out, three)| {
        out.fill(u128::from(small) + large + u128::from(three[2]));
    })?;
    let mut out = device.shared(5)?;
    device.queue()?.launch(&kernel, 5, (1, 1 << 100, &mut out, [0, 0, 20]))?;
    assert_eq!(out.read()?, [(1 << 100) + 21; 5]);
    Ok(())
}

#[test]
fn a_faulted_queue_still_honours_its_waits() -> Result<()> {
    let device = device_with(2)?;
    let explode = Output::per_item(&device, "explode", |_| resume_unwind(Box::new("on purpose")))?;
    let (slow, failing) = (device.queue()?, device.queue()?);
    let [(release_slow, slow_gate), (release_failing, failing_gate)] =
        [(); 2].map(|()| channel::<()>());
    slow.callback(move || _ = slow_gate.recv())?;
    failing.callback(move || _ = failing_gate.recv())?;
    failing.launch(&explode, 1, (&mut device.shared(1)?,))?;
    failing.wait_for(&slow.event()?)?;
    let event = failing.event()?;
    drop(release_failing);
    assert!(!event.wait_timeout(Duration::from_millis(50))?.is_complete());
    drop(release_slow);
    assert_eq!(event.wait().unwrap_err().kind(), ErrorKind::Fault);
    Ok(())
}

#[test]
fn a_kernel_that_panics_when_dropped_does_not_unwind_through_a_wait() -> Result<()> {
    struct PanicsOnDrop;
    impl Drop for PanicsOnDrop {
        fn drop(&mut self) {
            resume_unwind(Box::new("on purpose"));
        }
    }
    let (device, bomb) = (device_with(1)?, PanicsOnDrop);
    let kernel =
        Output::per_item(&device, "armed", move |(out,)| out[0] = 1 + size_of_val(&bomb) as u32)?;
    let (queue, mut out) = (device.queue()?, device.shared(1)?);
    queue.launch(&kernel, 1, (&mut out,))?;
    drop(kernel);
    assert_eq!(out.read()?, [1]);
    Ok(())
}
