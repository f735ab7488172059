//! Copies and fills of rows that lie apart, on bare pointers.

use super::queue::check_pattern;
use super::transfer::non_null;
use super::{Device, Queue};
use offload_hal::{
    DevicePtr, Endpoint, Error, ErrorKind, Extent, Pitch, PitchedCopy, PitchedFill, Place, Result,
    boxes_overlap,
};

/// Rows this wide take longer than a call each does, so they use a direct path between devices.
const WIDE_ROW_BYTES: u64 = 64 << 10;

/// The bytes from the first of a box to its last.
fn span(call: &'static str, pitch: Pitch, extent: Extent) -> Result<u64> {
    pitch.span(extent).ok_or_else(|| {
        let message =
            format!("with {pitch:?}, the rows of {extent:?} overlap or pass all addresses");
        Error::new(ErrorKind::InvalidArgument, call, message)
    })
}

fn resolve(
    call: &'static str,
    device: &Device,
    rows: (DevicePtr, Pitch),
    extent: Extent,
) -> Result<Place> {
    device.backend().guards.acquire.check(call)?;
    device.state.memory.resolve(call, rows.0, span(call, rows.1, extent)?)
}

fn pageable(
    call: &'static str,
    rows: (*const u8, Pitch),
    extent: Extent,
) -> Result<(Endpoint, Pitch)> {
    span(call, rows.1, extent)?;
    Ok((non_null(call, rows.0)?.into(), rows.1))
}

/// Each box is given by the address or the offset of its first byte.
pub(crate) fn check_apart(
    call: &'static str,
    to: (u64, Pitch),
    from: (u64, Pitch),
    extent: Extent,
) -> Result<()> {
    if boxes_overlap(to, from, extent) {
        let message = "the target and the source overlap; copy through another buffer";
        return Err(Error::new(ErrorKind::InvalidArgument, call, message));
    }
    Ok(())
}

/// Each box is a pair of its first byte and its pitch. An empty extent does nothing.
impl Queue {
    /// Like [`copy`](Self::copy), for boxes that share no byte. Their rows may interleave.
    ///
    /// # Safety
    /// Until the copy is over, nothing else writes either box or reads `to`.
    pub unsafe fn copy_pitched(
        &self,
        to: (DevicePtr, Pitch),
        from: (DevicePtr, Pitch),
        extent: Extent,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that nothing races with the copy.
        unsafe { self.copy_pitched_from_peer(to, self.device(), from, extent) }
    }

    /// Like [`copy_pitched`](Self::copy_pitched), from any device. From another one, rows under
    /// 64 KiB go through the host, as all do without a direct path, and the call then blocks.
    ///
    /// # Safety
    /// Until the copy is over, nothing else writes either box or reads `to`.
    pub unsafe fn copy_pitched_from_peer(
        &self,
        to: (DevicePtr, Pitch),
        peer: &Device,
        from: (DevicePtr, Pitch),
        extent: Extent,
    ) -> Result<()> {
        const CALL: &str = "copy_pitched";
        if extent.is_empty() {
            return Ok(());
        }
        let (target, source) =
            (resolve(CALL, self.device(), to, extent)?, resolve(CALL, peer, from, extent)?);
        let copy =
            PitchedCopy::new((target.into(), to.1), (source.into(), from.1), extent).simplified();
        // SAFETY: both boxes lie within allocations, and the caller guarantees that nothing races.
        unsafe {
            if copy.extent.rows() == 1 {
                self.copy_from_peer(to.0, peer, from.0, extent.bytes())
            } else if peer == self.device() {
                check_apart(CALL, (to.0.into(), to.1), (from.0.into(), from.1), extent)?;
                self.copy_rows(&copy).map(drop)
            } else if copy.extent.width >= WIDE_ROW_BYTES && self.reaches(peer) {
                let PitchedCopy { to_pitch, from_pitch, extent, .. } = copy;
                for (at, from_at) in
                    to_pitch.row_offsets(extent).zip(from_pitch.row_offsets(extent))
                {
                    self.copy_across(
                        target.advance(at),
                        peer,
                        source.advance(from_at),
                        extent.width,
                    )?;
                }
                Ok(())
            } else {
                self.synchronize()?;
                self.relay(&copy, &peer.queue()?).map(drop)
            }
        }
    }

    /// Like [`upload`](Self::upload), for a box.
    ///
    /// # Safety
    /// Until the copy is over the rows of `from` are readable and unchanged, and nothing else uses `to`.
    pub unsafe fn upload_pitched(
        &self,
        to: (DevicePtr, Pitch),
        from: (*const u8, Pitch),
        extent: Extent,
    ) -> Result<()> {
        const CALL: &str = "upload_pitched";
        if extent.is_empty() {
            return Ok(());
        }
        let to = (resolve(CALL, self.device(), to, extent)?.into(), to.1);
        let copy = PitchedCopy::new(to, pageable(CALL, from, extent)?, extent);
        // SAFETY: the target lies within an allocation, and the caller lends the source.
        unsafe { self.upload_lent(&copy) }.map(drop)
    }

    /// Like [`download`](Self::download), for a box.
    ///
    /// # Safety
    /// Until the copy is over the rows of `to` are writable, and nothing else uses them or writes `from`.
    pub unsafe fn download_pitched(
        &self,
        to: (*mut u8, Pitch),
        from: (DevicePtr, Pitch),
        extent: Extent,
    ) -> Result<()> {
        const CALL: &str = "download_pitched";
        if extent.is_empty() {
            return Ok(());
        }
        let from = (resolve(CALL, self.device(), from, extent)?.into(), from.1);
        let copy = PitchedCopy::new(pageable(CALL, (to.0, to.1), extent)?, from, extent);
        // SAFETY: the source lies within an allocation, and the caller lends the target.
        unsafe { self.download_lent(&copy) }.map(drop)
    }

    /// Repeats `pattern` along each row of a box, whose width is a multiple of its length.
    ///
    /// # Safety
    /// Until the fill is over, nothing else uses the rows.
    pub unsafe fn fill_pitched(
        &self,
        to: (DevicePtr, Pitch),
        pattern: &[u8],
        extent: Extent,
    ) -> Result<()> {
        if extent.is_empty() {
            return Ok(());
        }
        check_pattern(pattern, extent.width)?;
        let rows = PitchedFill {
            to: resolve("fill_pitched", self.device(), to, extent)?,
            pitch: to.1,
            extent,
        };
        // SAFETY: the rows lie within an allocation, and the caller guarantees that nothing races.
        unsafe { self.fill_rows(rows, pattern) }.map(drop)
    }
}

impl Device {
    /// Like [`copy_on_cpu`](Self::copy_on_cpu), for boxes that share no byte. Each is a pair of its
    /// first byte and its pitch.
    ///
    /// # Safety
    /// The CPU can reach the rows of both, and nothing races with the copy.
    pub unsafe fn copy_pitched_on_cpu(
        &self,
        to: (*mut u8, Pitch),
        from: (*const u8, Pitch),
        extent: Extent,
    ) -> Result<()> {
        const CALL: &str = "copy_pitched";
        if extent.is_empty() {
            return Ok(());
        }
        let copy = PitchedCopy::new(
            pageable(CALL, (to.0, to.1), extent)?,
            pageable(CALL, from, extent)?,
            extent,
        );
        check_apart(CALL, (to.0.addr() as u64, to.1), (from.0.addr() as u64, from.1), extent)?;
        // SAFETY: the boxes are apart, and the caller guarantees that they are in reach and unraced.
        unsafe { self.copy_rows_on_cpu(&copy) };
        Ok(())
    }
}
