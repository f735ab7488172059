//! Queueing a job, and slowing a submitter that is far ahead.

use super::{Activity, BACKLOG_LIMIT, Guard, Runner, this_thread};
use crate::batch::Batch;
use crate::execute::Affinity;
use offload_hal::Result;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A queue has stalled after this long without finishing a job.
const STALL: Duration = Duration::from_millis(100);

impl Runner {
    /// Lets `push` queue one job, and returns how many there have been.
    #[inline(always)]
    pub(crate) fn submit(
        self: &Arc<Self>,
        affinity: Affinity,
        is_long: bool,
        push: impl FnOnce(&mut Batch),
    ) -> Result<u64> {
        let mut state = self.state();
        if state.incoming.len() >= state.backlog_limit {
            state = self.let_queue_catch_up(state);
        }
        let mut is_urgent = false;
        if affinity == Affinity::Submitter {
            let earlier = state.submitted;
            state.promises.push_back((earlier, this_thread()));
        } else {
            self.start_worker(&mut state)?;
            state.submitted_for_worker += 1;
            state.has_long_job |= is_long;
            let waiter_may_come = state.waiter_ran_last && affinity != Affinity::Worker;
            is_urgent =
                state.activity == Activity::Asleep || state.has_long_job && !waiter_may_come;
        }
        push(&mut state.incoming);
        state.submitted += 1;
        let count = state.submitted;
        if is_urgent {
            self.wake_worker(state);
        }
        Ok(count)
    }

    /// Leaves to the worker the jobs that this thread has promised to run.
    pub(crate) fn cancel_promises(self: &Arc<Self>) {
        let mut state = self.state();
        state.promises.retain(|(_, thread)| *thread != this_thread());
        self.wake_waiters(&state);
        // If the worker cannot be started now, the next poll or wait tries again.
        let _ = self.call_worker(state);
    }

    /// Bounds the memory of a backlog. A stalled queue may be waiting for the submitter, so the
    /// limit gives way to one.
    #[cold]
    fn let_queue_catch_up<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let (before, target) = (self.finished(), state.submitted - BACKLOG_LIMIT as u64 / 2);
        let start = Instant::now();
        while self.finished() < target
            && let Some(left) = STALL.checked_sub(start.elapsed())
        {
            state = self.sleep_until(state, target, Some(left));
        }
        if self.finished() == before {
            state.backlog_limit += BACKLOG_LIMIT;
        }
        state
    }
}
