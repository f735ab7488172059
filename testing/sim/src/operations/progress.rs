//! Looking at a stream's progress, waiting for it, and cancelling its work.

use crate::lease::Lease;
use crate::objects::stream::Stream;
use crate::sync::sleep_until;
use crate::{EventAction, Handle, Model, Result, State, SyncPoint, model};
use std::sync::{Arc, Condvar};
use std::time::Instant;

impl State {
    pub(crate) fn stream_mut(&mut self, handle: Handle) -> &mut Stream {
        self.streams.get_mut(&handle).expect("the handle was checked under this lock")
    }

    /// Whether a point has passed or never will, without hurrying its stream.
    pub fn has_passed(&self, point: SyncPoint) -> bool {
        self.check_health(point.device).is_err()
            || self.streams.get(&point.stream).is_none_or(|it| it.completed >= point.count)
    }

    /// Whether a point has passed. Looking hurries its stream, for the next look.
    pub fn poll(&mut self, point: SyncPoint) -> bool {
        let passed = self.has_passed(point);
        let Some(stream) = self.streams.get_mut(&point.stream) else { return true };
        if !passed && stream.wanted < point.count {
            stream.wanted = point.count;
            stream.wake.notify_one();
        }
        passed
    }

    pub(crate) fn drop_queued_work(&mut self, device: usize) {
        for stream in self.streams.values_mut().filter(|stream| stream.device == device) {
            for operation in &mut stream.queue {
                operation.work.cancel();
                operation.after.clear();
            }
        }
        self.wake_all();
    }

    pub(crate) fn drop_work_using(&mut self, lease: &Lease) {
        let queued = self.streams.values_mut().flat_map(|stream| &mut stream.queue);
        for operation in queued.filter(|it| it.work.uses(lease)) {
            operation.work.cancel();
        }
    }

    pub(crate) fn wake_all(&self) {
        for stream in self.streams.values() {
            stream.wake.notify_one();
            stream.progress.notify_all();
        }
        for event in self.manual_events.values() {
            event.changed.notify_all();
        }
    }

    /// Carries an action out, or says what to sleep on before trying again.
    pub(crate) fn apply_event_action(
        &mut self,
        handle: Handle,
        action: EventAction,
    ) -> Option<Arc<Condvar>> {
        let event = self.manual_events.get_mut(&handle)?;
        match action {
            EventAction::Wait => {
                let (blocker, source) =
                    (event.set_at.is_none().then(|| event.changed.clone()), event.source);
                if let Some(source) = source {
                    self.poll(source);
                }
                return blocker;
            }
            EventAction::Start => event.start = Some(Instant::now()),
            EventAction::Set => {
                if event.set_at.replace(Instant::now()).is_some() {
                    model().report("queued signal", "it overtook the event's reset");
                }
                event.changed.notify_all();
            }
            EventAction::Clear => (event.start, event.set_at) = (None, None),
        }
        None
    }
}

impl Model {
    /// Blocks until the points have passed, or their device is lost.
    pub fn wait(&self, points: impl IntoIterator<Item = SyncPoint>) -> Result {
        self.wait_until(points, None)
    }

    /// Like `wait`, but not ready once the deadline has passed.
    pub fn wait_until(
        &self,
        points: impl IntoIterator<Item = SyncPoint>,
        deadline: Option<Instant>,
    ) -> Result {
        let mut state = self.lock();
        for point in points {
            while !state.poll(point) {
                state =
                    sleep_until(&state.streams[&point.stream].progress.clone(), state, deadline)?;
            }
            state.check_health(point.device)?;
        }
        Ok(())
    }
}
