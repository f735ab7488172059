//! The wrapped queue. It is held by a callback that the runtime does not know of.

use super::device_state::DeviceState;
use super::event::HostileEvent;
use super::footprint::Entry;
use super::hold::QueueControls;
use super::profile::Profile;
use offload_hal::{Callback, Command, Error, ErrorKind, Event, Queue, QueueId, Result};
use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(super) struct HostileQueue {
    inner: Box<dyn Queue>,
    device: Arc<DeviceState>,
    holds: QueueControls,
    number: usize,
}

impl HostileQueue {
    pub(super) fn new(inner: Box<dyn Queue>, device: &Arc<DeviceState>) -> Self {
        let (holds, mut state) = (QueueControls::default(), device.controls.state());
        state.newest_queue = Some(holds.clone());
        Self { inner, device: Arc::clone(device), holds, number: state.footprints.add_queue() }
    }

    fn delay(&mut self, delay: impl Fn() + Send + Sync + 'static) -> Result<()> {
        // SAFETY: a callback is always valid.
        unsafe { self.inner.submit(&Command::Callback(&(Arc::new(delay) as Callback))) }
    }

    fn pass_on(
        &mut self,
        call: &'static str,
        footprint: impl IntoIterator<Item = Entry>,
        submit: impl FnOnce(&mut dyn Queue) -> Result<()>,
    ) -> Result<()> {
        self.device.controls.enter(call)?;
        let holds = self.holds.take(!["record", "wait_for"].contains(&call));
        for release in holds.into_iter().map(Mutex::new) {
            self.delay(move || _ = release.lock().unwrap().recv())?;
        }
        if call.starts_with("copy") && self.device.controls.state().late_copies {
            self.delay(|| std::thread::sleep(Duration::from_millis(1)))?;
        }
        submit(&mut *self.inner)?;
        self.device.controls.state().footprints.push(self.number, footprint);
        Ok(())
    }
}

// SAFETY: every operation goes to the inner queue in order, at most with a delay before it.
unsafe impl Queue for HostileQueue {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        let device = Arc::clone(&self.device);
        device.with_real_command(command, |call, real, footprint| {
            // SAFETY: the caller guarantees that the command is valid, and `real` names the same.
            self.pass_on(call, footprint, |inner| unsafe { inner.submit(real) })
        })
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event: &mut HostileEvent = (event as &mut dyn Any).downcast_mut().unwrap();
        // SAFETY: the caller guarantees that the event is new or complete, and not waited for.
        self.pass_on("record", [], |inner| unsafe { inner.record(&mut *event.inner) })?;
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
        // SAFETY: the caller keeps the recorded event as it is until the wait has passed.
        self.pass_on("wait_for", footprint, |inner| unsafe { inner.wait_for(&*event.inner) })
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        let controls = &self.device.controls;
        // SAFETY: the caller does not use the queue again.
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
}
