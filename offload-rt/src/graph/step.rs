//! A recorded operation, which becomes a command once its buffers and scalars are known.

use super::handles::{Cell, Operand, Region};
use crate::raw::FaultReport;
use crate::{MemoryKind, Result};
use offload_hal::{CommandList, DevicePtr, Memory, Place};

/// All that can differ between two replays of a graph.
#[derive(Default, PartialEq)]
pub(super) struct Values {
    /// One for each slot.
    pub(super) bindings: Vec<Binding>,
    pub(super) scalars: Vec<u8>,
    /// That of the replaying queue, if a step may report to it.
    pub(super) fault_report: Option<FaultReport>,
}

/// The memory behind a slot.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Binding {
    pub(super) start: Place,
    /// Which buffer it is. An equal place in a later buffer may lie in other memory of the driver's.
    pub(super) buffer: u64,
}

impl Binding {
    pub(super) fn none() -> Self {
        Self { start: Memory::new(DevicePtr::NULL, 0, MemoryKind::Device).start(), buffer: 0 }
    }
}

impl Values {
    pub(super) fn place(&self, region: Region) -> Place {
        self.bindings[region.slot].start.advance(region.bytes.start)
    }

    fn scalar(&self, cell: Cell) -> &[u8] {
        &self.scalars[cell.offset..][..cell.size]
    }

    /// The value of a constant or a scalar.
    pub(super) fn bytes<'a>(&'a self, operand: &'a Operand) -> &'a [u8] {
        match operand {
            Operand::Constant(bytes) => bytes,
            Operand::Scalar(cell) => self.scalar(*cell),
            Operand::Buffer(..) => &[],
        }
    }

    /// It reuses its storage.
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.bindings.clone_from(&other.bindings);
        self.scalars.clone_from(&other.scalars);
        self.fault_report = other.fault_report;
    }
}

/// Appends a step's one command to a list, from its operands. Only a scalar can make it fail, by
/// asking for more elements than a buffer has.
pub(super) type Emit = dyn Fn(&[Operand], &Values, &mut CommandList) -> Result<()> + Send + Sync;

pub(super) struct Step {
    pub(super) operands: Vec<Operand>,
    pub(super) emit: Box<Emit>,
}

impl Step {
    /// Whether its command is another under `new` than under `old`.
    pub(super) fn differs(&self, old: &Values, new: &Values) -> bool {
        old.fault_report != new.fault_report
            || self.operands.iter().any(|operand| match *operand {
                Operand::Constant(_) => false,
                Operand::Scalar(cell) => old.scalar(cell) != new.scalar(cell),
                Operand::Buffer(Region { slot, .. }, ..) => {
                    old.bindings[slot] != new.bindings[slot]
                }
            })
    }
}
