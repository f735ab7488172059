//! A kernel, which holds the arguments and the group size of its next launch.

use crate::objects::parent::Parent;
use crate::spirv::Signature;
use offload_sim::{Handle, LiveCount, SyncPoint};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) enum Argument {
    Bytes(Vec<u8>),
    /// The size of block memory.
    Local(u64),
}

pub(crate) struct Kernel {
    pub(crate) module: Parent,
    pub(crate) function: Handle,
    pub(crate) signature: Arc<Signature>,
    pub(crate) arguments: Vec<Option<Argument>>,
    pub(crate) group: Option<[u32; 3]>,
    pub(crate) indirect_access: u32,
    /// The last launch on each stream that may still run one.
    pub(crate) launches: BTreeMap<Handle, SyncPoint>,
    pub(crate) _count: LiveCount,
}
