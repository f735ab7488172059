//! Polling and waiting for jobs. A thread that waits without a timeout runs those that it may.

use super::{LONG_NAP, Role, Runner, SPIN_TIME};
use crate::batch::OtherQueue;
use offload_hal::{Progress, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

impl Runner {
    pub(crate) fn poll(self: &Arc<Self>, count: u64) -> Result<Progress> {
        if self.finished() < count {
            self.hurry(self.state())?;
        }
        self.progress_of(count)
    }

    /// Never runs a job, which could run past the timeout.
    pub(crate) fn wait_timeout(
        self: &Arc<Self>,
        count: u64,
        timeout: Duration,
    ) -> Result<Progress> {
        let start = Instant::now();
        while self.poll(count)? == Progress::Pending {
            let Some(left) = timeout.checked_sub(start.elapsed()) else {
                return Ok(Progress::Pending);
            };
            drop(self.sleep_until(self.state(), count, Some(left)));
        }
        Ok(Progress::Complete)
    }

    /// Waits for the first `count` jobs, and runs those that it may, unless another thread is at it.
    #[inline]
    pub(crate) fn wait(self: &Arc<Self>, count: u64) -> Result<()> {
        let mut has_spun = false;
        while self.finished() < count {
            let mut state = self.state();
            if self.is_turn_of(Role::Waiter, &state) {
                state.waiter_ran_last = true;
                // If the worker cannot be started now, the next poll or wait tries again.
                let _ = self.call_worker(self.run_jobs(state, Role::Waiter, count));
            } else if std::mem::take(&mut has_spun) {
                drop(self.sleep_until(state, count, None));
            } else {
                let handovers = || self.progress.handovers.load(Relaxed);
                let before = handovers();
                self.hurry(state)?;
                self.team
                    .spin_until(SPIN_TIME, || self.finished() >= count || handovers() != before);
                has_spun = true;
            }
        }
        self.progress_of(count).map(drop)
    }

    /// Finishes every job and joins the worker.
    pub(crate) fn stop(self: &Arc<Self>) {
        let mut state = self.state();
        // Only a failed wait can have left any, and its thread can no longer take them back.
        state.promises.clear();
        let submitted = state.submitted;
        drop(state);
        Arc::clone(self).wait_until_over(submitted);
        let mut state = self.state();
        state.stopping = true;
        let worker = state.worker.take();
        self.wake_worker(state);
        if let Some(worker) = worker {
            let _ = worker.join();
        }
    }

    #[inline]
    fn progress_of(&self, count: u64) -> Result<Progress> {
        if self.finished() < count {
            return Ok(Progress::Pending);
        }
        let fault = self.fault.get().filter(|(succeeded, _)| *succeeded < count);
        fault.map_or(Ok(Progress::Complete), |(_, error)| Err(error.clone()))
    }
}

impl OtherQueue for Runner {
    fn wait_until_over(self: Arc<Self>, count: u64) {
        while self.wait(count).is_err() && self.finished() < count {
            // No thread could be started, and nothing tells when one can be.
            drop(self.sleep_until(self.state(), count, Some(LONG_NAP)));
        }
    }
}
