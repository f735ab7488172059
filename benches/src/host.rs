//! The host back end, beside rayon and a crossbeam channel.

use crate::report::Report;
use crate::timing::{medians, on_one_core, per_operation, repeat};
use anyhow::{Result, ensure};
use offload_rt::{
    Context, Device, Diagnostics, Kernel, MemoryKind, Options, Reads, Scalar, Writes,
};
use rayon::prelude::*;
use std::cell::RefCell;
use std::hint::black_box;

type Saxpy = Kernel<(Scalar<f32>, Reads<f32>, Writes<f32>)>;
type Triad = Kernel<(Writes<f64>, Reads<f64>, Reads<f64>)>;

const SMALL: usize = 64;

pub fn run(report: &mut Report) -> Result<()> {
    triad(report)?;
    enqueue(report)?;
    for (work, [ours, rayon]) in [
        ("small launch and wait, across threads", launch_and_wait()?),
        ("small launch and wait, across threads on one core", on_one_core(launch_and_wait)?),
    ] {
        report.add(work, "ns", ours).beside("rayon", rayon).ratio_at_least(1.5);
    }
    run_in_place(report)?;
    many_queues(report)?;
    temporaries(report)?;
    diagnostics_off(report)
}

/// A context of its own, so that it sizes its threads to the calling thread's cores.
fn fresh_device() -> Result<Device> {
    Ok(Context::new().device("host")?)
}

fn saxpy(device: &Device) -> Result<Saxpy> {
    Ok(Saxpy::per_item(device, "saxpy", |(a, x, y)| saxpy_of(a, x, y))?)
}

fn saxpy_of(a: f32, x: &[f32], y: &mut [f32]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
}

fn triad_of(a: &mut [f64], b: &[f64], c: &[f64]) {
    a.iter_mut().zip(b).zip(c).for_each(|((a, b), c)| *a = b + 3.0 * c);
}

/// Both sides use the same memory, so that rayon has huge pages too.
fn triad(report: &mut Report) -> Result<()> {
    const LEN: usize = (128 << 20) / size_of::<f64>();
    const CHUNK: usize = 1 << 16;
    let device = fresh_device()?;
    let (queue, kernel) =
        (device.queue()?, Triad::per_item(&device, "triad", |(a, b, c)| triad_of(a, b, c))?);
    let (a, mut b, mut c) =
        (RefCell::new(device.shared(LEN)?), device.shared(LEN)?, device.shared(LEN)?);
    b.write()?.fill(1.0);
    c.write()?.fill(2.0);
    queue.run(&kernel, LEN, (&mut *a.borrow_mut(), &b, &c))?;
    ensure!(a.borrow().read()?.iter().all(|sum| *sum == 7.0), "triad gave a wrong result");

    let (plain_b, plain_c) = (b.read()?, c.read()?);
    let mut ours = || {
        queue.launch(&kernel, LEN, (&mut *a.borrow_mut(), &b, &c)).unwrap();
        queue.synchronize().unwrap();
    };
    let mut theirs = || {
        let mut a = a.borrow_mut();
        let chunks = (
            a.write().unwrap().par_chunks_mut(CHUNK),
            plain_b.par_chunks(CHUNK),
            plain_c.par_chunks(CHUNK),
        );
        chunks.into_par_iter().for_each(|(a, b, c)| triad_of(a, b, c));
    };
    let [ours, rayon] = medians([&mut || repeat(3, &mut ours), &mut || repeat(3, &mut theirs)]);
    report
        .add("triad over 3 × 128 MiB", "ms", ours / 1e6)
        .beside("rayon", rayon / 1e6)
        .ratio_at_least(1.0);
    Ok(())
}

/// Only the submitting is timed. Each side is drained between batches.
fn enqueue(report: &mut Report) -> Result<()> {
    const BATCHES: usize = 50;
    let device = fresh_device()?;
    let (queue, kernel) = (device.queue()?, saxpy(&device)?);
    let (x, mut y) = (queue.zeros(SMALL)?, queue.zeros(SMALL)?);
    let mut ours = || {
        let time = repeat(1000, || queue.launch(&kernel, SMALL, (2.0, &x, &mut y)).unwrap());
        queue.synchronize().unwrap();
        time
    };

    let (jobs, inbox) = crossbeam_channel::unbounded::<Box<dyn FnOnce() + Send>>();
    let worker = std::thread::spawn(move || inbox.into_iter().for_each(|job| job()));
    let mut theirs = || {
        let arguments = black_box([0u64; 4]);
        let time = repeat(1000, || jobs.send(Box::new(move || _ = black_box(arguments))).unwrap());
        let (done, drained) = crossbeam_channel::bounded(1);
        jobs.send(Box::new(move || done.send(()).unwrap())).unwrap();
        drained.recv().unwrap();
        time
    };
    let mean = |batch: &mut dyn FnMut() -> f64| {
        (0..BATCHES).map(|_| batch()).sum::<f64>() / BATCHES as f64
    };
    let [ours, channel] = medians([&mut || mean(&mut ours), &mut || mean(&mut theirs)]);
    drop(jobs);
    worker.join().expect("the jobs do not panic");
    let row = report.add("enqueue of a small launch, 1,000 at a time", "ns", ours);
    row.beside("crossbeam", channel).ratio_at_least(1.2);
    Ok(())
}

/// Each side hands the work to another thread, and waits for it.
fn launch_and_wait() -> Result<[f64; 2]> {
    let device = fresh_device()?;
    let (queue, kernel, pool) =
        (device.queue()?, saxpy(&device)?, rayon::ThreadPoolBuilder::new().build()?);
    let (x, mut y) = (queue.zeros(SMALL)?, queue.zeros(SMALL)?);
    let mut ours = || {
        queue.launch(&kernel, SMALL, (2.0, &x, &mut y)).unwrap();
        queue.synchronize().unwrap();
    };
    let (plain_x, mut plain_y) = ([0.0; SMALL], [0.0; SMALL]);
    let mut theirs =
        || pool.install(|| saxpy_of(2.0, black_box(&plain_x), black_box(&mut plain_y)));
    Ok(medians([&mut || repeat(2000, &mut ours), &mut || repeat(2000, &mut theirs)]))
}

/// Neither side leaves its thread: rayon spawns and awaits the work inside a pool of one.
fn run_in_place(report: &mut Report) -> Result<()> {
    let (device, pool) = (fresh_device()?, rayon::ThreadPoolBuilder::new().num_threads(1).build()?);
    let (queue, kernel) = (device.queue()?, saxpy(&device)?);
    let (x, mut y) = (queue.zeros(SMALL)?, queue.zeros(SMALL)?);
    let mut ours = || queue.run(&kernel, SMALL, (2.0, &x, &mut y)).unwrap();
    let (plain_x, mut plain_y) = ([0.0; SMALL], [0.0; SMALL]);
    let mut theirs = || {
        let (x, y) = black_box((&plain_x, &mut plain_y));
        rayon::scope(|scope| scope.spawn(|_| saxpy_of(2.0, x, y)));
    };
    let [ours, rayon] = medians([&mut || repeat(20_000, &mut ours), &mut || {
        pool.install(|| repeat(20_000, &mut theirs))
    }]);
    report.add("small `run`, on the caller's thread", "ns", ours).beside("rayon", rayon);
    Ok(())
}

fn many_queues(report: &mut Report) -> Result<()> {
    let device = fresh_device()?;
    let each_of = |count| {
        per_operation(count, || drop(Vec::from_iter((0..count).map(|_| device.queue().unwrap()))))
    };
    let [many, few] = medians([&mut || each_of(10_000), &mut || each_of(1000)]);
    let row = report.add("make and drop one of 10,000 queues", "ns", many);
    row.beside("one of 1,000", few).ratio_at_least(0.5);
    Ok(())
}

fn temporaries(report: &mut Report) -> Result<()> {
    let device = fresh_device()?;
    let (queue, kernel) = (device.queue()?, saxpy(&device)?);
    let x = queue.zeros(1024)?;
    let mut round =
        || queue.launch(&kernel, SMALL, (2.0, &x, &mut queue.zeros(1024).unwrap())).unwrap();
    repeat(1000, &mut round);
    let calls = || device.stats(MemoryKind::Device).backing_calls;
    let warm = calls();
    let [time] = medians([&mut || repeat(20_000, &mut round)]);
    report.add("allocate, zero, launch, drop", "ns", time);
    report.add("the same, once warm", "driver allocations", (calls() - warm) as f64).at_most(0.0);
    Ok(())
}

/// The runtime cannot be built without diagnostics. So the label, which is there only for them, is
/// timed by itself, and a whole round beside the same with the least of them on.
fn diagnostics_off(report: &mut Report) -> Result<()> {
    let rounds_on = |device: Device| -> Result<_> {
        let (queue, kernel) = (device.queue()?, saxpy(&device)?);
        let x = queue.zeros(SMALL)?;
        Ok(move || {
            repeat(5000, || {
                let mut y = queue.zeros(SMALL).unwrap();
                y.set_label("y");
                queue.run(&kernel, SMALL, (2.0, &x, &mut y)).unwrap();
            })
        })
    };
    let options = Options::new().diagnostics(&Diagnostics::builder().start()?);
    let watched = Context::with_options(options).device("host")?;
    let [off, on] = medians([&mut rounds_on(fresh_device()?)?, &mut rounds_on(watched)?]);
    let row = report.add("diagnostics off: allocate, zero, label, run, drop", "ns", off);
    row.beside("diagnostics on", on).ratio_at_least(1.0);

    let buffer = fresh_device()?.queue()?.zeros::<f32>(SMALL)?;
    let [label] = medians([&mut || repeat(1_000_000, || black_box(&buffer).set_label("y"))]);
    report.add("diagnostics off: the label alone", "ns", label);
    Ok(())
}
