//! What a test sets and reads of a wrapped back end.

use super::footprint::Footprints;
use super::hold::{Hold, QueueControls};
use offload_hal::{Error, ErrorKind, Result};
use std::collections::BTreeMap;
use std::sync::mpsc::Receiver;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The switches and counters of one [`Hostile`](super::Hostile) back end. Calls go by the names of
/// the HAL's methods, with `destroy_queue` and the like for `destroy`.
#[derive(Debug, Default)]
pub struct Controls(Mutex<State>);

#[derive(Debug, Default)]
pub(super) struct State {
    calls: BTreeMap<&'static str, u64>,
    total_calls: u64,
    fail_at: Option<u64>,
    fail_next: BTreeMap<&'static str, u64>,
    hold_next: BTreeMap<&'static str, Receiver<()>>,
    injected: u64,
    handles: BTreeMap<&'static str, u64>,
    violations: Vec<String>,
    cap: Option<u64>,
    bytes: u64,
    peak_bytes: u64,
    pub(super) lost: bool,
    pub(super) late_copies: bool,
    pub(super) colliding_addresses: bool,
    pub(super) newest_queue: Option<QueueControls>,
    pub(super) footprints: Footprints,
}

impl Controls {
    /// Fails the call that comes after `calls` more, whatever it is.
    pub fn fail_after(&self, calls: u64) {
        let mut state = self.state();
        state.fail_at = Some(state.total_calls + calls + 1);
    }

    /// Fails the next `times` calls of this name. One that gives something back still does so.
    pub fn fail_next(&self, call: &'static str, times: u64) {
        self.state().fail_next.insert(call, times);
    }

    /// Holds the thread that makes the next call of this name, once that is counted.
    pub fn hold_next(&self, call: &'static str) -> Hold {
        let (hold, receiver) = Hold::new();
        self.state().hold_next.insert(call, receiver);
        hold
    }

    /// Takes back every failure that is still to come, and says how many have been injected.
    pub fn stop_failing(&self) -> u64 {
        let mut state = self.state();
        (state.fail_at, state.fail_next) = (None, BTreeMap::new());
        state.injected
    }

    /// Answers "out of memory" past `bytes`, over all devices and kinds.
    pub fn cap_memory(&self, bytes: u64) {
        self.state().cap = Some(bytes);
    }

    /// Makes each copy start a millisecond late.
    pub fn delay_copies(&self) {
        self.state().late_copies = true;
    }

    /// Makes every device return the same addresses. Set it before one is opened, and launch nothing.
    pub fn collide_addresses(&self) {
        self.state().colliding_addresses = true;
    }

    /// Makes every event answer that its device is lost, once its work has really stopped.
    pub fn lose_devices(&self) {
        self.state().lost = true;
    }

    /// The queue that was created last.
    pub fn newest_queue(&self) -> QueueControls {
        self.state().newest_queue.clone().expect("a queue has been created")
    }

    /// How many calls there have been of any of these names.
    pub fn calls(&self, names: &[&str]) -> u64 {
        let state = self.state();
        names.iter().filter_map(|name| state.calls.get(name)).sum()
    }

    /// How many calls there have been in all.
    pub fn total_calls(&self) -> u64 {
        self.state().total_calls
    }

    /// How many objects of the driver exist.
    pub fn handles(&self) -> u64 {
        self.state().handles.values().sum()
    }

    /// How many exist of one sort: `queue`, `event`, `module`, `memory`, `device`.
    pub fn handles_of(&self, sort: &str) -> u64 {
        self.state().handles.get(sort).copied().unwrap_or(0)
    }

    /// The most memory that has been held at once.
    pub fn peak_bytes(&self) -> u64 {
        self.state().peak_bytes
    }

    /// Each breach of the HAL's conditions so far.
    pub fn violations(&self) -> Vec<String> {
        self.state().violations.clone()
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts a call, and fails it if it is its turn.
    pub(super) fn enter(&self, call: &'static str) -> Result<()> {
        let mut state = self.state();
        state.total_calls += 1;
        let number = state.total_calls;
        *state.calls.entry(call).or_default() += 1;
        if let Some(held) = state.hold_next.remove(call) {
            drop(state);
            let _ = held.recv();
            state = self.state();
        }
        let by_name =
            state.fail_next.get_mut(call).filter(|times| **times > 0).map(|times| *times -= 1);
        if by_name.is_none() && state.fail_at != Some(number) {
            return Ok(());
        }
        state.injected += 1;
        Err(Error::new(ErrorKind::Driver, call, "injected failure").with_native_code(999))
    }

    /// A call that makes an object of `sort`, holding `bytes`.
    pub(super) fn create<T>(
        &self,
        call: &'static str,
        sort: &'static str,
        bytes: u64,
        create: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.enter(call)?;
        {
            let mut state = self.state();
            if state.cap.is_some_and(|cap| bytes > cap.saturating_sub(state.bytes)) {
                return Err(Error::new(ErrorKind::OutOfMemory, call, "past the cap"));
            }
            state.bytes += bytes;
        }
        let created = create();
        let mut state = self.state();
        state.bytes -= if created.is_ok() { 0 } else { bytes };
        state.peak_bytes = state.peak_bytes.max(state.bytes);
        *state.handles.entry(sort).or_default() += u64::from(created.is_ok());
        created
    }

    /// A call that ends an object. It takes effect even when it is made to fail, so that counts
    /// show only what the runtime forgot.
    pub(super) fn destroy(
        &self,
        call: &'static str,
        sort: &'static str,
        bytes: u64,
        destroy: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let result = Error::collect([self.enter(call), destroy()]);
        let mut state = self.state();
        state.bytes -= bytes;
        match state.handles.get_mut(sort).filter(|count| **count > 0) {
            Some(count) => *count -= 1,
            None => state.violations.push(format!("{call} with no {sort} left")),
        }
        result
    }

    pub(super) fn require(&self, holds: bool, violation: &str) {
        if !holds {
            self.state().violations.push(violation.into());
        }
    }
}
