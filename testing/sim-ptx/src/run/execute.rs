//! Executes a warp's instructions until it waits, ends, or has used up its turn.

use super::block::BlockState;
use super::grid::Grid;
use super::stack::{Caller, shifted};
use super::turn::Turn;
use super::warp::{Group, Warp};
use crate::address::{self, FUNCTIONS};
use crate::error::Outcome;
use crate::instruction::{Call, Callee, Instruction, Operation};
use crate::registers::{LANES, Mask, lanes, select};
use crate::{Fault, FaultKind};

/// A turn has a seeded number of instructions up to this.
const LONGEST_TURN: u32 = 2048;
/// A warp that never rests may be spinning in a way that does not show. So after this many whole
/// turns it is treated as if it did.
const TURNS_BEFORE_PAUSE: u32 = 64;

/// How a turn, or a round of turns, ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Working,
    /// It seems to spin until something else has run.
    Waiting,
    Finished,
}

/// What a group does after an instruction.
enum Next {
    /// All its lanes go on here.
    At(u32),
    /// Its lanes have been sent their ways.
    Regroup,
}

impl<'t, 'a> Turn<'t, 'a> {
    pub(super) fn take(
        grid: &'t mut Grid<'a>,
        block: &'t mut BlockState,
        warp: &'t mut Warp<'a>,
    ) -> Outcome<Progress> {
        let (first_lane, instructions_left) =
            (grid.random.u32(..LANES as u32), grid.random.u32(1..=LONGEST_TURN));
        if warp.unblocked() & !warp.paused == 0 {
            warp.paused = 0;
        }
        Self {
            grid,
            block,
            warp,
            base: 0,
            line: 0,
            first_lane,
            instructions_left,
            has_polled: false,
        }
        .run()
    }

    fn run(mut self) -> Outcome<Progress> {
        while let Some(group) = self.warp.next_group() {
            if self.instructions_left == 0 {
                self.warp.long_turns += 1;
                let may_be_spinning = self.warp.long_turns.is_multiple_of(TURNS_BEFORE_PAUSE);
                if may_be_spinning {
                    self.block.check_reads()?;
                } else if !self.has_polled {
                    return Ok(Progress::Working);
                }
                self.warp.paused |= group.mask;
                return Ok(Progress::Waiting);
            }
            self.run_group(group)?;
        }
        self.warp.long_turns = 0;
        Ok(if self.warp.paused == 0 { Progress::Working } else { Progress::Waiting })
    }

    fn run_group(&mut self, mut group: Group) -> Outcome {
        let (code, threads) = (&self.grid.module.code, u64::from(group.mask.count_ones()));
        self.base = group.base;
        while self.instructions_left > 0 && group.pc < group.rejoin {
            self.instructions_left -= 1;
            self.grid.instructions += threads;
            match self.execute(&code[group.pc as usize], group)? {
                Next::At(pc) => group.pc = pc,
                Next::Regroup => return Ok(()),
            }
        }
        self.warp.jump(group.mask, group.pc);
        Ok(())
    }

    #[inline]
    fn execute(&mut self, instruction: &'a Instruction, group: Group) -> Outcome<Next> {
        let mask = instruction.guard.map_or(group.mask, |guard| {
            let row = self.read(guard.source);
            select(group.mask, |lane| guard.holds(row[lane]))
        });
        self.line = instruction.line;
        match &instruction.operation {
            _ if mask == 0 => {}
            Operation::Compute(compute) => {
                compute(&mut self.warp.registers(self.base, &self.grid.module.constants), mask);
            }
            Operation::Load(access, targets) => self.load(access, targets, mask)?,
            Operation::Store(access, sources) => self.store(access, sources, mask)?,
            Operation::Atomic(atomic) => self.atomic(atomic, mask)?,
            Operation::Branch(target) if mask == group.mask => return Ok(Next::At(*target)),
            operation => {
                self.warp.jump(group.mask, group.pc + 1);
                return self.redirect(operation, mask, group.pc).map(|()| Next::Regroup);
            }
        }
        Ok(Next::At(group.pc + 1))
    }

    /// Executes what may part the lanes, or is rare. They stand at the next instruction already.
    fn redirect(&mut self, operation: &'a Operation, mask: Mask, pc: u32) -> Outcome {
        match operation {
            Operation::Branch(target) => self.warp.jump(mask, *target),
            Operation::Barrier(barrier) => {
                self.arrive_at_barrier(barrier, mask, pc)?;
                if !self.warp.at_barrier & mask != 0 {
                    // The barrier must count these lanes before they can come again.
                    self.instructions_left = 0;
                }
            }
            Operation::Exchange(exchange) => self.arrive_at_exchange(exchange, mask, pc)?,
            Operation::Sleep => self.warp.paused |= mask,
            _ => lanes(mask).try_for_each(|lane| self.execute_alone(operation, lane))?,
        }
        self.complete_exchanges();
        Ok(())
    }

    #[inline]
    fn execute_alone(&mut self, operation: &'a Operation, lane: usize) -> Outcome {
        match *operation {
            Operation::Return => match self.warp.stacks[lane].pop() {
                Some(Caller { pc, base, .. }) => {
                    (self.warp.pcs[lane], self.warp.bases[lane]) = (pc, base)
                }
                None => self.warp.alive &= !(1 << lane),
            },
            Operation::Exit => self.warp.alive &= !(1 << lane),
            Operation::Call(ref call) => self.call(call, lane)?,
            Operation::BranchTable(index, ref targets) => {
                let past =
                    || self.fault(FaultKind::IllegalOperand, lane, "branches past its table");
                self.warp.pcs[lane] =
                    *targets.get(self.read(index)[lane] as u32 as usize).ok_or_else(past)?;
            }
            Operation::Fence(semantics, scope) => {
                self.grid.order.fence(
                    &mut self.block.order,
                    self.warp.thread(lane),
                    semantics,
                    scope,
                );
            }
            Operation::Clock(target) => self.warp.set(lane, target, self.grid.instructions),
            Operation::Allocate { address, bytes, align } => {
                let bytes = self.read(bytes)[lane];
                let start = self.warp.stacks[lane].allocate(bytes, align);
                self.warp.set(lane, address, start.ok_or_else(|| self.overflow(lane))?);
            }
            Operation::SaveStack(target) => self.warp.set(lane, target, self.warp.stacks[lane].top),
            Operation::RestoreStack(top) => {
                let top = address::offset(self.read(top)[lane]);
                self.warp.stacks[lane].cut(top);
            }
            _ => return Err(self.fault(FaultKind::Trap, lane, "traps")),
        }
        Ok(())
    }

    fn call(&mut self, call: &Call, lane: usize) -> Outcome {
        let index = self.read(call.callee)[lane].wrapping_sub(FUNCTIONS);
        let (running, frame) = self.warp.stacks[lane].running();
        let arguments = call.arguments.iter().map(|argument| shifted(argument, frame));
        let result = call.result.as_ref().map(|result| shifted(result, frame));
        let callee = match self.grid.module.functions.get(index as usize) {
            Some(Callee::Function(callee)) if callee.parameters.len() == call.arguments.len() => {
                callee
            }
            Some(Callee::Service(service)) => return self.serve(*service, lane, arguments, result),
            _ => {
                let what = "calls something that is no function of these arguments";
                return Err(self.fault(FaultKind::IllegalOperand, lane, what));
            }
        };
        let caller = Caller { pc: self.warp.pcs[lane], base: self.base, result };
        let start = self.warp.enter(lane, callee, self.base + running.rows as u32, Some(caller));
        let start = start.ok_or_else(|| self.overflow(lane))?;
        for (argument, parameter) in arguments.zip(&callee.parameters) {
            self.warp.stacks[lane].copy(argument, shifted(parameter, start));
        }
        Ok(())
    }

    fn overflow(&self, lane: usize) -> Box<Fault> {
        self.fault(FaultKind::StackOverflow, lane, "needs over 512 KiB of local memory")
    }
}
