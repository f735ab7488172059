//! Letting a thread sleep until one of several things has happened.

use offload_hal::lock;
use offload_hal::sync::{Condvar, Mutex, wait_while};
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

/// It wakes one thread, and serves as the waker of the futures that this thread waits for.
#[derive(Debug, Default)]
pub(crate) struct Alarm {
    has_rung: Mutex<bool>,
    rung: Condvar,
}

impl Alarm {
    pub(crate) fn ring(&self) {
        *lock(&self.has_rung) = true;
        self.rung.notify_one();
    }

    /// Returns at once if it has rung since the last sleep.
    pub(crate) fn sleep(&self, timeout: Option<Duration>) {
        *wait_while(&self.rung, lock(&self.has_rung), timeout, |has_rung| !*has_rung) = false;
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.ring();
    }
}
