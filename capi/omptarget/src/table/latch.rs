//! Keeping one thread's transfers behind another's.

use crate::report::Result;
use offload_rt::raw::Event;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Stands for one construct's transfers, which another construct on the same data must follow.
#[derive(Default)]
pub(crate) struct Latch {
    /// With an event if they have only been submitted.
    submitted: OnceLock<Option<Event>>,
    /// Release pairs with Acquire, so that the data is seen with it.
    is_over: AtomicBool,
}

impl Latch {
    pub(crate) fn wait(&self) -> Result<()> {
        self.submitted.wait().as_ref().map_or(Ok(()), Event::wait)?;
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
