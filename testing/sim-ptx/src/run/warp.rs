//! The state of a warp. Each lane has its own place in the code, as on Volta and later.

use super::grid::Grid;
use super::launch::{position, volume};
use super::stack::{Caller, Stack};
use crate::FaultKind;
use crate::error::Outcome;
use crate::instruction::{Callee, Exchange, Function, Pc};
use crate::registers::{LANES, Mask, Register, Registers, Row, SPECIALS, lanes, select};

/// What a lane that waits at a shuffle or a vote has brought.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrival<'a> {
    pub(super) exchange: Option<&'a Exchange>,
    pub(super) members: Mask,
    pub(super) inputs: [u64; 3],
}

impl Arrival<'_> {
    pub(super) fn meets(&self, other: &Self) -> bool {
        self.members == other.members
            && self.exchange.map(|it| it.kind) == other.exchange.map(|it| it.kind)
    }
}

pub(super) struct Warp<'a> {
    /// Its number in its block.
    pub(super) index: usize,
    pub(super) rows: Vec<Row>,
    /// A lane that waits stays at the instruction that it waits at.
    pub(super) pcs: [Pc; LANES],
    /// The first row of the function that each lane is in.
    pub(super) bases: [u32; LANES],
    pub(super) stacks: [Stack<'a>; LANES],
    pub(super) arrivals: [Arrival<'a>; LANES],
    /// The lanes that have a thread.
    pub(super) present: Mask,
    pub(super) alive: Mask,
    pub(super) at_barrier: Mask,
    pub(super) at_exchange: Mask,
    /// Lanes that seem to spin. They stand back until the others can go no further.
    pub(super) paused: Mask,
    /// How many turns it has used up in a row.
    pub(super) long_turns: u32,
}

/// Lanes that are at the same instruction of the same call, and run together.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub(super) mask: Mask,
    pub(super) pc: Pc,
    pub(super) base: u32,
    /// The next instruction at which other lanes stand ready to join.
    pub(super) rejoin: Pc,
}

impl<'a> Warp<'a> {
    pub(super) fn new(grid: &Grid<'a>, index: usize) -> Self {
        let (launch, first) = (grid.launch, (index * LANES) as u64);
        let mut rows = vec![[0; LANES]; SPECIALS.len()];
        for lane in 0..LANES {
            let (bit, dynamic) = (1 << lane, launch.dynamic_memory);
            // In the order of `SPECIALS`. The block's position is set when it starts.
            let values = [
                &position(first + lane as u64, launch.block)[..],
                &[0; 3],
                &launch.block.map(u64::from),
                &launch.grid.map(u64::from),
                &[lane as u64, bit, bit - 1, 2 * bit - 1, !(2 * bit - 1), !(bit - 1)],
                &[index as u64, 64, 0, 132, 1, dynamic, grid.kernel.block_memory + dynamic, 32],
            ];
            rows.iter_mut()
                .zip(values.into_iter().flatten())
                .for_each(|(row, value)| row[lane] = *value);
        }
        Self {
            index,
            rows,
            pcs: [0; LANES],
            bases: [0; LANES],
            stacks: Default::default(),
            arrivals: Default::default(),
            present: select(Mask::MAX, |lane| first + (lane as u64) < volume(launch.block)),
            alive: 0,
            at_barrier: 0,
            at_exchange: 0,
            paused: 0,
            long_turns: 0,
        }
    }

    /// Puts a new or finished warp at the start of the kernel.
    pub(super) fn start(&mut self, grid: &Grid<'a>, block: u64) -> Outcome {
        let Callee::Function(kernel) = &grid.module.functions[grid.kernel.function] else {
            return Err(FaultKind::InvalidLaunch.because("the kernel has no body"));
        };
        for (row, value) in self.rows[3..6].iter_mut().zip(position(block, grid.launch.grid)) {
            row.fill(value);
        }
        (self.alive, self.paused, self.long_turns) = (self.present, 0, 0);
        for lane in lanes(self.present) {
            self.stacks[lane].clear();
            if self.enter(lane, kernel, SPECIALS.len() as u32, None).is_none() {
                return Err(FaultKind::StackOverflow.because("the kernel's frame is past 512 KiB"));
            }
        }
        Ok(())
    }

    /// Starts a function in one lane, and gives where its frame is, unless the stack is full.
    #[inline]
    pub(super) fn enter(
        &mut self,
        lane: usize,
        function: &'a Function,
        base: u32,
        caller: Option<Caller>,
    ) -> Option<u64> {
        let start = self.stacks[lane].push(function, caller)?;
        let end = base as usize + function.rows;
        if self.rows.len() < end {
            self.rows.resize(end, [0; LANES]);
        }
        (self.pcs[lane], self.bases[lane]) = (function.entry, base);
        self.set(lane, Register::FRAME, crate::address::LOCAL + start);
        Some(start)
    }

    #[inline]
    pub(super) fn registers<'r>(&'r mut self, base: u32, constants: &'r [Row]) -> Registers<'r> {
        Registers { rows: &mut self.rows, base: base as usize, constants }
    }

    /// Sets a register of the function that a lane is in.
    #[inline]
    pub(super) fn set(&mut self, lane: usize, Register(index): Register, word: u64) {
        self.rows[(self.bases[lane] + index) as usize][lane] = word;
    }

    #[inline]
    pub(super) fn thread(&self, lane: usize) -> usize {
        self.index * LANES + lane
    }

    pub(super) fn unblocked(&self) -> Mask {
        self.alive & !self.at_barrier & !self.at_exchange
    }

    #[inline]
    pub(super) fn jump(&mut self, mask: Mask, pc: Pc) {
        match mask {
            Mask::MAX => self.pcs.fill(pc),
            _ => lanes(mask).for_each(|lane| self.pcs[lane] = pc),
        }
    }

    /// The lanes that are deepest in calls and earliest in the code go first. That lets the others
    /// wait where the paths meet again.
    pub(super) fn next_group(&self) -> Option<Group> {
        let ready = self.unblocked() & !self.paused;
        let at = |lane: usize| (self.pcs[lane], self.bases[lane]);
        let (pc, base) = at(lanes(ready).next()?);
        if select(ready, |lane| at(lane) == (pc, base)) == ready {
            return Some(Group { mask: ready, pc, base, rejoin: Pc::MAX });
        }
        let (pc, base) = lanes(ready).map(at).min_by_key(|&(pc, base)| (!base, pc))?;
        let mask = select(ready, |lane| at(lane) == (pc, base));
        let ahead = lanes(ready & !mask).map(at).filter(|other| other.1 == base);
        Some(Group { mask, pc, base, rejoin: ahead.map(|other| other.0).min().unwrap_or(Pc::MAX) })
    }
}
