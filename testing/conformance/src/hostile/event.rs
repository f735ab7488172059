//! The wrapped event.

use super::device_state::DeviceState;
use super::footprint::SyncPoint;
use offload_hal::{Error, ErrorKind, Event, Progress, Result};
use std::{any::Any, sync::Arc, time::Duration};

pub(super) struct HostileEvent {
    pub(super) inner: Box<dyn Event>,
    pub(super) device: Arc<DeviceState>,
    pub(super) point: Option<SyncPoint>,
}

impl HostileEvent {
    pub(super) fn of(event: &dyn Event) -> Option<&Self> {
        (event as &dyn Any).downcast_ref()
    }

    fn note_answer(&self, call: &'static str, answer: Result<Progress>) -> Result<Progress> {
        let is_over =
            answer.as_ref().map_or_else(|e| e.kind() == ErrorKind::Fault, |p| p.is_complete());
        let mut state = self.device.controls.state();
        if let Some(point) = self.point.filter(|_| is_over) {
            state.footprints.complete(point);
            if state.lost {
                state.footprints.complete_all();
                return Err(Error::new(ErrorKind::DeviceLost, call, "injected loss"));
            }
        }
        answer
    }
}

// SAFETY: it reports the end of work only when the inner event has. A test that injects a loss
// leaves no other work running.
unsafe impl Event for HostileEvent {
    fn poll(&self) -> Result<Progress> {
        self.device.controls.enter("poll")?;
        self.note_answer("poll", self.inner.poll())
    }

    fn wait(&self, timeout: Option<Duration>) -> Result<Progress> {
        self.device.controls.enter("wait")?;
        self.note_answer("wait", self.inner.wait(timeout))
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: the caller guarantees that no work refers to the event, and that it is not used again.
        self.device
            .controls
            .destroy("destroy_event", "event", 0, || unsafe { self.inner.destroy() })
    }

    fn elapsed_since(&self, start: &dyn Event) -> Result<Duration> {
        self.device.controls.enter("elapsed_since")?;
        self.inner.elapsed_since(Self::of(start).map_or(start, |start| &*start.inner))
    }
}
