//! What a warp does when it reaches a barrier.

use super::barrier::PendingBarrier;
use super::block::BlockState;
use super::turn::Turn;
use crate::FaultKind;
use crate::error::Outcome;
use crate::instruction::{Barrier, BarrierRole, Pc};
use crate::race::Clock;
use crate::registers::{Mask, lanes};

const BARRIERS: u32 = 16;

impl Turn<'_, '_> {
    pub(super) fn arrive_at_barrier(&mut self, barrier: &Barrier, mask: Mask, pc: Pc) -> Outcome {
        let lane = mask.trailing_zeros() as usize;
        let number = self.read(barrier.number)[lane] as u32;
        let threads = barrier.threads.map(|threads| self.read(threads)[lane] as u32);
        let known = self.block.barriers.0.iter().position(|it| it.number == number);
        if let Some(PendingBarrier { first, is_aligned, threads: theirs, .. }) =
            known.map(|at| &self.block.barriers.0[at])
            && (*theirs != threads
                || threads.is_none() && (*is_aligned || barrier.is_aligned) && first.1 != pc)
        {
            let other = self.grid.describe_thread(self.block.number, first.0);
            let line = self.grid.module.code[first.1 as usize].line;
            let what = format!("is at one barrier, and {other} at another on line {line}");
            return Err(self.fault(FaultKind::DivergentBarrier, lane, &what));
        }
        if number >= BARRIERS
            || threads.is_some_and(|threads| threads == 0 || !threads.is_multiple_of(32))
        {
            let what = "names a barrier past 15, or a count that is no whole number of warps";
            return Err(self.fault(FaultKind::IllegalOperand, lane, what));
        }
        let true_votes = match barrier.role {
            BarrierRole::Reduce(_, _, vote) => {
                lanes(mask).filter(|&lane| vote.holds(self.read(vote.source)[lane])).count() as u32
            }
            _ => 0,
        };

        let (warp, BlockState { barriers, order, .. }) = (&mut *self.warp, &mut *self.block);
        let pending = match known {
            Some(at) => &mut barriers.0[at],
            None => barriers.0.push_mut(PendingBarrier {
                number,
                threads,
                first: (warp.thread(lane), pc),
                is_aligned: barrier.is_aligned,
                arrived: [0; 32],
                waiting: [0; 32],
                true_votes: 0,
                known: Clock::default(),
            }),
        };
        pending.arrived[warp.index] |= mask;
        pending.true_votes += true_votes;
        if threads.is_some() {
            self.grid.order.publish(
                order,
                lanes(mask).map(|lane| warp.thread(lane)),
                &mut pending.known,
            );
        }
        if !matches!(barrier.role, BarrierRole::Arrive) {
            pending.waiting[warp.index] |= mask;
            warp.at_barrier |= mask;
            warp.jump(mask, pc);
        }
        Ok(())
    }
}
