//! What a pool has from its driver.

use offload_hal::lock;
use offload_mem::Chunk;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The variants are in the order of their release: an extent goes before its range.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PieceKind {
    Chunk,
    Extent,
    Range,
}

/// A shutdown cannot rely on the pool's own records, which leave out what another thread is adding,
/// reclaiming or trimming. This table changes only inside a shutdown guard, so it is complete once
/// both guards have closed.
#[derive(Default)]
pub(super) struct DriverAllocations(Mutex<BTreeMap<(PieceKind, u64), Chunk>>);

impl DriverAllocations {
    pub(super) fn add(&self, kind: PieceKind, piece: Chunk) {
        lock(&self.0).insert((kind, piece.address.0), piece);
    }

    pub(super) fn remove(&self, kind: PieceKind, piece: Chunk) {
        lock(&self.0).remove(&(kind, piece.address.0));
    }

    pub(super) fn take_all(&self) -> impl Iterator<Item = (PieceKind, Chunk)> {
        std::mem::take(&mut *lock(&self.0)).into_iter().map(|((kind, _), piece)| (kind, piece))
    }
}
