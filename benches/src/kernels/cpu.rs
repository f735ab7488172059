//! The kernels on the CPU, beside C under OpenMP and beside OpenCL C on PoCL.
//!
//! All sides work on the same buffers, with all cores, and each one's result is checked.

use super::openmp::{Build, COMPILERS};
use super::pocl::Pocl;
use super::problem::{Problem, Work};
use super::workloads::{self, saxpy};
use crate::report::Report;
use crate::timing::{medians, per_operation, repeat, wait_until_idle};
use anyhow::{Context, Result};
use offload_rt::{Device, Kernel, Queue, Reads, Scalar, Writes};
use std::path::Path;

/// These fit the caches of most machines, so that the instructions decide.
const SIZES: [(Work, [usize; 2]); 8] = [
    (Work::Saxpy, [1 << 20, 1]),
    (Work::HalfAxpy, [1 << 20, 1]),
    (Work::Dot, [1 << 20, 1]),
    (Work::Histogram, [1 << 20, 1]),
    (Work::Softmax, [1024, 1024]),
    (Work::Stencil, [1024, 1024]),
    (Work::NBody, [4096, 1]),
    (Work::Matmul, [512, 512]),
];

/// These do not, so that the memory decides. They are no part of the means.
const LARGE_SIZES: [(Work, [usize; 2]); 2] =
    [(Work::Saxpy, [32 << 20, 1]), (Work::HalfAxpy, [64 << 20, 1])];

/// A round lasts about this many microseconds.
const ROUND: f64 = 10_000.0;

/// Launches a kernel some times, and waits.
type Rival<'a> = Box<dyn FnMut(usize) -> Result<()> + 'a>;

/// Those whose tools are installed.
struct Peers {
    builds: [Option<Build>; 2],
    pocl: Option<Pocl>,
}

/// Microseconds for a launch.
struct Times {
    ours: f64,
    /// The faster compiler's.
    openmp: Option<(&'static str, f64)>,
    pocl: Option<f64>,
}

pub fn run(report: &mut Report, pocl: &Path) -> Result<()> {
    let builds = COMPILERS.map(|(compiler, name, flags)| {
        let skip = |why| report.skip(&format!("kernels beside {name}"), why);
        Build::new(compiler, flags).map_err(skip).ok()
    });
    let pocl = Pocl::open(pocl).map_err(|why| report.skip("kernels beside PoCL", why)).ok();
    let (peers, queue) = (Peers { builds, pocl }, Device::open("host")?.queue()?);

    let mut all = Vec::new();
    for (work, extent) in SIZES.into_iter().chain(LARGE_SIZES) {
        let name = match extent {
            [items, 1] => format!("CPU: {} of {items}", work.name()),
            [width, height] => format!("CPU: {} of {width} × {height}", work.name()),
        };
        let times = measure(&queue, &Problem::new(work, extent), &peers)?;
        let row = report.add(&name, "µs", times.ours);
        if let Some((peer, theirs)) = times.openmp {
            row.beside(peer, theirs).ratio_at_least(0.9);
        }
        if let Some(theirs) = times.pocl {
            report.add(&name, "µs", times.ours).beside("PoCL", theirs);
        }
        all.push(times);
    }

    let mean = |time: fn(&Times) -> Option<f64>| {
        let logarithms = all[..SIZES.len()].iter().map(|times| time(times).map(f64::ln));
        logarithms.sum::<Option<f64>>().map(|sum| (sum / SIZES.len() as f64).exp())
    };
    for (peer, theirs, least) in [
        ("OpenMP", mean(|times| times.openmp.map(|(_, time)| time)), 1.0),
        ("PoCL", mean(|times| times.pocl), 1.2),
    ] {
        if let Some((ours, theirs)) = mean(|times| Some(times.ours)).zip(theirs) {
            let row = report.add("CPU: geometric mean of the eight", "µs", ours);
            row.beside(peer, theirs).ratio_at_least(least);
        }
    }
    small_launch(report, &queue)
}

fn measure(queue: &Queue, problem: &Problem, peers: &Peers) -> Result<Times> {
    let mut workload = workloads::load(queue, problem)?;
    let (addresses, [width, height]) = (workload.addresses(), problem.extent);
    let inputs = problem.inputs.len();
    let buffers @ [a, b, out] = [addresses[0], addresses[inputs - 1], addresses[inputs]];

    let mut rivals: [Option<Rival<'_>>; 3] = [None, None, None];
    for (rival, build) in rivals.iter_mut().zip(&peers.builds) {
        let Some(build) = build else { continue };
        let function = build.function(problem.work)?;
        *rival = Some(Box::new(move |times| {
            // SAFETY: the buffers are the problem's, and the queue is idle whenever a peer runs.
            (0..times).for_each(|_| unsafe { function(a, b, out, width, height) });
            Ok(())
        }));
    }
    if let Some(pocl) = &peers.pocl {
        // SAFETY: the buffers are the problem's, and the queue is idle whenever a peer runs.
        let prepared = unsafe { pocl.prepare(problem, buffers) }?;
        rivals[2] = Some(Box::new(move |times| prepared.run(times)));
    }
    for (rival, name) in rivals.iter_mut().zip([COMPILERS[0].1, COMPILERS[1].1, "PoCL"]) {
        let Some(rival) = rival else { continue };
        rival(1).and_then(|()| workload.check()).context(name)?;
        workload.reset()?;
    }
    workload.launch()?;
    workload.check()?;

    let ours: Rival<'_> = Box::new(|times| {
        (0..times).try_for_each(|_| workload.launch())?;
        Ok(queue.synchronize()?)
    });
    let [clang, gcc, pocl] = rivals;
    let mut trials = [Some(ours), clang, gcc, pocl].map(trial);
    let [ours, clang, gcc, pocl] = medians(trials.each_mut().map(|trial| trial as _));
    let compiled = [(COMPILERS[0].1, clang), (COMPILERS[1].1, gcc)];
    let openmp =
        compiled.into_iter().filter(|it| !it.1.is_nan()).min_by(|a, b| a.1.total_cmp(&b.1));
    Ok(Times { ours, openmp, pocl: Some(pocl).filter(|time| !time.is_nan()) })
}

/// Gives the microseconds of a launch, or NaN if the rival is absent.
fn trial(mut rival: Option<Rival<'_>>) -> impl FnMut() -> f64 {
    move || {
        let Some(rival) = &mut rival else { return f64::NAN };
        wait_until_idle();
        let mut time = |times| per_operation(1000 * times, || rival(times).unwrap());
        // The first launch wakes the threads, and tells how many launches fill a round.
        let times = (ROUND / time(1)).ceil() as usize;
        time(times)
    }
}

/// What the grid, the checks and the choice of instructions add to a launch.
fn small_launch(report: &mut Report, queue: &Queue) -> Result<()> {
    const ITEMS: usize = 16;
    type Saxpy = Kernel<(Scalar<f32>, Reads<f32>, Writes<f32>)>;
    let by_slices = Saxpy::per_item(&queue.device(), "saxpy", |(a, x, y)| {
        y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
    })?;
    let x = &queue.zeros::<f32>(ITEMS)?;
    let trial = |kernel: Saxpy| {
        let mut y = queue.zeros::<f32>(ITEMS)?;
        anyhow::Ok(move || repeat(10_000, || queue.run(&kernel, ITEMS, (2.0, x, &mut y)).unwrap()))
    };
    let [ours, theirs] = medians([&mut trial(saxpy(&queue.device())?)?, &mut trial(by_slices)?]);
    report.add(format!("CPU: run of a saxpy of {ITEMS}"), "ns", ours).beside("per_item", theirs);
    Ok(())
}
