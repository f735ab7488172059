//! The kernels as PTX, beside clang's PTX from C. The interpreter counts the instructions that
//! each executes, and a GPU times them.

use super::problem::{DIFFUSION, FACTOR, Problem, SOFTENING, Work};
use super::workloads::{self, Workload};
use crate::report::Report;
use crate::timing::{medians, per_operation};
use anyhow::{Context, Result};
use offload_rt::lang::Target;
use offload_rt::raw::{self, ArgumentPack, Convention};
use offload_rt::{Buffer, Device, Geometry, Image, Queue};
use offload_sim::{Face, Simulator};
use offload_testkit::bench::Bench;
use std::process::Command;

const PEERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/peers.ptx"));

/// Each work's extent on the interpreter, and on a GPU. On the interpreter a thread has 16 items of
/// a run, 8 of a row, 16 bodies or 8 pairs of tiles, so the cost of starting a block still shows.
const EXTENTS: [(Work, [usize; 2], [usize; 2]); 8] = [
    (Work::Saxpy, [1 << 14, 1], [1 << 24, 1]),
    (Work::HalfAxpy, [1 << 14, 1], [1 << 24, 1]),
    (Work::Dot, [1 << 17, 1], [1 << 24, 1]),
    (Work::Histogram, [1 << 16, 1], [1 << 24, 1]),
    (Work::Softmax, [1024, 16], [4096, 2048]),
    (Work::Stencil, [256, 128], [4096, 4096]),
    (Work::NBody, [1024, 1], [8192, 1]),
    (Work::Matmul, [128, 128], [1024, 1024]),
];

/// The threads of a peer's block, unless it says otherwise.
const THREADS: usize = 128;
/// The most blocks of a reduction, ours or the peer's.
const REDUCING_BLOCKS: usize = 2048;
const LAUNCHES: usize = 10;

pub fn run(report: &mut Report) -> Result<()> {
    // A bundle has no simulator.
    match Simulator::private(Face::Cuda) {
        Ok(driver) => count(report, &Bench { face: Face::Cuda, driver })?,
        Err(reason) => report.skip("kernels on the PTX interpreter", reason),
    }
    time(report)
}

fn count(report: &mut Report, bench: &Bench) -> Result<()> {
    let queue = bench.device()?.queue()?;
    for (work, extent, _) in EXTENTS {
        let problem = Problem::new(work, extent);
        let mut ours = workloads::load(&queue, &problem)?;
        let peer = Peer::load(&queue, &problem, &ours.addresses())?;
        let start = bench.driver.instructions();
        ours.launch().and_then(|()| ours.check())?;
        let middle = bench.driver.instructions();
        peer.check(&mut *ours)?;
        let [own, theirs] = [middle - start, bench.driver.instructions() - middle];

        let (name, items) = (work.name(), (extent[0] * extent[1]) as f64);
        let row = report.add(format!("ptx: {name}"), "instructions an item", own as f64 / items);
        row.beside("clang", theirs as f64 / items).ratio_at_least(1.0 / 1.25);
        match spilled_bytes(ours.generate(Target::Ptx)?.as_bytes()) {
            Ok(bytes) => report.add(format!("ptx: {name}"), "bytes spilled", bytes).at_most(0.0),
            Err(reason) => report.skip(&format!("ptxas on {name}"), reason),
        }
    }
    Ok(())
}

/// What `ptxas` stores to a thread's stack for want of registers, on an H100.
fn spilled_bytes(ptx: &[u8]) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("kernel.ptx"), ptx)?;
    let mut command = Command::new(std::env::var_os("PTXAS").unwrap_or("ptxas".into()));
    let output = command.current_dir(&folder).args(["-v", "-arch=sm_90", "kernel.ptx"]).output();
    let log = String::from_utf8(output.context("`cargo xtask test --setup` installs it")?.stderr)?;
    let (before, _) = log.split_once(" bytes spill stores").with_context(|| log.clone())?;
    Ok(before.rsplit(' ').next().unwrap_or_default().parse()?)
}

fn time(report: &mut Report) -> Result<()> {
    let device = match Device::open("cuda:0") {
        Ok(device) => device,
        Err(reason) => {
            report.skip("kernels on a CUDA device", reason);
            return Ok(());
        }
    };
    report.name_device(&device);
    let queue = device.queue()?;
    let microseconds = |launch: &mut dyn FnMut() -> Result<()>| {
        per_operation(1000 * LAUNCHES, || {
            (0..LAUNCHES).for_each(|_| launch().unwrap());
            queue.synchronize().unwrap();
        })
    };
    for (work, _, extent) in EXTENTS {
        let problem = Problem::new(work, extent);
        let mut ours = workloads::load(&queue, &problem)?;
        let peer = Peer::load(&queue, &problem, &ours.addresses())?;
        ours.launch().and_then(|()| ours.check())?;
        peer.check(&mut *ours)?;
        let [own, theirs] = medians([&mut || microseconds(&mut || ours.launch()), &mut || {
            microseconds(&mut || peer.launch())
        }]);
        report.add(format!("cuda: {}", work.name()), "µs", own).beside("clang", theirs);
    }
    Ok(())
}

/// A kernel of `peers_for_cuda.c`, with the arguments for a problem.
struct Peer<'a> {
    queue: &'a Queue,
    kernel: raw::Kernel,
    geometry: Geometry,
    pack: ArgumentPack,
    _scratch: Buffer<u32>,
}

impl<'a> Peer<'a> {
    fn load(queue: &'a Queue, problem: &Problem, buffers: &[u64]) -> Result<Self> {
        // SAFETY: it is clang's build of our own source.
        let module = unsafe { queue.device().raw().load(Image::Binary(PEERS)) }?;
        let kernel = module.kernel(problem.work.name(), Convention::Grid)?;
        let (scratch, [width, height]) = (queue.zeros(1 + REDUCING_BLOCKS)?, problem.extent);
        let mut pack = ArgumentPack::new();
        for address in buffers {
            pack.push_word(*address);
        }
        // Like the runtime, it gives a thread at least 16 items of a run.
        let share =
            |blocks: usize| width.div_ceil(blocks).next_multiple_of(THREADS).max(16 * THREADS);
        let (grid, block, words) = match problem.work {
            Work::Saxpy | Work::HalfAxpy => {
                pack.push_word(width as u64);
                ([width.div_ceil(THREADS), 1], [THREADS, 1], vec![FACTOR.to_bits()])
            }
            Work::Dot => {
                let share = share(REDUCING_BLOCKS);
                pack.push_word(width as u64).push_word(scratch.address().0);
                ([width.div_ceil(share), 1], [THREADS, 1], vec![share as u32])
            }
            Work::Histogram => {
                let share = share(16 * queue.device().properties().compute_units as usize);
                pack.push_word(width as u64);
                ([width.div_ceil(share), 1], [THREADS, 1], vec![share as u32])
            }
            Work::Softmax => ([height, 1], [THREADS, 1], vec![width as u32]),
            Work::Stencil => {
                let words = vec![width as u32, height as u32, DIFFUSION.to_bits()];
                ([width.div_ceil(THREADS), height], [THREADS, 1], words)
            }
            Work::NBody => ([width, 1], [64, 1], vec![width as u32, SOFTENING.to_bits()]),
            Work::Matmul => ([width.div_ceil(16); 2], [16; 2], vec![width as u32]),
        };
        for word in words {
            pack.push(&word.to_ne_bytes(), 4);
        }
        let [grid, block] = [grid, block].map(|[x, y]| [x as u32, y as u32, 1]);
        Ok(Self { queue, kernel, geometry: Geometry::new(grid, block), pack, _scratch: scratch })
    }

    fn launch(&self) -> Result<()> {
        // SAFETY: the buffers have the problem's sizes. All their uses are on this queue, and are
        // waited for before the buffers go.
        unsafe { self.queue.raw().launch(&self.kernel, &self.geometry, self.pack.arguments()) }?;
        Ok(())
    }

    fn check(&self, buffers: &mut dyn Workload) -> Result<()> {
        buffers.reset()?;
        self.launch()?;
        buffers.check().context("clang's kernel is wrong")
    }
}
