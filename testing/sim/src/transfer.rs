//! Copies and fills. They touch no byte until their stream gets to them.

use crate::memory::ALIGNMENT;
use crate::pages::Pages;
use crate::worker::Work;
use crate::{Access, Address, Handle, Place, Point, Result, Span, State, require};
use std::sync::Arc;

/// The shape of a fill.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// Patterns in each row.
    pub width: u64,
    /// How many rows.
    pub height: u64,
    /// Bytes from one row's start to the next.
    pub pitch: u64,
}

impl Span {
    /// A copy of the bytes as they are now, in the driver's own memory.
    pub fn staged(&self) -> Result<Self> {
        let pages = Pages::new(self.bytes, ALIGNMENT)?;
        let host = pages.start;
        // SAFETY: the span was checked, and the pages are as long.
        unsafe { (host as *mut u8).copy_from(self.host as _, self.bytes as usize) };
        Ok(Self { host, leases: vec![Arc::new(pages)], ..*self })
    }
}

fn side(place: Place) -> &'static str {
    match place {
        Place::Device(_) | Place::Managed => "device",
        Place::Pinned | Place::Pageable => "host",
    }
}

impl State {
    /// Queues a copy between spans of one size.
    pub fn copy(&mut self, stream: Handle, to: Span, from: Span) -> Result<Point> {
        let (device, bytes) = (self.stream_device(stream)?, to.bytes.min(from.bytes));
        require(to.host.abs_diff(from.host) >= bytes, "the source and the target overlap")?;
        self.log(|| {
            let pageable = [to.place, from.place].contains(&Place::Pageable);
            let direction = format!("{}-to-{}", side(from.place), side(to.place));
            format!("copy device={device} direction={direction} bytes={bytes} pageable={pageable}")
        });
        // SAFETY: both spans were checked. The leases keep the model's memory alive, and the
        // driver's contract obliges the caller to do so for its own.
        let run = move || unsafe { (to.host as *mut u8).copy_from(from.host as _, bytes as usize) };
        let leases = to.leases.into_iter().chain(from.leases).collect();
        self.enqueue(stream, Work::Device { run: Box::new(run), leases })
    }

    /// Queues a fill. The address and the pitch must be multiples of the pattern's size.
    pub fn fill(&mut self, stream: Handle, to: Address, pattern: &[u8], rows: Rows) -> Result {
        let (device, unit) = (self.stream_device(stream)?, pattern.len() as u64);
        let row = rows.width.saturating_mul(unit);
        if row == 0 || rows.height == 0 {
            return Ok(());
        }
        require(to.0.is_multiple_of(unit), "the address is not aligned to the pattern")?;
        let rows_fit = rows.height == 1 || (rows.pitch >= row && rows.pitch.is_multiple_of(unit));
        require(rows_fit, "the pitch is below the width or not aligned to the pattern")?;
        let bytes = rows.pitch.saturating_mul(rows.height - 1).saturating_add(row);
        let Span { place, host, leases, .. } = self.span(device, to, bytes, Access::Write)?;
        require(place != Place::Pageable, "the device cannot reach pageable memory")?;
        self.check_reach(device, to.0)?;
        self.log(|| format!("fill device={device} pattern={unit} bytes={}", row * rows.height));
        let tile = pattern.repeat(rows.width.min(4096) as usize);
        let run = move || {
            for start in (0..rows.height).map(|index| host + index * rows.pitch) {
                for done in (0..row).step_by(tile.len()) {
                    let length = tile.len().min((row - done) as usize);
                    // SAFETY: every row is inside the span, which the leases keep alive.
                    unsafe { ((start + done) as *mut u8).copy_from(tile.as_ptr(), length) };
                }
            }
        };
        self.enqueue(stream, Work::Device { run: Box::new(run), leases }).map(drop)
    }
}
