//! A command list of either kind.

use crate::objects::immediate::Immediate;
use crate::objects::parent::Parent;
use crate::objects::regular::Regular;
use offload_sim::{Reason, Result, State};

pub(crate) enum ListKind {
    Immediate(Immediate),
    Regular(Regular),
}

pub(crate) struct List {
    pub(crate) context: Parent,
    pub(crate) device: usize,
    /// The ordinal of its queue group.
    pub(crate) group: u32,
    pub(crate) kind: ListKind,
}

impl List {
    pub(crate) fn immediate(&self) -> Result<&Immediate> {
        match &self.kind {
            ListKind::Immediate(immediate) => Ok(immediate),
            ListKind::Regular(_) => {
                Err(Reason::InvalidValue.violation("the list is not immediate"))
            }
        }
    }

    pub(crate) fn regular(&mut self) -> Result<&mut Regular> {
        match &mut self.kind {
            ListKind::Regular(regular) => Ok(regular),
            ListKind::Immediate(_) => {
                Err(Reason::InvalidValue.violation("the list is not regular"))
            }
        }
    }

    pub(crate) fn check_idle(&self, state: &State) -> Result {
        match &self.kind {
            ListKind::Immediate(immediate) => immediate.check_idle(state),
            ListKind::Regular(regular) => regular.check_idle(state),
        }
    }
}
