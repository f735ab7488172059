//! What the caller asks to run, and whether the kernel takes it.

use crate::Kernel;

const MOST_THREADS: u64 = 1024;

/// A kernel, its shape and its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The kernel's name.
    pub kernel: &'a str,
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Block memory beyond the kernel's own, up to 256 KiB.
    pub dynamic_memory: u64,
    /// The bytes of each argument.
    pub arguments: &'a [&'a [u8]],
    /// Decides the order in which blocks, warps and lanes run.
    pub seed: u64,
    /// A race is no fault, and no barrier waits for a thread that has exited. That is for code that
    /// counts on what GPUs do, beyond what PTX promises.
    pub is_lenient: bool,
}

impl Default for Launch<'_> {
    fn default() -> Self {
        Self {
            kernel: "",
            grid: [1; 3],
            block: [1; 3],
            dynamic_memory: 0,
            arguments: &[],
            seed: 0,
            is_lenient: false,
        }
    }
}

pub(super) fn volume(shape: [u32; 3]) -> u64 {
    shape.map(u64::from).into_iter().fold(1, u64::saturating_mul)
}

/// The position of the item with this number, where x varies fastest.
pub(super) fn position(number: u64, [width, height, _]: [u32; 3]) -> [u64; 3] {
    let row = number / u64::from(width);
    [number % u64::from(width), row % u64::from(height), row / u64::from(height)]
}

impl Kernel {
    pub(super) fn check(&self, launch: &Launch<'_>) -> Result<(), &'static str> {
        let given = launch.arguments.iter().map(|bytes| bytes.len() as u64);
        let most_threads = self.most_threads.map_or(MOST_THREADS, u64::from).min(MOST_THREADS);
        if !given.eq(self.parameters.iter().map(|parameter| parameter.bytes)) {
            Err("the arguments do not have the sizes of its parameters")
        } else if !(1..=most_threads).contains(&volume(launch.block)) {
            Err("the block is empty or too large")
        } else if self.required_block.is_some_and(|required| required != launch.block) {
            Err("it requires another block")
        } else if launch.dynamic_memory > 256 << 10 {
            Err("there is too much dynamic block memory")
        } else {
            Ok(())
        }
    }
}
