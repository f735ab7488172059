//! What a graph knows of each of its buffers.

use crate::storage::Storage;
use crate::{Buffer, Error, ErrorKind, Kind, Pod, Result};
use offload_queue::{Access, ByteRange};
use std::ops::RangeInclusive;
use std::panic::Location;
use std::sync::Arc;

/// A buffer of any element and kind.
pub(super) trait AnyBuffer: Send + Sync {
    fn storage(&self) -> &Storage;
}

impl<T: Pod, K: Kind> AnyBuffer for Buffer<T, K> {
    fn storage(&self) -> &Storage {
        &self.storage
    }
}

/// Where a slot's memory comes from, unless a replay lends it some.
pub(super) enum Source {
    /// Each replay must lend it.
    Parameter,
    Kept(Storage),
    /// Others may hold it too, so it is only read.
    Shared(Arc<dyn AnyBuffer>),
    /// A part of the graph's one block for temporaries.
    Temporary {
        align: u64,
    },
}

pub(super) struct Slot {
    pub(super) source: Source,
    pub(super) size: u64,
    pub(super) declared_at: &'static Location<'static>,
    /// `None` while no step uses it.
    pub(super) used: Option<SlotUse>,
}

/// All that the steps do with a slot.
pub(super) struct SlotUse {
    pub(super) bytes: ByteRange,
    pub(super) access: Access,
    /// The first step that uses it, and the last.
    pub(super) steps: RangeInclusive<usize>,
}

impl Slot {
    /// The buffer that the graph holds for it.
    #[inline]
    pub(super) fn storage(&self) -> Option<&Storage> {
        match &self.source {
            Source::Kept(storage) => Some(storage),
            Source::Shared(buffer) => Some(buffer.storage()),
            Source::Parameter | Source::Temporary { .. } => None,
        }
    }

    #[cold]
    pub(super) fn error(&self, kind: ErrorKind, call: &'static str, why: &str) -> Error {
        Error::new(kind, call, format!("the graph's buffer from {} {why}", self.declared_at))
    }

    pub(super) fn refuse<T>(&self, call: &'static str, why: &str) -> Result<T> {
        Err(self.error(ErrorKind::InvalidArgument, call, why))
    }

    pub(super) fn note_use(&mut self, step: usize, bytes: ByteRange, access: Access) {
        let used = self.used.get_or_insert(SlotUse { bytes, access, steps: step..=step });
        (used.bytes, used.steps) = (used.bytes.hull(bytes), *used.steps.start()..=step);
        if access == Access::Write {
            used.access = access;
        }
    }
}
