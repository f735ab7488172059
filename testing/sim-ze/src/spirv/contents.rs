//! What the face learns from a module.

use super::types::Layout;
use offload_sim::Access;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a kernel takes in one position.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Parameter {
    Value(Layout),
    Pointer(Access),
    /// Block memory, which is not among the bytes of the arguments.
    Local,
}

impl Parameter {
    pub(super) fn layout(self) -> Option<Layout> {
        match self {
            Self::Value(layout) => Some(layout),
            Self::Pointer(_) => Some(Layout::POINTER),
            Self::Local => None,
        }
    }

    pub(crate) fn bytes(self) -> Option<usize> {
        self.layout().map(|layout| layout.bytes)
    }
}

#[derive(Debug)]
pub(crate) struct Signature {
    pub(crate) parameters: Vec<Parameter>,
    /// The indices of the pointers that the kernel itself plainly applies atomics to.
    pub(crate) updated_atomically: Vec<usize>,
    pub(crate) required_group: Option<[u32; 3]>,
}

/// A variable in global memory.
pub(crate) struct Variable {
    pub(super) id: u32,
    pub(super) of_type: u32,
    /// Unless it is hidden.
    pub(crate) name: Option<String>,
    pub(crate) bytes: usize,
}

/// What a module holds, beyond what the model wants to know.
pub(crate) struct Contents {
    pub(super) words: Vec<u32>,
    pub(super) void: Option<u32>,
    pub(crate) signatures: BTreeMap<String, Arc<Signature>>,
    pub(crate) variables: Vec<Variable>,
}
