//! One warp's turn: all that an instruction may read or change.

use super::block::BlockState;
use super::grid::Grid;
use super::warp::Warp;
use crate::registers::{LANES, Mask, Row, Source, lanes};
use crate::{Fault, FaultKind};

pub(super) struct Turn<'t, 'a> {
    pub(super) grid: &'t mut Grid<'a>,
    pub(super) block: &'t mut BlockState,
    pub(super) warp: &'t mut Warp<'a>,
    /// The first row and the line of the running instruction.
    pub(super) base: u32,
    pub(super) line: u32,
    /// The lane that touches memory first.
    pub(super) first_lane: u32,
    pub(super) instructions_left: u32,
    /// It has read a word that another thread may be about to change.
    pub(super) has_polled: bool,
}

impl Turn<'_, '_> {
    #[inline]
    pub(super) fn read(&self, source: Source) -> &Row {
        source.row(&self.warp.rows, self.base as usize, &self.grid.module.constants)
    }

    /// The lanes of a mask, in this turn's order.
    #[inline]
    pub(super) fn in_order(&self, mask: Mask) -> impl Iterator<Item = usize> + use<> {
        let first = self.first_lane;
        lanes(mask.rotate_right(first)).map(move |lane| (lane + first as usize) % LANES)
    }

    #[cold]
    pub(super) fn fault(&self, kind: FaultKind, lane: usize, what: &str) -> Box<Fault> {
        self.grid.fault(kind, (self.block.number, self.warp.thread(lane)), self.line, what)
    }
}
