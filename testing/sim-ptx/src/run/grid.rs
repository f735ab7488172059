//! What all blocks of a launch share, and how a fault names one of its threads.

use super::allocations::Allocations;
use super::launch::{Launch, position};
use crate::race::Order;
use crate::{Fault, FaultKind, Kernel, Module};

/// What all blocks of a launch share.
pub(super) struct Grid<'a> {
    pub(super) module: &'a Module,
    pub(super) kernel: &'a Kernel,
    pub(super) launch: &'a Launch<'a>,
    pub(super) allocations: Allocations<'a>,
    pub(super) order: Order,
    pub(super) random: fastrand::Rng,
    pub(super) instructions: u64,
}

impl Grid<'_> {
    pub(super) fn describe_thread(&self, block: u64, thread: usize) -> String {
        let [[x, y, z], [bx, by, bz]] =
            [position(thread as u64, self.launch.block), position(block, self.launch.grid)];
        format!("thread ({x}, {y}, {z}) of block ({bx}, {by}, {bz})")
    }

    /// A fault of one thread, which `what` finishes a sentence about.
    #[cold]
    pub(super) fn fault(
        &self,
        kind: FaultKind,
        (block, thread): (u64, usize),
        line: u32,
        what: &str,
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
        kind.because(format_args!("{title} in `{name}`, line {line}: {thread} {what}"))
    }
}
