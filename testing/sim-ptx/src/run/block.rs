//! A block that has started: its warps, and what they share.

use super::barrier::Barriers;
use super::turn::Turn;
use super::warp::Warp;
use super::{Grid, volume};
use crate::error::Outcome;
use crate::race::BlockOrder;
use crate::registers::LANES;
use crate::variables::SharedLayout;
use crate::{Fault, FaultKind};

/// Fresh memory holds this, so that nobody can rely on zeros.
pub(super) const POISON: u8 = 0xA5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Working,
    /// It seems to spin until something else has run.
    Waiting,
    Finished,
}

/// One variable in block memory.
pub(super) struct Storage {
    pub(super) bytes: Vec<u8>,
    pub(super) is_written: Vec<bool>,
}

pub(super) struct BlockState {
    pub(super) number: u64,
    pub(super) order: BlockOrder,
    /// By slot.
    pub(super) memory: Vec<Storage>,
    pub(super) barriers: Barriers,
    /// The first read of memory that nobody had written. It is held back until the next barrier,
    /// because a write that is merely late makes it a race, whichever thread ran first.
    pub(super) unwritten_read: Option<Box<Fault>>,
}

pub(super) struct Block<'a> {
    pub(super) warps: Vec<Warp<'a>>,
    state: BlockState,
}

impl BlockState {
    pub(super) fn check_reads(&mut self) -> Outcome {
        self.unwritten_read.take().map_or(Ok(()), Err)
    }
}

impl<'a> Block<'a> {
    pub(super) fn start(
        grid: &mut Grid<'a>,
        number: u64,
        spare: &mut Vec<Warp<'a>>,
    ) -> Outcome<Self> {
        let count = volume(grid.launch.block).div_ceil(LANES as u64) as usize;
        let mut warps = std::mem::take(spare);
        *spare = warps.split_off(count.min(warps.len()));
        while warps.len() < count {
            warps.push(Warp::new(grid, warps.len()));
        }
        warps.iter_mut().try_for_each(|warp| warp.start(grid, number))?;
        let storage = |(slot, variable): (usize, &crate::variables::Shared)| {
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
    pub(super) fn run_round(&mut self, grid: &mut Grid<'a>) -> Outcome<Progress> {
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
