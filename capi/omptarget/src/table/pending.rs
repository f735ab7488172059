//! Keeping one thread's transfers behind another's.

use crate::report::Result;
use offload_rt::raw::Event;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

/// One construct's transfers, which another construct on the same data must wait for.
#[derive(Default)]
pub(crate) struct PendingTransfers {
    /// Set once they are submitted, with the event that ends them unless they are over already.
    submitted: OnceLock<Option<Event>>,
    /// Release pairs with Acquire, so that the data is seen with it.
    is_over: AtomicBool,
}

impl PendingTransfers {
    pub(crate) fn wait(&self) -> Result<()> {
        if let Some(event) = self.submitted.wait() {
            event.wait()?;
        }
        self.end();
        Ok(())
    }

    /// Says that the transfers have been submitted, and are over once `event` is. Without an event
    /// they are over already.
    pub(crate) fn submit(&self, event: Option<Event>) {
        if event.is_none() {
            self.end();
        }
        let _ = self.submitted.set(event);
    }

    /// Says that the transfers are over.
    pub(crate) fn end(&self) {
        self.is_over.store(true, Release);
    }

    pub(crate) fn is_over(&self) -> bool {
        self.is_over.load(Acquire)
    }
}
