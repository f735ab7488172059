//! The wrapped queue. It is held by a callback that the runtime does not know of.

use super::Profile;
use super::device::Shared;
use super::event::HostileEvent;
use super::footprint::Entry;
use offload_hal::{Callback, Command, Error, ErrorKind, Event, Queue, QueueId, Result};
use std::any::Any;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The switch that holds one queue.
#[derive(Clone, Debug, Default)]
pub struct QueueControls(Arc<Mutex<Holds>>);

#[derive(Debug, Default)]
struct Holds {
    before_any_call: Vec<Receiver<()>>,
    before_a_command: Vec<Receiver<()>>,
}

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
        self.0.lock().unwrap().before_any_call.push(receiver);
        hold
    }

    /// Holds the next command and what follows it, as if that command took long. An event that is
    /// recorded before it is not held.
    pub fn hold_next_command(&self) -> Hold {
        let (hold, receiver) = Hold::new();
        self.0.lock().unwrap().before_a_command.push(receiver);
        hold
    }
}

pub(super) struct HostileQueue {
    inner: Box<dyn Queue>,
    device: Arc<Shared>,
    holds: QueueControls,
    number: usize,
}

impl HostileQueue {
    pub(super) fn new(inner: Box<dyn Queue>, device: &Arc<Shared>) -> Self {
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
        let holds = std::mem::take(&mut self.holds.0.lock().unwrap().before_any_call);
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
        {
            let Holds { before_any_call, before_a_command } = &mut *self.holds.0.lock().unwrap();
            before_any_call.append(before_a_command);
        }
        let device = Arc::clone(&self.device);
        device.with_real_command(command, |call, real, footprint| {
            // SAFETY: the caller guarantees that the command is valid, and `real` names the same.
            self.pass_on(call, footprint, |inner| unsafe { inner.submit(real) })
        })
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event: &mut HostileEvent = (event as &mut dyn Any).downcast_mut().unwrap();
        // SAFETY: the caller's contract.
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
        // SAFETY: the caller's contract.
        self.pass_on("wait_for", footprint, |inner| unsafe { inner.wait_for(&*event.inner) })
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
}
