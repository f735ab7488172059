//! The kernels, and each one loaded on a device with its buffers.

use super::problem::{BINS, DIFFUSION, FACTOR, Problem, SOFTENING, Work};
use anyhow::Result;
use bytemuck::{cast_slice, pod_collect_to_vec};
use offload_rt::lang::*;
use offload_rt::{Buffer, Kernel, Parameters, Pod, Queue};

#[kernel]
pub fn saxpy(a: f32, x: &f32, y: &mut f32) {
    *y = a.mul_add(*x, *y);
}

#[kernel]
pub fn half_axpy(a: f32, x: &f16, y: &mut f16) {
    *y = f16::from_f32(a.mul_add(x.to_f32(), y.to_f32()));
}

#[kernel]
pub fn dot(x: &f32, y: &f32, total: &mut Sum<f32>) {
    total.include(*x * *y);
}

/// Adds the four bytes of each word to their bins.
#[kernel]
pub fn histogram(block: Block, words: Chunk<&u32>, bins: &[Atomic<u32>]) {
    let table = block.atomics::<u32, BINS>();
    block.for_range(words.len(), |i| {
        let word = words[i];
        for byte in 0..4 {
            table[((word >> (8 * byte)) & 255) as usize].fetch_add(1);
        }
    });
    block.for_range(BINS, |bin| {
        bins[bin].fetch_add(table[bin].load());
    });
}

#[kernel]
pub fn softmax(block: Block, x: Row<&f32>, y: Row<&mut f32>) {
    let top = block.max(x.len(), |i| x[i]);
    let scale = 1.0 / block.sum(x.len(), |i| (x[i] - top).exp());
    block.for_each(y, |i, y| *y = (x[i] - top).exp() * scale);
}

/// A step of the heat equation. The border keeps its values.
#[kernel]
pub fn stencil(at: Item, old: &[f32], new: &mut f32) {
    let (i, width) = (at.index, at.width);
    let own = old[i];
    if at.x == 0 || at.y == 0 || at.x == width - 1 || at.y == at.height - 1 {
        *new = own;
    } else {
        let around = old[i - 1] + old[i + 1] + old[i - width] + old[i + width];
        *new = DIFFUSION.mul_add(own.mul_add(-4.0, around), own);
    }
}

/// A block sums the pull of all bodies on one. A body is its position and then its mass.
#[kernel]
pub fn nbody(block: Block<64>, bodies: &[[f32; 4]], acceleration: &mut [f32; 3]) {
    let own = bodies[block.index()];
    let pull = |other: usize| {
        let [x, y, z, mass] = bodies[other];
        let [x, y, z] = [x - own[0], y - own[1], z - own[2]];
        let square = x.mul_add(x, y.mul_add(y, z.mul_add(z, SOFTENING)));
        let strength = mass / (square * square.sqrt());
        [x * strength, y * strength, z * strength]
    };
    *acceleration =
        block.reduce(bodies.len(), [0.0; 3], pull, |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]]);
}

/// An element of the tile at `[left, top]`, or zero past the matrix's edges.
#[function]
fn element(matrix: &[f32], n: usize, [left, top]: [usize; 2], [x, y]: [usize; 2]) -> f32 {
    let first = (top + y) * n + left;
    if left + 16 <= n && top + 16 <= n {
        // A whole row has one check, so the CPU copies it as one vector.
        matrix[first..first + 16][x]
    } else if left + x < n && top + y < n {
        matrix[first + x]
    } else {
        0.0
    }
}

/// The product of two matrices of `n` × `n`, for any `n`.
#[kernel]
pub fn matmul(block: Block<256>, n: usize, a: &[f32], b: &[f32], c: Tile2<&mut f32, 16, 16>) {
    let [left, top] = c.origin();
    let mut sum = block.array2::<f32, 16, 16>(|_| 0.0);
    let mut of_a = block.array2::<f32, 16, 16>(|_| 0.0);
    let mut of_b = block.array2::<f32, 16, 16>(|_| 0.0);
    for k in (0..n).step_by(16) {
        block.for_each(&mut of_a, |at, cell| *cell = element(a, n, [k, top], at));
        block.for_each(&mut of_b, |at, cell| *cell = element(b, n, [left, k], at));
        block.for_each(&mut sum, |[x, y], sum| {
            for i in 0..16 {
                *sum = of_a[[i, y]].mul_add(of_b[[x, i]], *sum);
            }
        });
    }
    block.for_each(c, |at, c| *c = sum[at]);
}

/// A problem and its kernel, ready to launch on one queue.
pub trait Workload {
    /// Launches our kernel, and does not wait.
    fn launch(&mut self) -> Result<()>;

    /// The addresses of the inputs and then of the output, so that a peer can use the same memory.
    fn addresses(&self) -> Vec<u64>;

    /// Our kernel's code for a GPU.
    fn generate(&self, target: Target) -> Result<Code>;

    /// Gives the output its first contents again, and waits.
    fn reset(&mut self) -> Result<()>;

    /// Checks the output after one launch since the last reset, ours or a peer's.
    fn check(&self) -> Result<()>;
}

pub fn load<'a>(queue: &'a Queue, problem: &'a Problem) -> Result<Box<dyn Workload + 'a>> {
    let (device, extent @ [n, _]) = (queue.device(), problem.extent);
    let place = (queue, problem);
    match problem.work {
        Work::Saxpy => Typed::load(place, saxpy(&device)?, move |kernel, x, y| {
            queue.launch(kernel, n, (FACTOR, &x[0], y))
        }),
        Work::HalfAxpy => Typed::load(place, half_axpy(&device)?, move |kernel, x, y| {
            queue.launch(kernel, n, (FACTOR, &x[0], y))
        }),
        Work::Dot => Typed::load(place, dot(&device)?, move |kernel, factors, total| {
            queue.launch(kernel, n, (&factors[0], &factors[1], total))
        }),
        Work::Histogram => Typed::load(place, histogram(&device)?, move |kernel, words, bins| {
            queue.launch(kernel, n, (&words[0], bins))
        }),
        Work::Softmax => Typed::load(place, softmax(&device)?, move |kernel, x, y| {
            queue.launch(kernel, extent, (&x[0], y))
        }),
        Work::Stencil => Typed::load(place, stencil(&device)?, move |kernel, old, new| {
            queue.launch(kernel, extent, (&old[0], new))
        }),
        Work::NBody => Typed::load(place, nbody(&device)?, move |kernel, bodies, accelerations| {
            queue.launch(kernel, n, (&bodies[0], accelerations))
        }),
        Work::Matmul => Typed::load(place, matmul(&device)?, move |kernel, factors, c| {
            queue.launch(kernel, extent, (n, &factors[0], &factors[1], c))
        }),
    }
}

type Launch<'a, P, X, Y> =
    dyn Fn(&Kernel<P>, &[Buffer<X>], &mut Buffer<Y>) -> offload_rt::Result<()> + 'a;

/// A workload whose kernel takes `P`, reads elements of `X`, and writes elements of `Y`.
struct Typed<'a, P, X: Pod, Y: Pod> {
    queue: &'a Queue,
    problem: &'a Problem,
    kernel: Kernel<P>,
    inputs: Vec<Buffer<X>>,
    output: Buffer<Y>,
    launch: Box<Launch<'a, P, X, Y>>,
}

impl<'a, P: Parameters, X: Pod, Y: Pod> Typed<'a, P, X, Y> {
    fn load(
        (queue, problem): (&'a Queue, &'a Problem),
        kernel: Kernel<P>,
        launch: impl Fn(&Kernel<P>, &[Buffer<X>], &mut Buffer<Y>) -> offload_rt::Result<()> + 'a,
    ) -> Result<Box<dyn Workload + 'a>> {
        let inputs = problem.inputs.iter().map(|words| queue.upload(cast_slice(words)));
        let inputs = inputs.collect::<Result<_, _>>()?;
        let output = queue.upload(cast_slice(&problem.output))?;
        queue.synchronize()?;
        Ok(Box::new(Self { queue, problem, kernel, inputs, output, launch: Box::new(launch) }))
    }
}

impl<P: Parameters, X: Pod, Y: Pod> Workload for Typed<'_, P, X, Y> {
    fn launch(&mut self) -> Result<()> {
        Ok((self.launch)(&self.kernel, &self.inputs, &mut self.output)?)
    }

    fn addresses(&self) -> Vec<u64> {
        let inputs = self.inputs.iter().map(|input| input.address().0);
        inputs.chain([self.output.address().0]).collect()
    }

    fn generate(&self, target: Target) -> Result<Code> {
        Ok(self.kernel.generate(target)?)
    }

    fn reset(&mut self) -> Result<()> {
        self.queue.write(&mut self.output, cast_slice(&self.problem.output))?;
        Ok(self.queue.synchronize()?)
    }

    fn check(&self) -> Result<()> {
        self.problem.check(&pod_collect_to_vec(&self.queue.download(&self.output)?.wait()?))
    }
}
