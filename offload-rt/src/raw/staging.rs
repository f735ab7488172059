//! Pinned memory that a transfer passes through, where the device cannot reach the caller's own.

use super::{Lease, Queue};
use offload_hal::{HostPtr, MemoryKind, Pitch, PitchedCopy, Place, Result, Seq};
use offload_mem::Holder;
use offload_queue::{Fence, Fences};
use std::cell::Cell;

/// Staged transfers go in pieces, so that the CPU's copying overlaps the device's.
pub(super) const PIECE_BYTES: u64 = 4 << 20;

/// Pinned memory for one piece. It returns to its pool after its last use, on every path.
pub(super) struct StagingBuffer<'a> {
    queue: &'a Queue,
    pub(super) place: Place,
    pub(super) host: HostPtr,
    pub(super) last_use: Cell<Seq>,
    /// The CPU copies to and from it, which a shutdown does not wait for.
    _lease: Lease,
}

impl<'a> StagingBuffer<'a> {
    pub(super) fn new(queue: &'a Queue, size: u64) -> Result<Self> {
        let _lease = Lease::new(queue.device())?;
        let (place, _) =
            queue.device().allocate_tracked(Holder::Runtime, None, MemoryKind::Host, size, 1)?;
        let host = place.host.expect("host memory is mapped");
        Ok(Self { queue, place, host, last_use: Cell::default(), _lease })
    }

    /// The two halves of a copy that goes through it: into it, and out of it.
    pub(super) fn halves(&self, copy: &PitchedCopy) -> [PitchedCopy; 2] {
        let (packed, PitchedCopy { extent, .. }) =
            ((self.place.into(), Pitch::packed(copy.extent)), *copy);
        [
            PitchedCopy::new(packed, (copy.from, copy.from_pitch), extent),
            PitchedCopy::new((copy.to, copy.to_pitch), packed, extent),
        ]
    }

    /// Waits for its download, and then makes the copy out of it.
    ///
    /// # Safety
    /// `unpack` is the second half of that download, and its target is writable.
    pub(super) unsafe fn deliver(self, unpack: &PitchedCopy) -> Result<()> {
        self.queue.timeline.wait(self.last_use.get())?;
        // SAFETY: the download is over, and the caller guarantees that the target is writable.
        unsafe { unpack.run_on_cpu() };
        Ok(())
    }
}

impl Drop for StagingBuffer<'_> {
    fn drop(&mut self) {
        let fences = Fences::from_iter([Fence::new(&self.queue.timeline, self.last_use.get())]);
        self.queue.device().free_tracked(Holder::Runtime, &self.place, fences);
    }
}

/// The offset and size of each piece.
pub(super) fn pieces(size: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..size).step_by(PIECE_BYTES as usize).map(move |at| (at, PIECE_BYTES.min(size - at)))
}
