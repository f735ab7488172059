//! A module, what it was built from, and its build log.

use crate::objects::parent::Parent;
use crate::spirv::Signature;
use offload_sim::LiveCount;
use std::collections::BTreeMap;
use std::hash::DefaultHasher;
use std::hash::Hasher;
use std::sync::Arc;

const NATIVE_MAGIC: &[u8] = b"\x7fELFoffload-sim-ze";

/// What a module is built from.
pub(crate) struct Source {
    pub(crate) spirv: Vec<u8>,
    pub(crate) has_large_buffers: bool,
}

impl Source {
    /// The magic, the option, the SPIR-V, and a checksum of them all.
    pub(crate) fn to_native(&self) -> Vec<u8> {
        let mut native = [NATIVE_MAGIC, &[self.has_large_buffers.into()], &self.spirv].concat();
        let mut checksum = DefaultHasher::new();
        checksum.write(&native);
        native.extend(checksum.finish().to_le_bytes());
        native
    }

    pub(crate) fn from_native(native: &[u8]) -> Option<Self> {
        let (content, _) = native.strip_prefix(NATIVE_MAGIC)?.split_last_chunk::<8>()?;
        let (&option, spirv) = content.split_first()?;
        let source = Self { spirv: spirv.into(), has_large_buffers: option == 1 };
        (source.to_native() == native).then_some(source)
    }
}

pub(crate) struct Module {
    pub(crate) this: Parent,
    pub(crate) context: Parent,
    pub(crate) source: Source,
    pub(crate) signatures: BTreeMap<String, Arc<Signature>>,
    pub(crate) globals: Vec<u64>,
}

pub(crate) struct Log {
    pub(crate) text: String,
    pub(crate) _count: LiveCount,
}
