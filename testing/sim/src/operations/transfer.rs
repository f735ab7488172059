//! Copies and fills. They touch no byte until their stream gets to them.

use crate::objects::memory::ALIGNMENT;
use crate::objects::work::Work;
use crate::pages::Pages;
use crate::require;
use crate::{Access, Address, Handle, Place, Rect, Result, Span, State, SyncPoint};
use std::sync::Arc;

/// # Safety
/// Both are in host memory that is alive, and they have one shape.
unsafe fn copy_rows(to: Rect, from: Rect) {
    for (target, source) in to.rows().zip(from.rows()) {
        // SAFETY: the caller guarantees that both rows are alive and this long.
        unsafe { (target as *mut u8).copy_from(source as _, to.width as usize) };
    }
}

impl Span {
    /// A copy of the bytes as they are now, in the driver's own memory.
    pub fn staged(&self) -> Result<Self> {
        let pages = Pages::new(self.host.extent(), ALIGNMENT)?;
        let host = Rect { start: Address(pages.start), ..self.host };
        // SAFETY: the span was checked, and the pages cover the same shape.
        unsafe { copy_rows(host, self.host) };
        Ok(Self { place: self.place, host, leases: vec![Arc::new(pages)] })
    }
}

fn host_or_device(place: Place) -> &'static str {
    match place {
        Place::Device(_) | Place::Managed => "device",
        Place::Pinned | Place::Pageable => "host",
    }
}

pub(crate) fn check_copy(to: &Span, from: &Span) -> Result {
    let shape = |Span { host, .. }: &Span| [host.width, host.height, host.depth];
    require(shape(to) == shape(from), "the source and the target differ in shape")?;
    require(!to.host.overlaps(&from.host), "the source and the target overlap")
}

impl State {
    /// Queues a copy between spans of one shape.
    pub fn copy(&mut self, stream: Handle, to: Span, from: Span) -> Result<SyncPoint> {
        let (device, bytes) = (self.stream_device(stream)?, to.host.bytes());
        check_copy(&to, &from)?;
        self.log(|| {
            let pageable = [to.place, from.place].contains(&Place::Pageable);
            let direction =
                format!("{}-to-{}", host_or_device(from.place), host_or_device(to.place));
            format!("copy device={device} direction={direction} bytes={bytes} pageable={pageable}")
        });
        // SAFETY: both spans were checked. The leases keep the model's memory alive, and the
        // driver's contract obliges the caller to do so for its own.
        let run = move || unsafe { copy_rows(to.host, from.host) };
        let leases = to.leases.into_iter().chain(from.leases).collect();
        self.enqueue(stream, Work::Device { run: Box::new(run), leases })
    }

    /// The address and the pitch must be multiples of the pattern's size.
    pub(crate) fn check_fill(&self, device: usize, to: Rect, pattern: &[u8]) -> Result<Span> {
        let unit = pattern.len() as u64;
        require(to.start.0.is_multiple_of(unit), "the address is not aligned to the pattern")?;
        let is_aligned = to.height == 1 || to.pitch.is_multiple_of(unit);
        require(is_aligned, "the pitch is not aligned to the pattern")?;
        let span = self.span(device, to, Access::Write)?;
        require(span.place != Place::Pageable, "the device cannot reach pageable memory")?;
        self.check_reach(device, to.start.0)?;
        Ok(span)
    }

    /// Queues a fill of rows that each hold whole patterns.
    pub fn fill(&mut self, stream: Handle, to: Rect, pattern: &[u8]) -> Result {
        let (device, unit) = (self.stream_device(stream)?, pattern.len());
        if to.is_empty() {
            return Ok(());
        }
        let Span { host, leases, .. } = self.check_fill(device, to, pattern)?;
        self.log(|| format!("fill device={device} pattern={unit} bytes={}", to.bytes()));
        let width = to.width as usize;
        let tile = pattern.repeat((width / unit).min(4096));
        let run = move || {
            for row in host.rows() {
                for done in (0..width).step_by(tile.len()) {
                    let length = tile.len().min(width - done);
                    // SAFETY: every row is inside the span, which the leases keep alive.
                    unsafe { (row as *mut u8).add(done).copy_from(tile.as_ptr(), length) };
                }
            }
        };
        self.enqueue(stream, Work::Device { run: Box::new(run), leases }).map(drop)
    }
}
