//! Signals: flags that streams and the host set, clear and wait for. Unlike an event, a signal may
//! be waited for before anyone has promised to set it, and it stays set until it is cleared.

use crate::memory::{Lease, check_unused};
use crate::model::{sleep_until, unknown};
use crate::worker::Work;
use crate::{Handle, Model, Point, Result, State, model, require};
use std::sync::{Arc, Condvar};
use std::time::Instant;

const STILL_SET: &str = "the event is signalled again without a reset";

/// What a stream does with a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Stops until it is set.
    Wait,
    /// Notes when the work that will set it starts.
    Start,
    /// Sets it.
    Set,
    /// Clears it.
    Clear,
}

/// When the work behind a signal ran.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    /// Known only after [`Effect::Start`].
    pub start: Option<Instant>,
    /// When the signal was set.
    pub end: Instant,
}

#[derive(Debug)]
pub(crate) struct Signal {
    start: Option<Instant>,
    set_at: Option<Instant>,
    /// Whether it is set once all that is queued has run.
    is_promised: bool,
    /// The last change that was queued, which those who look will hurry.
    source: Option<Point>,
    lease: Lease,
    pub(crate) changed: Arc<Condvar>,
}

impl State {
    /// Makes a signal that is clear.
    pub fn create_signal(&mut self) -> Handle {
        let (handle, lease, changed) = (self.new_handle(), Arc::new(()), Arc::default());
        let signal =
            Signal { start: None, set_at: None, is_promised: false, source: None, lease, changed };
        self.signals.insert(handle, signal);
        handle
    }

    fn signal(&mut self, handle: Handle) -> Result<&mut Signal> {
        self.signals.get_mut(&handle).ok_or_else(|| unknown("event", handle))
    }

    /// Destroys a signal that no queued work refers to.
    pub fn destroy_signal(&mut self, handle: Handle) -> Result {
        let signal = self.signal(handle)?;
        check_unused(&signal.lease)?;
        signal.changed.notify_all();
        self.signals.remove(&handle);
        Ok(())
    }

    /// Sets a signal from the host.
    pub fn set_signal(&mut self, handle: Handle) -> Result {
        let signal = self.signal(handle)?;
        require(!signal.is_promised, STILL_SET)?;
        signal.is_promised = true;
        self.apply(handle, Effect::Set);
        Ok(())
    }

    /// Clears, from the host, a signal that no queued work refers to.
    pub fn clear_signal(&mut self, handle: Handle) -> Result {
        let signal = self.signal(handle)?;
        check_unused(&signal.lease)?;
        signal.is_promised = false;
        self.apply(handle, Effect::Clear);
        Ok(())
    }

    /// Queues an effect on a stream.
    pub fn queue_effect(&mut self, stream: Handle, handle: Handle, effect: Effect) -> Result {
        let signal = self.signal(handle)?;
        require(effect != Effect::Set || !signal.is_promised, STILL_SET)?;
        let work = Work::Signal { signal: handle, effect, _lease: signal.lease.clone() };
        let point = self.enqueue(stream, work)?;
        if matches!(effect, Effect::Set | Effect::Clear) {
            let signal = self.signal(handle)?;
            (signal.is_promised, signal.source) = (effect == Effect::Set, Some(point));
        }
        Ok(())
    }

    /// Carries an effect out, or says what to sleep on before trying again.
    pub(crate) fn apply(&mut self, handle: Handle, effect: Effect) -> Option<Arc<Condvar>> {
        let signal = self.signals.get_mut(&handle)?;
        match effect {
            Effect::Wait => {
                let (blocker, source) =
                    (signal.set_at.is_none().then(|| signal.changed.clone()), signal.source);
                if let Some(source) = source {
                    self.poll(source);
                }
                return blocker;
            }
            Effect::Start => signal.start = Some(Instant::now()),
            Effect::Set => {
                if signal.set_at.replace(Instant::now()).is_some() {
                    model().report("queued signal", "it overtook the event's reset");
                }
                signal.changed.notify_all();
            }
            Effect::Clear => (signal.start, signal.set_at) = (None, None),
        }
        None
    }
}

impl Model {
    /// Blocks until a signal is set, `device` is lost, or the deadline has passed.
    pub fn wait_for_signal(
        &self,
        device: usize,
        handle: Handle,
        deadline: Option<Instant>,
    ) -> Result<Interval> {
        let mut state = self.lock();
        loop {
            state.check_health(device)?;
            state.apply(handle, Effect::Wait);
            let signal = state.signal(handle)?;
            if let Some(end) = signal.set_at {
                return Ok(Interval { start: signal.start, end });
            }
            state = sleep_until(&signal.changed.clone(), state, deadline)?;
        }
    }
}
