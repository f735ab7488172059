//! Runs a launch: its blocks take turns, and within a block its warps do.

mod allocations;
mod barrier;
mod block;
mod exchange;
mod memory;
mod print;
mod services;
mod stack;
mod turn;
mod warp;

use crate::error::Outcome;
use crate::race::Order;
use crate::{Device, Fault, FaultKind, Kernel, Module};
use allocations::Allocations;
use block::{Block, Progress};
use std::collections::VecDeque;

/// Blocks start in a seeded order within each run of this many, and the runs in order, as a kernel
/// that waits for earlier blocks needs.
const SHUFFLED_BLOCKS: u64 = 64;
/// This many blocks run side by side, and more join them only while they wait.
const LEAST_RESIDENT: usize = 2;
/// The number doubles after this many rounds in which all have waited. A wait for the host is
/// mostly shorter, and more blocks would only slow it.
const ROUNDS_BEFORE_GROWTH: u32 = 16;
/// What an H100 holds at once.
const MOST_RESIDENT_WARPS: usize = 132 * 64;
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
}

impl Default for Launch<'_> {
    fn default() -> Self {
        Self { kernel: "", grid: [1; 3], block: [1; 3], dynamic_memory: 0, arguments: &[], seed: 0 }
    }
}

fn volume(shape: [u32; 3]) -> u64 {
    shape.map(u64::from).into_iter().fold(1, u64::saturating_mul)
}

/// The position of the item with this number, where x varies fastest.
fn position(number: u64, [width, height, _]: [u32; 3]) -> [u64; 3] {
    let row = number / u64::from(width);
    [number % u64::from(width), row % u64::from(height), row / u64::from(height)]
}

/// What all blocks of a launch share.
struct Grid<'a> {
    module: &'a Module,
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    allocations: Allocations<'a>,
    order: Order,
    random: fastrand::Rng,
    instructions: u64,
}

impl Kernel {
    fn check(&self, launch: &Launch<'_>) -> Result<(), &'static str> {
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

impl Module {
    /// Runs a launch to its end or its first fault, and gives the number of instructions that its
    /// threads executed. A kernel that loops for ever does so here too.
    pub fn run(&self, launch: &Launch<'_>, device: &mut dyn Device) -> Result<u64, Fault> {
        let refuse =
            |why| *FaultKind::InvalidLaunch.because(format_args!("`{}`: {why}", launch.kernel));
        let kernel = self.kernels.iter().find(|kernel| kernel.name == launch.kernel);
        let kernel = kernel.ok_or_else(|| refuse("there is no such kernel"))?;
        kernel.check(launch).map_err(refuse)?;
        let mut grid = Grid {
            module: self,
            kernel,
            launch,
            allocations: Allocations::new(&self.globals, device),
            order: Order::new(),
            random: fastrand::Rng::with_seed(launch.seed),
            instructions: 0,
        };
        grid.run().map(|()| grid.instructions).map_err(|fault| *fault)
    }
}

impl Grid<'_> {
    fn run(&mut self) -> Outcome {
        let (blocks, mut random) = (volume(self.launch.grid), self.random.fork());
        let mut waiting = (0..blocks).step_by(SHUFFLED_BLOCKS as usize).flat_map(|first| {
            let mut numbers = Vec::from_iter(first..blocks.min(first + SHUFFLED_BLOCKS));
            random.shuffle(&mut numbers);
            numbers
        });
        let (mut resident, mut spare_warps) = (VecDeque::new(), Vec::new());
        let most_resident = MOST_RESIDENT_WARPS / volume(self.launch.block).div_ceil(32) as usize;
        let (mut wanted, mut idle_rounds) = (LEAST_RESIDENT, 0);
        loop {
            for number in waiting.by_ref().take(wanted.saturating_sub(resident.len())) {
                resident.push_back(Block::start(self, number, &mut spare_warps)?);
            }
            if resident.is_empty() {
                return Ok(());
            }
            let mut are_all_waiting = true;
            for _ in 0..resident.len() {
                let mut block = resident.pop_front().expect("they were counted");
                let progress = block.run_round(self)?;
                are_all_waiting &= progress == Progress::Waiting;
                match progress {
                    Progress::Finished => {
                        spare_warps.append(&mut block.warps);
                        wanted = LEAST_RESIDENT.max(wanted - 1);
                    }
                    _ => resident.push_back(block),
                }
            }
            // They wait for a block that has not started, or for the host.
            idle_rounds = if are_all_waiting { idle_rounds + 1 } else { 0 };
            if idle_rounds == ROUNDS_BEFORE_GROWTH {
                (wanted, idle_rounds) = (most_resident.min(2 * wanted), 0);
            }
            if are_all_waiting {
                std::thread::yield_now();
            }
        }
    }

    fn describe_thread(&self, block: u64, thread: usize) -> String {
        let [[x, y, z], [bx, by, bz]] =
            [position(thread as u64, self.launch.block), position(block, self.launch.grid)];
        format!("thread ({x}, {y}, {z}) of block ({bx}, {by}, {bz})")
    }

    /// A fault of one thread, which `deed` finishes a sentence about.
    #[cold]
    fn fault(
        &self,
        kind: FaultKind,
        (block, thread): (u64, usize),
        line: u32,
        deed: &str,
    ) -> Box<Fault> {
        let title = match kind {
            FaultKind::IllegalAddress => "illegal address",
            FaultKind::Misaligned => "misaligned address",
            FaultKind::Uninitialized => "uninitialised read",
            FaultKind::DivergentBarrier => "divergent barrier",
            FaultKind::Race => "data race",
            FaultKind::StackOverflow => "stack overflow",
            FaultKind::Trap | FaultKind::Assertion => "abort",
            FaultKind::IllegalOperand | FaultKind::InvalidLaunch => "illegal operand",
        };
        let (name, thread) = (&self.kernel.name, self.describe_thread(block, thread));
        kind.because(format_args!("{title} in `{name}`, line {line}: {thread} {deed}"))
    }
}
