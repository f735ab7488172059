//! The kernels on Vulkan, beside hand-written GLSL with the same algorithm and the same blocks.
//!
//! The peers check no bounds, index in 32 bits, and use the driver's own `f16`. They go through the
//! same queue, on the same buffers. `cargo xtask kernels` compiles them.
//!
//! Softmax has two peers, since the driver's `exp` may be far less accurate than ours.

use super::problem::{DIFFUSION, FACTOR, Problem, SOFTENING, Work};
use super::workloads::{self, Workload};
use crate::report::Report;
use crate::timing::{medians, per_operation};
use anyhow::Result;
use offload_rt::raw::{self, ArgumentPack, Convention};
use offload_rt::{Buffer, Context, DeviceClass, Geometry, Image, Queue};

/// A peer's name in the report, its entry point and its image.
type Glsl = (&'static str, &'static str, &'static [u8]);

macro_rules! glsl {
    ($entry:literal) => {
        glsl!($entry, "GLSL")
    };
    ($entry:literal, $peer:literal) => {
        ($peer, $entry, include_bytes!(concat!("glsl/", $entry, ".spv")))
    };
}

/// Each problem with its peer, and its extent on a software driver and on a GPU.
const ROWS: [(Work, Glsl, [usize; 2], [usize; 2]); 9] = [
    (Work::Saxpy, glsl!("saxpy"), [1 << 20, 1], [1 << 22, 1]),
    (Work::HalfAxpy, glsl!("half_axpy"), [1 << 20, 1], [1 << 22, 1]),
    (Work::Dot, glsl!("dot"), [1 << 20, 1], [1 << 24, 1]),
    (Work::Histogram, glsl!("histogram"), [1 << 19, 1], [1 << 24, 1]),
    (Work::Softmax, glsl!("softmax_same_exp", "GLSL, our exp"), [1024, 512], [4096, 4096]),
    (Work::Softmax, glsl!("softmax", "GLSL, driver's exp"), [1024, 512], [4096, 4096]),
    (Work::Stencil, glsl!("stencil"), [1024, 512], [2048, 2048]),
    (Work::NBody, glsl!("nbody"), [1024, 1], [8192, 1]),
    (Work::Matmul, glsl!("matmul"), [128, 128], [1024, 1024]),
];

/// The threads of a block, where a kernel does not say.
const THREADS: u32 = 128;
/// The runtime gives a reduction at most this many blocks, and each thread at least so many items.
const MOST_BLOCKS: u32 = 2048;
const LEAST_PER_THREAD: u32 = 16;

/// A GLSL kernel with all that its launch takes.
struct Peer<'a> {
    queue: &'a Queue,
    kernel: raw::Kernel,
    geometry: Geometry,
    arguments: ArgumentPack,
    /// The dot product's count of finished blocks, and their sums.
    _parts: Buffer<u32>,
}

impl<'a> Peer<'a> {
    fn load(
        queue: &'a Queue,
        problem: &Problem,
        workload: &dyn Workload,
        (_, entry, image): Glsl,
    ) -> Result<Self> {
        let (device, work) = (queue.device(), problem.work);
        let [width, height] = problem.extent.map(|len| len as u32);
        let share = |blocks| {
            width.div_ceil(blocks).next_multiple_of(THREADS).max(THREADS * LEAST_PER_THREAD)
        };
        let is_emulated = device.properties().class == DeviceClass::Emulated;
        let (of_dot, of_histogram) =
            (share(MOST_BLOCKS), share(if is_emulated { 64 } else { MOST_BLOCKS }));
        let (line, across) = ([THREADS, 1], width.div_ceil(THREADS));
        let (grid, block, numbers): ([u32; 2], [u32; 2], &[u32]) = match work {
            Work::Saxpy | Work::HalfAxpy => ([across, 1], line, &[width, FACTOR.to_bits()]),
            Work::Dot => ([width.div_ceil(of_dot), 1], line, &[width, of_dot]),
            Work::Histogram => ([width.div_ceil(of_histogram), 1], line, &[width, of_histogram]),
            Work::Softmax => ([height, 1], line, &[width]),
            Work::Stencil => ([across, height], line, &[width, height, DIFFUSION.to_bits()]),
            Work::NBody => ([width, 1], [64, 1], &[width, SOFTENING.to_bits()]),
            Work::Matmul => ([width.div_ceil(16); 2], [16, 16], &[width]),
        };
        let parts = queue.zeros(1 + MOST_BLOCKS as usize)?;
        let mut arguments = ArgumentPack::default();
        let own = (work == Work::Dot).then(|| parts.address().0);
        for address in workload.addresses().into_iter().chain(own) {
            arguments.push_word(address);
        }
        for number in numbers {
            arguments.push(&number.to_ne_bytes(), 4);
        }
        // SAFETY: the image has no constructors.
        let module = unsafe { device.raw().load(Image::Binary(image)) }?;
        let kernel = module.kernel(entry, Convention::Grid)?;
        let geometry = Geometry::new([grid[0], grid[1], 1], [block[0], block[1], 1]);
        Ok(Self { queue, kernel, geometry, arguments, _parts: parts })
    }

    /// # Safety
    /// The workload's buffers live until the queue is idle.
    unsafe fn launch(&self) -> Result<()> {
        let arguments = self.arguments.arguments();
        // SAFETY: the kernel takes these arguments, and the caller keeps the buffers alive.
        Ok(unsafe { self.queue.raw().launch(&self.kernel, &self.geometry, arguments) }?)
    }
}

pub fn run(report: &mut Report) -> Result<()> {
    let device = match Context::new().device("vulkan") {
        Ok(device) => device,
        Err(error) => {
            report.skip("kernels on Vulkan", error);
            return Ok(());
        }
    };
    report.name_device(&device);
    let (queue, is_emulated) =
        (device.queue()?, device.properties().class == DeviceClass::Emulated);
    for (work, glsl, in_software, on_a_gpu) in ROWS {
        let (extent, launches) = if is_emulated { (in_software, 2) } else { (on_a_gpu, 50) };
        let name = format!("{} on Vulkan", work.name());
        match measure(&queue, &Problem::new(work, extent), glsl, launches) {
            Ok([ours, theirs]) => {
                report.add(name, "µs", ours / 1e3).beside(glsl.0, theirs / 1e3).ratio_at_least(0.9)
            }
            Err(error) if is_unsupported(&error) => report.skip(&name, error),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn is_unsupported(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<offload_rt::Error>();
    error.is_some_and(|error| error.kind() == offload_rt::ErrorKind::Unsupported)
}

/// Checks both results, and gives the nanoseconds of one launch of ours and of the peer's.
fn measure(queue: &Queue, problem: &Problem, glsl: Glsl, launches: usize) -> Result<[f64; 2]> {
    let mut workload = workloads::load(queue, problem)?;
    workload.launch()?;
    workload.check()?;
    workload.reset()?;
    let peer = Peer::load(queue, problem, &*workload, glsl)?;
    // SAFETY: every launch is waited for while the workload lives.
    let launch_peer = || unsafe { peer.launch() };
    launch_peer()?;
    queue.synchronize()?;
    workload.check()?;
    let time = |launch: &mut dyn FnMut() -> Result<()>| {
        per_operation(launches, || {
            (0..launches).for_each(|_| launch().unwrap());
            queue.synchronize().unwrap();
        })
    };
    Ok(medians([&mut || time(&mut || workload.launch()), &mut || time(&mut || launch_peer())]))
}
