//! A device, as its timelines share it.

use crate::Watcher;
use crate::marker::{Marker, MarkerPool};
use offload_hal::{Device, Error, ErrorKind, EventKind, Peer, Result};
use offload_mem::biased::BiasedMutex;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// What the timelines of one device share: its events, and the news of its loss.
pub struct QueueDevice {
    device: Arc<dyn Device>,
    name: String,
    markers: [BiasedMutex<MarkerPool>; 2],
    lost: OnceLock<Error>,
    pub(crate) watcher: Option<Arc<dyn Watcher>>,
}

impl QueueDevice {
    /// Wraps a device that errors will call `name`.
    pub fn new(device: Arc<dyn Device>, name: String) -> Arc<Self> {
        Self::watched(device, name, None)
    }

    /// Like [`new`](Self::new), and tells `watcher` of its queues' work.
    pub fn watched(
        device: Arc<dyn Device>,
        name: String,
        watcher: Option<Arc<dyn Watcher>>,
    ) -> Arc<Self> {
        Arc::new(Self { device, name, markers: Default::default(), lost: OnceLock::new(), watcher })
    }

    /// The device itself.
    pub fn hal(&self) -> &dyn Device {
        &*self.device
    }

    /// The device, as the source of another device's copy.
    pub fn as_peer(&self) -> Peer {
        Arc::clone(&self.device) as Peer
    }

    /// Its name in errors.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Fails once the device has been lost.
    #[inline]
    pub fn check(&self) -> Result<()> {
        match self.lost.get() {
            None => Ok(()),
            Some(loss) => Err(loss.clone()),
        }
    }

    /// Passes an error of the device on, and remembers it if it tells of the device's loss.
    ///
    /// # Safety
    /// An error that tells of the device's loss is true, since memory is reused on the strength of it.
    pub unsafe fn observe(&self, error: Error) -> Error {
        self.note(error)
    }

    pub(crate) fn note(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::DeviceLost {
            return error;
        }
        let error = self.explain(error);
        self.lost.get_or_init(|| error.clone());
        error
    }

    #[cold]
    pub(crate) fn explain(&self, fault: Error) -> Error {
        let watcher = self.watcher.as_ref().filter(|_| fault.report().is_none());
        match watcher.and_then(|it| it.fault_report()) {
            Some(report) => fault.with_report(report),
            None => fault,
        }
    }

    /// Destroys the device's events, going on past errors.
    ///
    /// # Safety
    /// Every timeline of the back end has been closed, and none of their work is running.
    pub unsafe fn destroy_events(&self) -> Result<()> {
        let markers = self.markers.iter().flat_map(|pool| std::mem::take(&mut *pool.lock()).all);
        // SAFETY: the caller guarantees that no work is running, so none refers to an event.
        Error::collect(markers.map(|marker| unsafe { marker.destroy() }))
    }

    #[inline]
    pub(crate) fn take_marker(&self, kind: EventKind) -> Result<Marker> {
        let pool = &self.markers[kind as usize];
        if let Some(marker) = pool.lock().unused() {
            return Ok(marker);
        }
        let marker = Marker::new(self.device.create_event(kind)?);
        pool.lock().all.push(marker.clone());
        Ok(marker)
    }
}

impl fmt::Debug for QueueDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("QueueDevice").field(&self.name).finish()
    }
}
