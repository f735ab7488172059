//! What each kernel is given, and what it should make of that. Nothing here needs a device.

use anyhow::{Result, ensure};
use bytemuck::{cast_slice, pod_collect_to_vec};
use offload_rt::lang::f16;

/// The `a` of both axpys.
pub const FACTOR: f32 = 0.5;
pub const BINS: usize = 256;
/// The stencil's time step.
pub const DIFFUSION: f32 = 0.125;
/// Added to a squared distance, so that a body does not pull itself.
pub const SOFTENING: f32 = 0.015625;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Saxpy,
    HalfAxpy,
    Dot,
    Histogram,
    Softmax,
    Stencil,
    NBody,
    Matmul,
}

impl Work {
    /// The name of its kernel, in every language.
    pub fn name(self) -> &'static str {
        match self {
            Self::Saxpy => "saxpy",
            Self::HalfAxpy => "half_axpy",
            Self::Dot => "dot",
            Self::Histogram => "histogram",
            Self::Softmax => "softmax",
            Self::Stencil => "stencil",
            Self::NBody => "nbody",
            Self::Matmul => "matmul",
        }
    }
}

/// The contents of a kernel's buffers, as words.
pub struct Problem {
    pub work: Work,
    /// The launch's width and height.
    pub extent: [usize; 2],
    /// The buffers that are only read, in the order of the kernel's parameters.
    pub inputs: Vec<Vec<u32>>,
    /// The kernel's last buffer, before the first launch.
    pub output: Vec<u32>,
}

impl Problem {
    /// Softmax and the stencil take any `[width, height]`, and the product takes `[n, n]`. The
    /// others take `[n, 1]`, where `n` counts halves (an even number), words or bodies.
    pub fn new(work: Work, extent: [usize; 2]) -> Self {
        let (items, mut random) = (extent[0] * extent[1], fastrand::Rng::with_seed(1));
        let mut floats = |len: usize, scale: f32| {
            Vec::from_iter((0..len).map(|_| (random.f32() * scale).to_bits()))
        };
        let halves = |words: Vec<u32>| {
            let halves = words.into_iter().map(|bits| f16::from_f32(f32::from_bits(bits)));
            pod_collect_to_vec(&Vec::from_iter(halves))
        };
        let (inputs, output) = match work {
            Work::Saxpy => (vec![floats(items, 1.0)], floats(items, 1.0)),
            Work::HalfAxpy => (vec![halves(floats(items, 1.0))], halves(floats(items, 1.0))),
            Work::Dot => (vec![floats(items, 1.0), floats(items, 1.0)], vec![0]),
            Work::Histogram => {
                (vec![Vec::from_iter((0..items).map(|_| random.u32(..)))], vec![0; BINS])
            }
            Work::Softmax | Work::Stencil => (vec![floats(items, 10.0)], vec![0; items]),
            Work::NBody => (vec![floats(4 * items, 1.0)], vec![0; 3 * items]),
            Work::Matmul => (vec![floats(items, 1.0), floats(items, 1.0)], vec![0; items]),
        };
        Self { work, extent, inputs, output }
    }

    /// Checks the output after one launch, ours or a peer's.
    pub fn check(&self, output: &[u32]) -> Result<()> {
        let (name, found, expected) = (self.work.name(), self.numbers(output), self.expected());
        ensure!(found.len() == expected.len(), "{name} gave {} numbers", found.len());
        let tolerance = match self.work {
            Work::Histogram => 0.0,
            Work::HalfAxpy => 1e-3,
            _ => 1e-4,
        };
        // Terms may cancel, so an error counts against the typical result too.
        let typical = expected.iter().map(|it| it.abs()).sum::<f64>() / expected.len() as f64;
        for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
            ensure!(
                (found - expected).abs() <= tolerance * expected.abs().max(typical),
                "{name} gave {found} at {index}, not {expected}"
            );
        }
        Ok(())
    }

    fn numbers(&self, words: &[u32]) -> Vec<f64> {
        match self.work {
            Work::Histogram => words.iter().map(|count| f64::from(*count)).collect(),
            Work::HalfAxpy => cast_slice(words).iter().map(|it: &f16| it.to_f64()).collect(),
            _ => words.iter().map(|bits| f32::from_bits(*bits).into()).collect(),
        }
    }

    fn expected(&self) -> Vec<f64> {
        let ([width, height], input) = (self.extent, |at: usize| self.numbers(&self.inputs[at]));
        let x = input(0);
        match self.work {
            Work::Saxpy | Work::HalfAxpy => {
                let y = self.numbers(&self.output);
                x.iter().zip(y).map(|(x, y)| f64::from(FACTOR) * x + y).collect()
            }
            Work::Dot => vec![x.iter().zip(input(1)).map(|(x, y)| x * y).sum()],
            Work::Histogram => {
                let mut bins = vec![0.0; BINS];
                for byte in cast_slice::<u32, u8>(&self.inputs[0]) {
                    bins[usize::from(*byte)] += 1.0;
                }
                bins
            }
            Work::Softmax => x.chunks(width).flat_map(softmax).collect(),
            Work::Stencil => stencil(&x, width, height),
            Work::NBody => {
                let bodies = x.as_chunks().0;
                bodies.iter().flat_map(|own| acceleration(own, bodies)).collect()
            }
            Work::Matmul => product(&x, &input(1), width),
        }
    }
}

fn softmax(row: &[f64]) -> impl Iterator<Item = f64> {
    let total: f64 = row.iter().map(|x| x.exp()).sum();
    row.iter().map(move |x| x.exp() / total)
}

fn stencil(old: &[f64], width: usize, height: usize) -> Vec<f64> {
    let mut new = old.to_vec();
    for y in 1..height.saturating_sub(1) {
        for i in y * width + 1..(y + 1) * width - 1 {
            let around = old[i - 1] + old[i + 1] + old[i - width] + old[i + width];
            new[i] += f64::from(DIFFUSION) * (around - 4.0 * old[i]);
        }
    }
    new
}

fn acceleration(own: &[f64; 4], bodies: &[[f64; 4]]) -> [f64; 3] {
    let mut sum = [0.0; 3];
    for other in bodies {
        let apart = [0, 1, 2].map(|axis| other[axis] - own[axis]);
        let square = apart.iter().map(|it| it * it).sum::<f64>() + f64::from(SOFTENING);
        let strength = other[3] / (square * square.sqrt());
        sum = [0, 1, 2].map(|axis| sum[axis] + apart[axis] * strength);
    }
    sum
}

fn product(a: &[f64], b: &[f64], n: usize) -> Vec<f64> {
    let mut c = vec![0.0; n * n];
    for (c, a) in c.chunks_mut(n).zip(a.chunks(n)) {
        for (a, b) in a.iter().zip(b.chunks(n)) {
            c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
        }
    }
    c
}
