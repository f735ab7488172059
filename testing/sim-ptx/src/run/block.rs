//! What the warps of a block share, and the release of its barriers.

use super::barrier::Barriers;
use super::grid::Grid;
use super::storage::Storage;
use super::warp::Warp;
use crate::error::Outcome;
use crate::instruction::{Barrier, BarrierRole, Operation};
use crate::race::BlockOrder;
use crate::registers::lanes;
use crate::{Fault, FaultKind};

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

impl BlockState {
    pub(super) fn release_barriers(
        &mut self,
        grid: &mut Grid<'_>,
        warps: &mut [Warp<'_>],
    ) -> Outcome {
        while let Some(at) =
            self.barriers.0.iter().position(|it| it.is_complete(warps, grid.launch.is_lenient))
        {
            let pending = self.barriers.0.swap_remove(at);
            if pending.threads.is_none() {
                self.check_reads()?;
                grid.order.barrier(&mut self.order);
            }
            let voters = pending.arrived.iter().map(|mask| mask.count_ones()).sum();
            for (warp, waiting) in warps.iter_mut().zip(pending.waiting) {
                warp.at_barrier &= !waiting;
                for lane in lanes(waiting) {
                    if let Operation::Barrier(Barrier {
                        role: BarrierRole::Reduce(mode, target, _),
                        ..
                    }) = grid.module.code[warp.pcs[lane] as usize].operation
                    {
                        warp.set(lane, target, mode.of(pending.true_votes, voters));
                    }
                    self.order.learn(warp.thread(lane), &pending.known);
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

    pub(super) fn check_reads(&mut self) -> Outcome {
        self.unwritten_read.take().map_or(Ok(()), Err)
    }
}
