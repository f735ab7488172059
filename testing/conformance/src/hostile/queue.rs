//! The wrapped queue. It is held by a callback that the runtime does not know of.

use super::Profile;
use super::device::{HostileDevice, Shared};
use super::event::HostileEvent;
use super::footprint::Entry;
use offload_hal::{
    Arguments, Callback, Device, Endpoint, Error, ErrorKind, Event, Geometry, KernelHandle, Place,
    Queue, QueueId, Result,
};
use std::any::Any;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The switch that holds one queue.
#[derive(Clone, Debug, Default)]
pub struct QueueControls(Arc<Mutex<Vec<Receiver<()>>>>);

/// Keeps a queue's later work, or a call, from starting until it is dropped.
#[derive(Debug)]
#[must_use]
pub struct Hold {
    _released_when_dropped: Sender<()>,
}

impl Hold {
    /// With what blocks until it is dropped.
    pub(super) fn new() -> (Self, Receiver<()>) {
        let (sender, receiver) = channel();
        (Self { _released_when_dropped: sender }, receiver)
    }
}

impl QueueControls {
    /// Holds whatever is submitted from now on.
    pub fn hold(&self) -> Hold {
        let (hold, receiver) = Hold::new();
        self.0.lock().unwrap().push(receiver);
        hold
    }
}

pub(super) struct HostileQueue {
    inner: Box<dyn Queue>,
    device: Arc<Shared>,
    holds: QueueControls,
    number: usize,
}

fn touching(place: Place, size: u64) -> Entry {
    Entry::Touches(place.address.0..place.address.0 + size)
}

impl HostileQueue {
    pub(super) fn new(inner: Box<dyn Queue>, device: &Arc<Shared>) -> Self {
        let (holds, mut state) = (QueueControls::default(), device.controls.state());
        state.newest_queue = Some(holds.clone());
        Self { inner, device: Arc::clone(device), holds, number: state.footprints.add_queue() }
    }

    fn submit(
        &mut self,
        call: &'static str,
        footprint: impl IntoIterator<Item = Entry>,
        submit: impl FnOnce(&mut dyn Queue) -> Result<()>,
    ) -> Result<()> {
        self.device.controls.enter(call)?;
        for release in std::mem::take(&mut *self.holds.0.lock().unwrap()) {
            self.inner.callback(Box::new(move || _ = release.recv()))?;
        }
        if call.starts_with("copy") && self.device.controls.state().late_copies {
            self.inner.callback(Box::new(|| std::thread::sleep(Duration::from_millis(1))))?;
        }
        submit(&mut *self.inner)?;
        self.device.controls.state().footprints.push(self.number, footprint);
        Ok(())
    }
}

// SAFETY: every operation goes to the inner queue in order, at most with a delay before it.
unsafe impl Queue for HostileQueue {
    unsafe fn copy(&mut self, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
        let ends = [to, from].map(|end| self.device.real_endpoint(end));
        let footprint = ends.into_iter().filter_map(|end| match end {
            Endpoint::Place(place) => Some(touching(place, size)),
            Endpoint::Pageable(_) => None,
        });
        // SAFETY: the caller's contract.
        self.submit("copy", footprint, |inner| unsafe { inner.copy(ends[0], ends[1], size) })
    }

    unsafe fn fill(&mut self, to: Place, pattern: &[u8], size: u64) -> Result<()> {
        let to = self.device.real_place(to);
        // SAFETY: the caller's contract.
        self.submit("fill", [touching(to, size)], |inner| unsafe { inner.fill(to, pattern, size) })
    }

    unsafe fn launch(
        &mut self,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let module = self.device.kernels.lock().unwrap()[&kernel.0];
        let words = arguments.values().filter_map(|value| value.try_into().ok());
        let pointers =
            words.map(u64::from_ne_bytes).map(|at| Entry::Touches(at..at.saturating_add(1)));
        // SAFETY: the caller's contract.
        self.submit("launch", pointers.chain([Entry::Runs(module)]), |inner| unsafe {
            inner.launch(kernel, geometry, arguments)
        })
    }

    fn callback(&mut self, callback: Callback) -> Result<()> {
        self.submit("callback", [], |inner| inner.callback(callback))
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event: &mut HostileEvent = (event as &mut dyn Any).downcast_mut().unwrap();
        // SAFETY: the caller's contract.
        self.submit("record", [], |inner| unsafe { inner.record(&mut *event.inner) })?;
        event.point = Some(self.device.controls.state().footprints.tail(self.number));
        Ok(())
    }

    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let reachable = |event: &&HostileEvent| match self.device.profile {
            Profile::Native | Profile::Virtual => {
                Arc::ptr_eq(&event.device.controls, &self.device.controls)
            }
            Profile::Discrete => Arc::ptr_eq(&event.device, &self.device),
        };
        let Some(event) = HostileEvent::of(event).filter(reachable) else {
            return Err(Error::new(ErrorKind::Unsupported, "wait_for", "another device's event"));
        };
        let footprint = event.point.map(Entry::Follows);
        // SAFETY: the caller's contract.
        self.submit("wait_for", footprint, |inner| unsafe { inner.wait_for(&*event.inner) })
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        let controls = &self.device.controls;
        // SAFETY: the caller's contract.
        let result =
            controls.destroy("destroy_queue", "queue", 0, || unsafe { self.inner.destroy() });
        let footprints = &mut controls.state().footprints;
        footprints.complete(footprints.tail(self.number));
        result
    }

    fn is_holding_back(&self) -> bool {
        self.inner.is_holding_back()
    }

    fn expect_wait(&mut self) {
        self.inner.expect_wait();
    }

    fn cancel_wait(&mut self) {
        self.inner.cancel_wait();
    }

    fn set_id(&mut self, id: QueueId) {
        self.inner.set_id(id);
    }

    unsafe fn copy_from_peer(
        &mut self,
        to: Place,
        peer: &dyn Device,
        from: Place,
        size: u64,
    ) -> Result<()> {
        let peer = HostileDevice::of(peer).expect("`can_copy_from` accepted it");
        let (to, from) = (self.device.real_place(to), peer.real_place(from));
        // SAFETY: the caller's contract.
        self.submit("copy_from_peer", [touching(to, size), touching(from, size)], |inner| unsafe {
            inner.copy_from_peer(to, &*peer.inner, from, size)
        })
    }
}
