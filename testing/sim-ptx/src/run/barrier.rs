//! A block's sixteen barriers.
//!
//! A GPU lets a barrier go on when the threads that it lacks have exited. That is defined only for
//! a barrier that is not aligned. The one that C kernels use is, so there it counts as divergence.

use super::warp::Warp;
use crate::instruction::Pc;
use crate::race::Clock;
use crate::registers::{LANES, Mask};

/// A barrier that some threads have reached.
pub(super) struct PendingBarrier {
    pub(super) number: u32,
    /// How many threads take part, if not the whole block.
    pub(super) threads: Option<u32>,
    /// The first thread to come, and its instruction.
    pub(super) first: (usize, Pc),
    pub(super) is_aligned: bool,
    /// For each warp, the lanes that have come, and those of them that wait.
    pub(super) arrived: [Mask; 32],
    pub(super) waiting: [Mask; 32],
    pub(super) true_votes: u32,
    /// What those threads have done and know, where that is not the whole block.
    pub(super) known: Clock,
}

#[derive(Default)]
pub(super) struct Barriers(pub(super) Vec<PendingBarrier>);

impl PendingBarrier {
    pub(super) fn is_complete(&self, warps: &[Warp<'_>], is_lenient: bool) -> bool {
        let lacks = |warp: &Warp<'_>| warp.alive & !self.arrived[warp.index] != 0;
        match self.threads {
            Some(threads) => {
                let whole =
                    warps.iter().filter(|warp| self.arrived[warp.index] != 0 && !lacks(warp));
                whole.count() * LANES >= threads as usize
            }
            None if self.is_aligned && !is_lenient => {
                warps.iter().all(|warp| self.arrived[warp.index] == warp.present)
            }
            None => !warps.iter().any(lacks),
        }
    }
}
