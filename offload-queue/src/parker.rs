//! Letting a thread sleep until one of several things has happened.

use offload_hal::lock;
use offload_hal::sync::{Condvar, Mutex, wait_while};
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

/// It wakes one thread, and serves as the waker of the futures that this thread waits for.
#[derive(Debug, Default)]
pub(crate) struct Parker {
    is_unparked: Mutex<bool>,
    unparked: Condvar,
}

impl Parker {
    pub(crate) fn unpark(&self) {
        *lock(&self.is_unparked) = true;
        self.unparked.notify_one();
    }

    /// Returns at once if it has been unparked since the last call.
    pub(crate) fn park(&self, timeout: Option<Duration>) {
        *wait_while(&self.unparked, lock(&self.is_unparked), timeout, |is_unparked| {
            !*is_unparked
        }) = false;
    }
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.unpark();
    }
}
