//! A steady population of blocks, replaced at random.

use super::rivals::Allocator;
use fastrand::Rng;

/// Log-uniform from 256 B to 1 MiB.
pub fn size(random: &mut Rng) -> u64 {
    (8.0 + 12.0 * random.f64()).exp2() as u64
}

pub struct Churn {
    live: Vec<u64>,
    random: Rng,
}

impl Churn {
    pub fn new(allocator: &impl Allocator, live: usize, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self { live: (0..live).map(|_| allocator.allocate(size(&mut random))).collect(), random }
    }

    /// Which block each step replaces, and the new size. Drawing is kept out of the timing.
    pub fn draw(&mut self, steps: usize) -> Vec<(u32, u32)> {
        let step = |_| (self.random.u32(..self.live.len() as u32), size(&mut self.random) as u32);
        (0..steps).map(step).collect()
    }

    pub fn play(&mut self, allocator: &impl Allocator, steps: &[(u32, u32)]) {
        for &(index, size) in steps {
            let block = &mut self.live[index as usize];
            allocator.free(*block);
            *block = allocator.allocate(size.into());
        }
    }
}
