//! Releasing the central lock around a call, and waiting for other threads' calls.

use crate::pool::central::Central;
use crate::pool::interface::{Backing, BackingError, BackingFailures, catch_panic};
use crate::pool::sync::{Condvar, Mutex, MutexGuard};
use std::sync::PoisonError;

/// One thread's series of calls to the backing, and their failures. It takes the central lock at
/// its first use, and holds it except during a call or a wait.
pub(crate) struct BackingSession<'a> {
    pub(super) backing: &'a Backing,
    central: &'a Mutex<Central>,
    pub(super) call_ended: &'a Condvar,
    guard: Option<MutexGuard<'a, Central>>,
    pub(crate) failures: Vec<BackingError>,
}

impl<'a> BackingSession<'a> {
    /// `call_ended` is notified after each call, and when the pool has gone to sleep or woken.
    pub(crate) fn new(
        backing: &'a Backing,
        central: &'a Mutex<Central>,
        call_ended: &'a Condvar,
    ) -> Self {
        Self { backing, central, call_ended, guard: None, failures: Vec::new() }
    }

    pub(crate) fn central(&mut self) -> &mut Central {
        self.guard
            .get_or_insert_with(|| self.central.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn call<T>(
        &mut self,
        call: impl FnOnce() -> Result<T, BackingError>,
    ) -> Result<T, BackingError> {
        self.central().usage.callers += 1;
        self.guard = None;
        let result = catch_panic(call);
        self.central().usage.callers -= 1;
        self.call_ended.notify_all();
        result
    }

    /// Reports this session's failures, after one that an earlier free could not report.
    pub(crate) fn finish(mut self) -> Result<(), BackingFailures> {
        let unreported = self.central().unreported.take();
        BackingFailures::check(unreported.into_iter().chain(self.failures).collect())
    }

    /// Waits for other threads' sessions while `condition` holds.
    pub(crate) fn wait_while(&mut self, condition: impl Fn(&Central) -> bool) {
        while condition(self.central()) {
            self.wait_for_another_caller();
        }
    }

    pub(crate) fn wait_for_another_caller(&mut self) {
        let woken = self.guard.take().map(|guard| self.call_ended.wait(guard));
        self.guard = woken.map(|guard| guard.unwrap_or_else(PoisonError::into_inner));
    }
}
