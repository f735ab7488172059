//! A block's sixteen barriers.
//!
//! A GPU lets a barrier go on when the threads that it lacks have exited. That is defined only for
//! a barrier that is not aligned. The one that C kernels use is, so there it counts as divergence.

use super::Grid;
use super::block::BlockState;
use super::turn::Turn;
use super::warp::Warp;
use crate::error::Outcome;
use crate::instruction::{Barrier, BarrierRole, Operation, Pc};
use crate::race::Clock;
use crate::registers::{LANES, Mask, lanes};
use crate::{Fault, FaultKind};

const BARRIERS: u32 = 16;

/// A barrier that some threads have reached.
struct Gathering {
    number: u32,
    /// How many threads take part, if not the whole block.
    threads: Option<u32>,
    /// The first thread to come, and its instruction.
    first: (usize, Pc),
    is_aligned: bool,
    /// For each warp, the lanes that have come, and those of them that wait.
    arrived: [Mask; 32],
    waiting: [Mask; 32],
    ayes: u32,
    /// What those threads have done and know, where that is not the whole block.
    known: Clock,
}

#[derive(Default)]
pub(super) struct Barriers(Vec<Gathering>);

impl Gathering {
    fn is_complete(&self, warps: &[Warp<'_>]) -> bool {
        let lacks = |warp: &Warp<'_>| warp.alive & !self.arrived[warp.index] != 0;
        match self.threads {
            Some(threads) => {
                let whole =
                    warps.iter().filter(|warp| self.arrived[warp.index] != 0 && !lacks(warp));
                whole.count() * LANES >= threads as usize
            }
            None if self.is_aligned => {
                warps.iter().all(|warp| self.arrived[warp.index] == warp.present)
            }
            None => !warps.iter().any(lacks),
        }
    }
}

impl Turn<'_, '_> {
    pub(super) fn arrive_at_barrier(&mut self, barrier: &Barrier, mask: Mask, pc: Pc) -> Outcome {
        let lane = mask.trailing_zeros() as usize;
        let number = self.read(barrier.number)[lane] as u32;
        let threads = barrier.threads.map(|threads| self.read(threads)[lane] as u32);
        let known = self.block.barriers.0.iter().position(|it| it.number == number);
        if let Some(Gathering { first, is_aligned, threads: theirs, .. }) =
            known.map(|at| &self.block.barriers.0[at])
            && (*theirs != threads
                || threads.is_none() && (*is_aligned || barrier.is_aligned) && first.1 != pc)
        {
            let other = self.grid.describe_thread(self.block.number, first.0);
            let line = self.grid.module.code[first.1 as usize].line;
            let deed = format!("is at one barrier, and {other} at another on line {line}");
            return Err(self.fault(FaultKind::DivergentBarrier, lane, &deed));
        }
        if number >= BARRIERS
            || threads.is_some_and(|threads| threads == 0 || !threads.is_multiple_of(32))
        {
            let deed = "names a barrier past 15, or a count that is no whole number of warps";
            return Err(self.fault(FaultKind::IllegalOperand, lane, deed));
        }
        let ayes = match barrier.role {
            BarrierRole::Reduce(_, _, vote) => {
                lanes(mask).filter(|&lane| vote.holds(self.read(vote.source)[lane])).count() as u32
            }
            _ => 0,
        };

        let (warp, BlockState { barriers, order, .. }) = (&mut *self.warp, &mut *self.block);
        let gathering = match known {
            Some(at) => &mut barriers.0[at],
            None => barriers.0.push_mut(Gathering {
                number,
                threads,
                first: (warp.thread(lane), pc),
                is_aligned: barrier.is_aligned,
                arrived: [0; 32],
                waiting: [0; 32],
                ayes: 0,
                known: Clock::default(),
            }),
        };
        gathering.arrived[warp.index] |= mask;
        gathering.ayes += ayes;
        if threads.is_some() {
            self.grid.order.publish(
                order,
                lanes(mask).map(|lane| warp.thread(lane)),
                &mut gathering.known,
            );
        }
        if !matches!(barrier.role, BarrierRole::Arrive) {
            gathering.waiting[warp.index] |= mask;
            warp.at_barrier |= mask;
            warp.jump(mask, pc);
        }
        Ok(())
    }
}

impl BlockState {
    pub(super) fn release_barriers(
        &mut self,
        grid: &mut Grid<'_>,
        warps: &mut [Warp<'_>],
    ) -> Outcome {
        while let Some(at) = self.barriers.0.iter().position(|it| it.is_complete(warps)) {
            let gathering = self.barriers.0.swap_remove(at);
            if gathering.threads.is_none() {
                self.check_reads()?;
                grid.order.barrier(&mut self.order);
            }
            let voters = gathering.arrived.iter().map(|mask| mask.count_ones()).sum();
            for (warp, waiting) in warps.iter_mut().zip(gathering.waiting) {
                warp.at_barrier &= !waiting;
                for lane in lanes(waiting) {
                    if let Operation::Barrier(Barrier {
                        role: BarrierRole::Reduce(tally, target, _),
                        ..
                    }) = grid.module.code[warp.pcs[lane] as usize].operation
                    {
                        warp.set(lane, target, tally.of(gathering.ayes, voters));
                    }
                    self.order.learn(warp.thread(lane), &gathering.known);
                    warp.pcs[lane] += 1;
                }
            }
        }
        Ok(())
    }

    /// For a block in which every thread that is left waits.
    #[cold]
    pub(super) fn explain_deadlock(&self, grid: &Grid<'_>, warps: &[Warp<'_>]) -> Box<Fault> {
        let threads =
            || warps.iter().flat_map(|warp| lanes(warp.present).map(move |lane| (warp, lane)));
        let line_of = |(warp, lane): (&Warp<'_>, usize)| {
            (warp.alive >> lane & 1 == 1).then(|| grid.module.code[warp.pcs[lane] as usize].line)
        };
        let waiter = threads()
            .find(|&thread| line_of(thread).is_some())
            .expect("the block has not finished");
        let cause = match threads().find(|&thread| line_of(thread) != line_of(waiter)) {
            None => "too few threads take part".into(),
            Some(absent @ (warp, lane)) => {
                let other = grid.describe_thread(self.number, warp.thread(lane));
                line_of(absent).map_or(format!("{other} has exited"), |line| {
                    format!("{other} waits on line {line}")
                })
            }
        };
        let (thread, line) = (waiter.0.thread(waiter.1), line_of(waiter).unwrap_or(0));
        grid.fault(
            FaultKind::DivergentBarrier,
            (self.number, thread),
            line,
            &format!("waits, and {cause}"),
        )
    }
}
