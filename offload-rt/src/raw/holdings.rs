//! What a pool has from its driver.

use offload_hal::lock;
use offload_mem::Chunk;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// In the order of giving back: an extent goes before its range.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Chunk,
    Extent,
    Range,
}

/// The pool's own records do not serve a shutdown: they leave out what another thread is adding,
/// reclaiming or trimming. These change only inside a gate, so they are whole once both have closed.
#[derive(Default)]
pub(super) struct Holdings(Mutex<BTreeMap<(Form, u64), Chunk>>);

impl Holdings {
    pub(super) fn add(&self, form: Form, piece: Chunk) {
        lock(&self.0).insert((form, piece.address.0), piece);
    }

    pub(super) fn remove(&self, form: Form, piece: Chunk) {
        lock(&self.0).remove(&(form, piece.address.0));
    }

    pub(super) fn take_all(&self) -> impl Iterator<Item = (Form, Chunk)> {
        std::mem::take(&mut *lock(&self.0)).into_iter().map(|((form, _), piece)| (form, piece))
    }
}
