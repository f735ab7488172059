//! Starts the blocks of a launch, and gives their warps turns until all have finished.

use super::allocations::Allocations;
use super::barrier::Barriers;
use super::block::BlockState;
use super::execute::Progress;
use super::grid::Grid;
use super::launch::{Launch, volume};
use super::storage::{POISON, Storage};
use super::turn::Turn;
use super::warp::Warp;
use crate::error::Outcome;
use crate::race::Order;
use crate::registers::LANES;
use crate::variables::{Shared, SharedLayout};
use crate::{Device, Fault, FaultKind, Module};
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
}

/// A block that has started.
struct Block<'a> {
    warps: Vec<Warp<'a>>,
    state: BlockState,
}

impl<'a> Block<'a> {
    fn start(grid: &mut Grid<'a>, number: u64, spare: &mut Vec<Warp<'a>>) -> Outcome<Self> {
        let count = volume(grid.launch.block).div_ceil(LANES as u64) as usize;
        let mut warps = std::mem::take(spare);
        *spare = warps.split_off(count.min(warps.len()));
        while warps.len() < count {
            warps.push(Warp::new(grid, warps.len()));
        }
        warps.iter_mut().try_for_each(|warp| warp.start(grid, number))?;
        let storage = |(slot, variable): (usize, &Shared)| {
            let bytes = match slot {
                SharedLayout::DYNAMIC => grid.launch.dynamic_memory as usize,
                _ if grid.kernel.shared.contains(&slot) => variable.bytes as usize,
                _ => 0,
            };
            Storage { bytes: vec![POISON; bytes], is_written: vec![false; bytes] }
        };
        let state = BlockState {
            number,
            memory: grid.module.shared.0.iter().enumerate().map(storage).collect(),
            order: grid.order.start_block(number),
            barriers: Barriers::default(),
            unwritten_read: None,
        };
        Ok(Self { warps, state })
    }

    /// Gives each warp that can run a turn.
    fn run_round(&mut self, grid: &mut Grid<'a>) -> Outcome<Progress> {
        let outcome = self.give_turns(grid);
        // Whatever else went wrong after such a read, it is the likely cause.
        match &outcome {
            Ok(Progress::Working | Progress::Waiting) => {}
            Err(fault) if fault.kind == FaultKind::Race => {}
            _ => self.state.check_reads()?,
        }
        outcome
    }

    fn give_turns(&mut self, grid: &mut Grid<'a>) -> Outcome<Progress> {
        let mut order: [usize; 32] = std::array::from_fn(|index| index);
        let order = &mut order[..self.warps.len()];
        grid.random.shuffle(order);
        let mut progress = Progress::Waiting;
        for &index in &*order {
            let warp = &mut self.warps[index];
            if warp.unblocked() == 0 {
                continue;
            }
            if Turn::take(grid, &mut self.state, warp)? == Progress::Working {
                progress = Progress::Working;
            }
            self.state.release_barriers(grid, &mut self.warps)?;
        }
        if self.warps.iter().all(|warp| warp.alive == 0) {
            return Ok(Progress::Finished);
        }
        if self.warps.iter().all(|warp| warp.unblocked() == 0) {
            return Err(self.state.explain_deadlock(grid, &self.warps));
        }
        Ok(progress)
    }
}
