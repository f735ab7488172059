//! Copies to and from the caller's own memory, and between devices.

use super::staging::{PIECE_BYTES, StagingBuffer};
use super::{Device, Queue, streaming};
use offload_hal::{
    Command, DevicePtr, Error, ErrorKind, HostPtr, PitchedCopy, Place, Result, Seq, Summary,
};
use std::time::Instant;

pub(super) fn non_null(call: &'static str, pointer: *const u8) -> Result<HostPtr> {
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
        // SAFETY: the caller guarantees that both ranges are in reach and unraced.
        self.watching_copy(to, from, (size as u64, 1), || unsafe {
            streaming::copy(to, from, size)
        });
    }

    /// # Safety
    /// The copy is valid and not empty, the CPU can reach both boxes, and nothing races with it.
    #[inline]
    pub(crate) unsafe fn copy_rows_on_cpu(&self, copy: &PitchedCopy) {
        let [to, from] = [copy.to, copy.from]
            .map(|end| end.host().map_or(std::ptr::null_mut(), HostPtr::as_ptr));
        // SAFETY: the caller guarantees that both boxes are in reach and unraced.
        self.watching_copy(to, from, (copy.extent.bytes(), copy.extent.rows()), || unsafe {
            match copy.extent.rows() {
                1 => to.copy_from_nonoverlapping(from, copy.extent.width as usize),
                _ => copy.simplified().run_on_cpu(),
            }
        });
    }

    #[inline(always)]
    fn watching_copy(
        &self,
        to: *const u8,
        from: *const u8,
        (bytes, rows): (u64, u64),
        copy: impl FnOnce(),
    ) {
        let watched = self.state.watch.as_ref().map(|watch| (watch, Instant::now()));
        copy();
        if let Some((watch, since)) = watched {
            let kind =
                |at: *const u8| self.pooled_block(DevicePtr(at.addr() as u64)).map(|it| it.kind);
            watch.note_direct_work(|| Summary::copy(kind(to), kind(from), bytes, rows), since);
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
        // SAFETY: the target lies within an allocation, and the caller lends the source.
        unsafe { self.upload_lent(&PitchedCopy::linear(to.into(), from.into(), size)) }.map(drop)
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
        // SAFETY: the source lies within an allocation, and the caller lends the target.
        unsafe { self.download_lent(&PitchedCopy::linear(to.into(), from.into(), size)) }.map(drop)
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
            // SAFETY: the caller guarantees that nothing races with the copy.
            return unsafe { self.copy(to, from, size) };
        }
        peer.backend().guards.acquire.check(CALL)?;
        let (to, from) =
            (self.resolve(CALL, to, size)?, peer.state.memory.resolve(CALL, from, size)?);
        if self.reaches(peer) {
            // SAFETY: both ranges lie within allocations, the peer is in reach, and the caller
            // guarantees that nothing races.
            return unsafe { self.copy_across(to, peer, from, size) }.map(drop);
        }
        self.synchronize()?;
        // SAFETY: both ranges lie within allocations, and the caller guarantees that nothing races.
        unsafe { self.relay(&PitchedCopy::linear(to.into(), from.into(), size), &peer.queue()?) }
            .map(drop)
    }

    pub(crate) fn reaches(&self, peer: &Device) -> bool {
        self.device().shares_backend_with(peer) && {
            let active = self.device().backend().guards.acquire.enter("copy_from_peer");
            active.is_ok_and(|_active| self.device().state.hal().can_copy_from(peer.state.hal()))
        }
    }

    /// # Safety
    /// The queue [reaches](Self::reaches) `peer`, both ranges are valid, and nothing races with the copy.
    pub(crate) unsafe fn copy_across(
        &self,
        to: Place,
        peer: &Device,
        from: Place,
        size: u64,
    ) -> Result<Seq> {
        let command = Command::PeerCopy { to, peer: &peer.state.shared.as_peer(), from, size };
        // SAFETY: the caller guarantees that the copy is valid and unraced.
        unsafe { self.submit_transfer(&command, size) }
    }

    /// Copies through the host. `reader` is a queue of the source's device, and is done unless this fails.
    ///
    /// # Safety
    /// Both boxes are valid, no unfinished work writes the source, and nothing else uses the target.
    pub(crate) unsafe fn relay(&self, copy: &PitchedCopy, reader: &Self) -> Result<Seq> {
        let mut last = Seq(0);
        for piece in copy.pieces(PIECE_BYTES) {
            let staging = StagingBuffer::new(self, piece.extent.bytes())?;
            let [download, upload] = staging.halves(&piece);
            // SAFETY: the staging buffer is idle and holds the piece, and the caller vouches for the boxes.
            unsafe {
                reader.download_staged(&PitchedCopy { to: staging.host.into(), ..download })?;
                last = self.copy_rows(&upload)?;
            }
            staging.last_use.set(last);
        }
        Ok(last)
    }

    /// # Safety
    /// As [`upload`](Self::upload), with a valid copy from pageable memory.
    pub(crate) unsafe fn upload_lent(&self, copy: &PitchedCopy) -> Result<Seq> {
        // SAFETY: the caller lends the source until the copy is over.
        unsafe {
            match self.device().properties().pageable_copies {
                true => self.copy_rows(copy),
                false => self.upload_staged(copy),
            }
        }
    }

    /// # Safety
    /// As [`download`](Self::download), with a valid copy to pageable memory.
    pub(crate) unsafe fn download_lent(&self, copy: &PitchedCopy) -> Result<Seq> {
        // SAFETY: the caller lends the target until the copy is over.
        unsafe {
            match self.device().properties().pageable_copies {
                true => self.copy_rows(copy),
                false => self.download_staged(copy),
            }
        }
    }

    /// Is done with the source, which is pageable, when it returns.
    ///
    /// # Safety
    /// Both boxes are valid, and nothing else uses the target until the copy is over.
    pub(crate) unsafe fn upload_staged(&self, copy: &PitchedCopy) -> Result<Seq> {
        let (mut last, copy) = (Seq(0), copy.simplified());
        let mut pieces = copy.pieces(PIECE_BYTES).peekable();
        while let Some(piece) = pieces.next() {
            let staging = StagingBuffer::new(self, piece.extent.bytes())?;
            let [pack, upload] = staging.halves(&piece);
            // SAFETY: the staging buffer is idle and holds the piece, and the caller vouches for the boxes.
            unsafe {
                pack.run_on_cpu();
                last = self.copy_rows(&upload)?;
            }
            staging.last_use.set(last);
            if pieces.peek().is_some() {
                // Starts this piece, and lets its staging buffer be reused before the last piece is done.
                self.timeline.mark_newest()?;
            }
        }
        Ok(last)
    }

    /// Blocks, and is done with the target, which is pageable, when it returns, also on failure.
    ///
    /// # Safety
    /// Both boxes are valid, and nothing writes the source until the copy is over.
    pub(crate) unsafe fn download_staged(&self, copy: &PitchedCopy) -> Result<Seq> {
        self.timeline.check_can_wait("download")?;
        let (mut in_flight, mut last) = (None::<(StagingBuffer<'_>, PitchedCopy)>, Seq(0));
        // SAFETY: each staging buffer is idle and holds its piece, and the caller vouches for the boxes.
        unsafe {
            for piece in copy.simplified().pieces(PIECE_BYTES) {
                let staging = StagingBuffer::new(self, piece.extent.bytes())?;
                let [download, unpack] = staging.halves(&piece);
                last = self.copy_rows(&download)?;
                staging.last_use.set(last);
                self.timeline.mark_newest()?;
                if let Some((earlier, unpack)) = in_flight.replace((staging, unpack)) {
                    earlier.deliver(&unpack)?;
                }
            }
            in_flight.map_or(Ok(()), |(staging, unpack)| staging.deliver(&unpack))?;
        }
        Ok(last)
    }
}
