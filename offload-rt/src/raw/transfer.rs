//! Copies to and from the caller's own memory, and between devices.

use super::{Device, Lease, Queue};
use offload_hal::{DevicePtr, Endpoint, Error, ErrorKind, HostPtr, MemoryKind, Place, Result, Seq};
use offload_mem::Holder;
use offload_queue::{Fence, Fences, Operation, Pace};
use std::cell::Cell;
use std::time::Instant;

/// Staged transfers go in pieces, so that the CPU's copying overlaps the device's.
pub(super) const PIECE_BYTES: u64 = 4 << 20;

/// Pinned memory for one piece. It returns to its pool after its last use, on every path.
pub(super) struct Stage<'a> {
    queue: &'a Queue,
    pub(super) place: Place,
    pub(super) host: HostPtr,
    size: u64,
    pub(super) last_use: Cell<Seq>,
    /// The CPU copies to and from it, which a shutdown does not wait for.
    _lease: Lease,
}

impl<'a> Stage<'a> {
    pub(super) fn new(queue: &'a Queue, size: u64) -> Result<Self> {
        let _lease = Lease::new(queue.device())?;
        let (place, _) =
            queue.device().allocate_tracked(Holder::Runtime, None, MemoryKind::Host, size, 1)?;
        let host = place.host.expect("host memory is mapped");
        Ok(Self { queue, place, host, size, last_use: Cell::default(), _lease })
    }

    /// # Safety
    /// The stage is the target of a download, and `to` is writable for its size.
    unsafe fn deliver(self, to: HostPtr) -> Result<()> {
        self.queue.timeline.wait(self.last_use.get())?;
        // SAFETY: the download is over, and the caller's contract.
        unsafe { to.as_ptr().copy_from_nonoverlapping(self.host.as_ptr(), self.size as usize) };
        Ok(())
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        let fences = Fences::from_iter([Fence::new(&self.queue.timeline, self.last_use.get())]);
        self.queue.device().free_tracked(Holder::Runtime, &self.place, fences);
    }
}

/// The offset and size of each piece.
pub(super) fn pieces(size: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..size).step_by(PIECE_BYTES as usize).map(move |at| (at, PIECE_BYTES.min(size - at)))
}

fn non_null(call: &'static str, pointer: *const u8) -> Result<HostPtr> {
    let null = || Error::new(ErrorKind::InvalidPointer, call, "the host pointer is null");
    HostPtr::new(pointer.cast_mut()).ok_or_else(null)
}

impl Device {
    /// Copies on the calling thread, outside any queue, where a timeline shows it.
    ///
    /// # Safety
    /// The CPU can reach both ranges, and nothing races with the copy.
    #[inline]
    pub unsafe fn copy_on_cpu(&self, to: *mut u8, from: *const u8, size: usize) {
        let watched = self.state.watch.as_ref().map(|watch| (watch, Instant::now()));
        // SAFETY: the caller's contract.
        unsafe { to.copy_from(from, size) };
        if let Some((watch, since)) = watched {
            let kind =
                |at: *const u8| self.pooled_block(DevicePtr(at.addr() as u64)).map(|it| it.kind);
            watch
                .did(Operation::Copy { to: kind(to), from: kind(from), bytes: size as u64 }, since);
        }
    }
}

/// Transfers with any host memory.
impl Queue {
    /// Copies from host memory. The bytes may be read at any time from now until the copy is over.
    ///
    /// # Safety
    /// For all that time `from` is readable and unchanged, and nothing else uses `to`.
    pub unsafe fn upload(&self, to: DevicePtr, from: *const u8, size: u64) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let (to, from) = (self.resolve("upload", to, size)?, non_null("upload", from)?);
        // SAFETY: checked above, and the caller's contract.
        unsafe { self.upload_lent(to, from, size) }.map(drop)
    }

    /// Copies to host memory. It may block until the copy is over.
    ///
    /// # Safety
    /// Until the copy is over `to` is writable, and nothing else uses it or writes `from`.
    pub unsafe fn download(&self, to: *mut u8, from: DevicePtr, size: u64) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let (to, from) = (non_null("download", to)?, self.resolve("download", from, size)?);
        // SAFETY: checked above, and the caller's contract.
        unsafe { self.download_lent(to, from, size) }.map(drop)
    }

    /// Copies from any other device. Without a direct path it goes through the host, and blocks.
    ///
    /// # Safety
    /// Until the copy is over, nothing else writes either range or reads `to`.
    pub unsafe fn copy_from_peer(
        &self,
        to: DevicePtr,
        peer: &Device,
        from: DevicePtr,
        size: u64,
    ) -> Result<()> {
        const CALL: &str = "copy_from_peer";
        if size == 0 || peer == self.device() {
            // SAFETY: the caller's contract.
            return unsafe { self.copy(to, from, size) };
        }
        peer.started().gates.acquire.check(CALL)?;
        let (to, from) =
            (self.resolve(CALL, to, size)?, peer.state.memory.resolve(CALL, from, size)?);
        if self.reaches(peer) {
            // SAFETY: checked above, and the caller's contract.
            return unsafe { self.copy_across(to, peer, from, size) }.map(drop);
        }
        self.synchronize()?;
        // SAFETY: checked above, and the caller's contract.
        unsafe { self.relay(to, &peer.queue()?, from, size) }.map(drop)
    }

    pub(crate) fn reaches(&self, peer: &Device) -> bool {
        self.device().shares_backend_with(peer) && {
            let pass = self.device().started().gates.acquire.enter("copy_from_peer");
            pass.is_ok_and(|_pass| self.device().state.hal().can_copy_from(peer.state.hal()))
        }
    }

    /// # Safety
    /// The conditions of the back end's `copy_from_peer`.
    pub(crate) unsafe fn copy_across(
        &self,
        to: Place,
        peer: &Device,
        from: Place,
        size: u64,
    ) -> Result<Seq> {
        let operation = Operation::Copy { to: Some(to.kind), from: Some(from.kind), bytes: size };
        // SAFETY: the caller's contract.
        unsafe {
            self.timeline.submit(operation, Pace::RunAhead, |hal| {
                hal.copy_from_peer(to, peer.state.hal(), from, size)
            })
        }
    }

    /// Copies through the host. `reader` is a queue of the source's device, and is done unless this fails.
    ///
    /// # Safety
    /// Both ranges are valid, no unfinished work writes `from`, and nothing else uses `to`.
    pub(crate) unsafe fn relay(
        &self,
        to: Place,
        reader: &Self,
        from: Place,
        size: u64,
    ) -> Result<Seq> {
        let mut last = Seq(0);
        for (at, length) in pieces(size) {
            let stage = Stage::new(self, length)?;
            // SAFETY: the stage is idle and `length` long, and the caller's contract.
            unsafe {
                reader.download_staged(stage.host, from.advance(at), length)?;
                last = self.copy_places(to.advance(at), stage.place, length)?;
            }
            stage.last_use.set(last);
        }
        Ok(last)
    }

    /// # Safety
    /// As [`upload`](Self::upload), with a valid range of one byte or more.
    pub(crate) unsafe fn upload_lent(&self, to: Place, from: HostPtr, size: u64) -> Result<Seq> {
        // SAFETY: the caller's contract.
        unsafe {
            match self.device().properties().pageable_copies {
                true => self.copy_between(Endpoint::Place(to), Endpoint::Pageable(from), size),
                false => self.upload_staged(to, from, size),
            }
        }
    }

    /// # Safety
    /// As [`download`](Self::download), with a valid range of one byte or more.
    pub(crate) unsafe fn download_lent(&self, to: HostPtr, from: Place, size: u64) -> Result<Seq> {
        // SAFETY: the caller's contract.
        unsafe {
            match self.device().properties().pageable_copies {
                true => self.copy_between(Endpoint::Pageable(to), Endpoint::Place(from), size),
                false => self.download_staged(to, from, size),
            }
        }
    }

    /// Is done with `from` when it returns.
    ///
    /// # Safety
    /// Both ranges are valid, and nothing else uses `to` until the copy is over.
    pub(crate) unsafe fn upload_staged(&self, to: Place, from: HostPtr, size: u64) -> Result<Seq> {
        let mut last = Seq(0);
        for (at, length) in pieces(size) {
            let stage = Stage::new(self, length)?;
            // SAFETY: the stage is idle and `length` long, and the caller's contract.
            unsafe {
                let piece = from.offset(at).as_ptr();
                stage.host.as_ptr().copy_from_nonoverlapping(piece, length as usize);
                last = self.copy_places(to.advance(at), stage.place, length)?;
            }
            stage.last_use.set(last);
            if at + length < size {
                // Starts this piece, and lets its stage be reused before the last piece is done.
                self.timeline.mark()?;
            }
        }
        Ok(last)
    }

    /// Blocks, and is done with `to` when it returns, also on failure.
    ///
    /// # Safety
    /// Both ranges are valid, and nothing writes `from` until the copy is over.
    pub(crate) unsafe fn download_staged(
        &self,
        to: HostPtr,
        from: Place,
        size: u64,
    ) -> Result<Seq> {
        self.timeline.check_can_wait("download")?;
        let (mut in_flight, mut last) = (None::<(Stage<'_>, HostPtr)>, Seq(0));
        // SAFETY: each stage is idle and as long as its piece, and the caller's contract.
        unsafe {
            for (at, length) in pieces(size) {
                let stage = Stage::new(self, length)?;
                last = self.copy_places(stage.place, from.advance(at), length)?;
                stage.last_use.set(last);
                self.timeline.mark()?;
                if let Some((earlier, target)) = in_flight.replace((stage, to.offset(at))) {
                    earlier.deliver(target)?;
                }
            }
            in_flight.map_or(Ok(()), |(stage, target)| stage.deliver(target))?;
        }
        Ok(last)
    }

    /// # Safety
    /// The conditions of the back end's `copy`.
    #[inline]
    pub(crate) unsafe fn copy_places(&self, to: Place, from: Place, size: u64) -> Result<Seq> {
        // SAFETY: the caller's contract.
        unsafe { self.copy_between(Endpoint::Place(to), Endpoint::Place(from), size) }
    }
}
