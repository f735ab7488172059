//! A device's recycled native events.

use offload_hal::sync::RwLock;
use offload_hal::{Error, ErrorKind, Event, Result};
use std::sync::{Arc, PoisonError};

/// How many events are tried for reuse before a new one is made.
const PROBES: usize = 16;

/// A native event. It is free for reuse when only its pool holds it, so every path returns it.
#[derive(Clone)]
pub(crate) struct Marker(Arc<RwLock<Option<Box<dyn Event>>>>);

fn destroyed() -> Error {
    Error::new(ErrorKind::ShutDown, "event", "its back end has been shut down")
}

impl Marker {
    pub(crate) fn new(event: Box<dyn Event>) -> Self {
        Self(Arc::new(RwLock::new(Some(event))))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Destroys the event. Its other holders get errors from then on.
    ///
    /// # Safety
    /// No work refers to the event.
    pub(crate) unsafe fn destroy(&self) -> Result<()> {
        let event = self.0.write().unwrap_or_else(PoisonError::into_inner).take();
        // SAFETY: the caller guarantees that no work refers to it, and no holder can reach it now.
        event.map_or(Ok(()), |mut event| unsafe { event.destroy() })
    }

    #[inline]
    pub(crate) fn with<T>(&self, call: impl FnOnce(&dyn Event) -> Result<T>) -> Result<T> {
        let event = self.0.read().unwrap_or_else(PoisonError::into_inner);
        call(event.as_deref().ok_or_else(destroyed)?)
    }

    #[inline]
    pub(crate) fn with_mut(&self, call: impl FnOnce(&mut dyn Event) -> Result<()>) -> Result<()> {
        let mut event = self.0.write().unwrap_or_else(PoisonError::into_inner);
        call(event.as_deref_mut().ok_or_else(destroyed)?)
    }
}

#[derive(Default)]
pub(crate) struct MarkerPool {
    pub(crate) all: Vec<Marker>,
    /// Markers complete in about the order that they were taken, so the search goes round.
    cursor: usize,
}

impl MarkerPool {
    #[inline]
    pub(crate) fn unused(&mut self) -> Option<Marker> {
        (0..self.all.len().min(PROBES)).find_map(|_| {
            self.cursor = if self.cursor + 1 < self.all.len() { self.cursor + 1 } else { 0 };
            let marker = &self.all[self.cursor];
            // Only a holder can clone it, and the event's own lock orders its last use before the next.
            (Arc::strong_count(&marker.0) == 1).then(|| marker.clone())
        })
    }
}
