//! Recording and reading CUDA's and HIP's events.

use crate::objects::event::Event;
use crate::objects::work::Work;
use crate::{Handle, Reason, Result, State, SyncPoint, Timing, unknown_handle};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

impl State {
    /// Makes an event that has captured nothing, and so counts as complete.
    pub fn create_event(&mut self, device: usize, timing: Timing) -> Handle {
        let handle = self.new_handle();
        self.events.insert(handle, Event { device, timing, lets_sleep: false, capture: None });
        handle
    }

    fn event(&self, handle: Handle) -> Result<&Event> {
        self.events.get(&handle).ok_or_else(|| unknown_handle("event", handle))
    }

    /// Checks a handle, and says whose it is.
    pub fn event_device(&self, handle: Handle) -> Result<usize> {
        Ok(self.event(handle)?.device)
    }

    /// What the latest record captured.
    pub fn event_point(&self, handle: Handle) -> Result<Option<SyncPoint>> {
        Ok(self.event(handle)?.capture.as_ref().map(|capture| capture.0))
    }

    /// Returns at once. Waits that are already queued keep their point.
    pub fn destroy_event(&mut self, handle: Handle) -> Result {
        self.events.remove(&handle).map(drop).ok_or_else(|| unknown_handle("event", handle))
    }

    /// Captures the end of a stream, in place of any earlier capture.
    pub fn record(&mut self, handle: Handle, stream: Handle) -> Result {
        if self.event_device(handle)? != self.stream_device(stream)? {
            return Err(Reason::InvalidHandle.violation("the event is another device's"));
        }
        let time = Arc::new(OnceLock::new());
        let stamp = time.clone();
        let run = Box::new(move || _ = stamp.set(Instant::now()));
        let point = self.enqueue(stream, Work::Device { run, leases: Vec::new() })?;
        self.events.entry(handle).and_modify(|event| event.capture = Some((point, time)));
        Ok(())
    }

    /// Makes a stream's later work follow a point, which may be on another device.
    pub fn follow(&mut self, stream: Handle, point: Option<SyncPoint>) -> Result {
        self.enqueue_after(stream, Work::Nothing, point).map(drop)
    }

    /// When the event's point passed.
    pub fn event_time(&self, handle: Handle) -> Result<Instant> {
        let event = self.event(handle)?;
        let capture = event.capture.as_ref().filter(|_| event.timing == Timing::Enabled);
        let untimed = Reason::InvalidHandle.violation("the event is untimed or was never recorded");
        capture.ok_or(untimed)?.1.get().copied().ok_or(Reason::NotReady.expected("it is pending"))
    }
}
