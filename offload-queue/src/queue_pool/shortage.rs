//! Waiting for pending frees when the device has no room.

use super::QueuePool;
use crate::Completion;
use crate::alarm::Alarm;
use offload_hal::{ErrorKind, Result, is_holding_up};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

impl QueuePool {
    /// Tries `attempt` now and whenever a block comes back, until it succeeds or the frees that are
    /// pending now are over. In a callback, it leaves out those that wait for that callback.
    pub(super) fn wait_until<T>(
        &self,
        mut attempt: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let alarm = Arc::new(Alarm::default());
        let subscription = self.backlog.subscribe(&alarm);
        // The blocks wait for no later work than this. Any queue may be blocked for long, so each
        // is awaited by its own thread.
        let mut tails = Vec::from_iter(self.timelines.tails().0.into_iter().map(Completion::new));
        let waker = Waker::from(Arc::clone(&alarm));
        let mut is_last_try = subscription.is_fulfilled();
        loop {
            let outcome = attempt()?;
            if outcome.is_some() || is_last_try {
                return Ok(outcome);
            }
            let all_have_passed = poll_all(&mut tails, &waker)?;
            // Another thread may still be releasing some of the blocks. A callback or destructor
            // does not wait for that, since the thread may be its own.
            let can_go_on = || !(subscription.is_fulfilled() || all_have_passed && is_holding_up());
            if can_go_on() {
                alarm.sleep(None);
            }
            is_last_try = !can_go_on();
        }
    }
}

/// Removes the futures that are ready or can never be, and says whether that was all of them.
fn poll_all(tails: &mut Vec<Completion>, waker: &Waker) -> Result<bool> {
    for mut tail in std::mem::take(tails) {
        match Pin::new(&mut tail).poll(&mut Context::from_waker(waker)) {
            Poll::Pending => tails.push(tail),
            Poll::Ready(Err(error))
                if !tail.fence().has_passed() && error.kind() != ErrorKind::WouldDeadlock =>
            {
                return Err(error);
            }
            // Work that has failed gives its memory back too.
            Poll::Ready(_) => tail.fence().timeline().release_passed(),
        }
    }
    Ok(tails.is_empty())
}
