//! A device's recycled native events.

use crate::{Fence, Watcher};
use offload_hal::sync::{Mutex, RwLock};
use offload_hal::{Device, Error, ErrorKind, Event, EventKind, Peer, Result, lock};
use std::fmt;
use std::sync::{Arc, OnceLock, PoisonError};
use std::time::Duration;

/// How many events are tried for reuse before a new one is made.
const PROBES: usize = 16;

/// A native event. It is free for reuse when only its pool holds it, so every path returns it.
#[derive(Clone)]
pub(crate) struct Marker(Arc<RwLock<Option<Box<dyn Event>>>>);

fn destroyed() -> Error {
    Error::new(ErrorKind::ShutDown, "event", "its back end has been shut down")
}

impl Marker {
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
struct MarkerPool {
    all: Vec<Marker>,
    /// Markers complete in about the order that they were taken, so the search goes round.
    cursor: usize,
}

impl MarkerPool {
    #[inline]
    fn unused(&mut self) -> Option<Marker> {
        (0..self.all.len().min(PROBES)).find_map(|_| {
            self.cursor = if self.cursor + 1 < self.all.len() { self.cursor + 1 } else { 0 };
            let marker = &mut self.all[self.cursor];
            Arc::get_mut(&mut marker.0).is_some().then(|| marker.clone())
        })
    }
}

/// What the timelines of one device share: its events, and the news of its loss.
pub struct QueueDevice {
    device: Arc<dyn Device>,
    name: String,
    markers: [Mutex<MarkerPool>; 2],
    lost: OnceLock<Error>,
    pub(crate) watcher: Option<Arc<dyn Watcher>>,
}

impl QueueDevice {
    /// Wraps a device that errors will call `name`.
    pub fn new(device: Arc<dyn Device>, name: String) -> Arc<Self> {
        Self::watched(device, name, None)
    }

    /// Likewise, and tells `watcher` of its queues' work.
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
    /// If it does, it is true: memory is reused on the strength of that.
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
        watcher.and_then(|it| it.fault_report()).into_iter().fold(fault, Error::with_report)
    }

    /// Destroys the device's events, going on past errors.
    ///
    /// # Safety
    /// Every timeline of the back end has been closed, and none of their work is running.
    pub unsafe fn destroy_events(&self) -> Result<()> {
        let markers = self.markers.iter().flat_map(|pool| std::mem::take(&mut *lock(pool)).all);
        Error::collect(markers.map(|marker| {
            let event = marker.0.write().unwrap_or_else(PoisonError::into_inner).take();
            // SAFETY: no work refers to the event, and it is out of every holder's reach.
            event.map_or(Ok(()), |mut event| unsafe { event.destroy() })
        }))
    }

    #[inline]
    pub(crate) fn take_marker(&self, kind: EventKind) -> Result<Marker> {
        let pool = &self.markers[kind as usize];
        if let Some(marker) = lock(pool).unused() {
            return Ok(marker);
        }
        let marker = Marker(Arc::new(RwLock::new(Some(self.device.create_event(kind)?))));
        lock(pool).all.push(marker.clone());
        Ok(marker)
    }
}

impl fmt::Debug for QueueDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("QueueDevice").field(&self.name).finish()
    }
}

/// The moment at which a queue reaches some point, on its device's clock.
#[derive(Clone)]
pub struct Timestamp {
    pub(crate) fence: Fence,
    pub(crate) marker: Marker,
}

impl Timestamp {
    /// Waits for both timestamps, and gives the time from `start` to this one.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        let device = self.fence.timeline().device();
        if !Arc::ptr_eq(device, start.fence.timeline().device()) {
            let message = "the timestamps are from different devices";
            return Err(Error::new(ErrorKind::WrongDevice, "elapsed_since", message));
        }
        start.fence.wait()?;
        self.fence.wait()?;
        if Arc::ptr_eq(&self.marker.0, &start.marker.0) {
            return Ok(Duration::ZERO);
        }
        self.marker.with(|end| start.marker.with(|start| end.elapsed_since(start)))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Timestamp").field(&self.fence).finish()
    }
}
