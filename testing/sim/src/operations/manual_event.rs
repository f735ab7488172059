//! Setting, clearing and waiting for Level Zero's events.

use crate::lease::check_unused;
use crate::objects::manual_event::ManualEvent;
use crate::objects::work::Work;
use crate::sync::sleep_until;
use crate::{EventAction, Handle, Interval, Model, Result, State, require, unknown_handle};
use std::sync::Arc;
use std::time::Instant;

const STILL_SET: &str = "the event is signalled again without a reset";

impl State {
    /// Makes an event that is clear.
    pub fn create_manual_event(&mut self) -> Handle {
        let (handle, lease, changed) = (self.new_handle(), Arc::new(()), Arc::default());
        let event = ManualEvent {
            start: None,
            set_at: None,
            is_promised: false,
            source: None,
            lease,
            changed,
        };
        self.manual_events.insert(handle, event);
        handle
    }

    fn manual_event(&mut self, handle: Handle) -> Result<&mut ManualEvent> {
        self.manual_events.get_mut(&handle).ok_or_else(|| unknown_handle("event", handle))
    }

    /// Destroys an event that no queued work refers to.
    pub fn destroy_manual_event(&mut self, handle: Handle) -> Result {
        let event = self.manual_event(handle)?;
        check_unused(&event.lease)?;
        event.changed.notify_all();
        self.manual_events.remove(&handle);
        Ok(())
    }

    /// Sets an event from the host.
    pub fn set_manual_event(&mut self, handle: Handle) -> Result {
        let event = self.manual_event(handle)?;
        require(!event.is_promised, STILL_SET)?;
        event.is_promised = true;
        self.apply_event_action(handle, EventAction::Set);
        Ok(())
    }

    /// Clears, from the host, an event that no queued work refers to.
    pub fn clear_manual_event(&mut self, handle: Handle) -> Result {
        let event = self.manual_event(handle)?;
        check_unused(&event.lease)?;
        event.is_promised = false;
        self.apply_event_action(handle, EventAction::Clear);
        Ok(())
    }

    /// Queues an action on a stream.
    pub fn queue_event_action(
        &mut self,
        stream: Handle,
        handle: Handle,
        action: EventAction,
    ) -> Result {
        let event = self.manual_event(handle)?;
        require(action != EventAction::Set || !event.is_promised, STILL_SET)?;
        let work = Work::ManualEvent { event: handle, action, _lease: event.lease.clone() };
        let point = self.enqueue(stream, work)?;
        if matches!(action, EventAction::Set | EventAction::Clear) {
            let event = self.manual_event(handle)?;
            (event.is_promised, event.source) = (action == EventAction::Set, Some(point));
        }
        Ok(())
    }
}

impl Model {
    /// Blocks until an event is set, `device` is lost, or the deadline has passed.
    pub fn wait_for_manual_event(
        &self,
        device: usize,
        handle: Handle,
        deadline: Option<Instant>,
    ) -> Result<Interval> {
        let mut state = self.lock();
        loop {
            state.check_health(device)?;
            state.apply_event_action(handle, EventAction::Wait);
            let event = state.manual_event(handle)?;
            if let Some(end) = event.set_at {
                return Ok(Interval { start: event.start, end });
            }
            state = sleep_until(&event.changed.clone(), state, deadline)?;
        }
    }
}
