//! A queue's own thread.
//!
//! Waking a thread costs more than a short job. So a busy queue's worker takes naps that end by
//! themselves, and is woken only for long jobs or for someone who is looking. An idle one sleeps,
//! and ends after a while.

use super::{Activity, Guard, LONG_NAP, NAP, Role, Runner, SPIN_TIME, State};
use offload_hal::{Result, thread};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::Instant;

const NAPS_BEFORE_SLEEP: u32 = 8;

impl Runner {
    #[inline]
    pub(super) fn start_worker(self: &Arc<Self>, state: &mut State) -> Result<()> {
        if state.worker.is_none() && !state.stopping {
            let runner = Arc::clone(self);
            state.worker = Some(thread::spawn("offload-queue", move || runner.work())?);
        }
        Ok(())
    }

    /// Has the worker start on the next job now, if that job is for it.
    #[inline]
    pub(super) fn call_worker(self: &Arc<Self>, mut state: Guard<'_>) -> Result<()> {
        if self.is_turn_of(Role::Worker, &state) {
            self.start_worker(&mut state)?;
            self.wake_worker(state);
            self.is_called.store(true, Relaxed);
        }
        Ok(())
    }

    /// Calls the worker, and keeps one that is running jobs from napping before the next ones.
    #[inline]
    pub(super) fn hurry(self: &Arc<Self>, state: Guard<'_>) -> Result<()> {
        if state.current.is_none() {
            self.is_called.store(true, Relaxed);
        }
        self.call_worker(state)
    }

    pub(super) fn wake_worker(&self, mut state: Guard<'_>) {
        let was = std::mem::replace(&mut state.activity, Activity::Awake);
        drop(state);
        if was != Activity::Awake {
            self.work_arrived.notify_one();
        }
    }

    fn nap<'a>(&self, mut state: Guard<'a>) -> Guard<'a> {
        state.activity = Activity::Napping;
        let nap = if state.waiter_ran_last { LONG_NAP } else { NAP };
        self.work_arrived.wait_timeout(state, nap).unwrap_or_else(PoisonError::into_inner).0
    }

    fn work(&self) {
        let mut state = self.state();
        let (mut seen, mut naps) = (0, 0);
        while !state.stopping {
            state.activity = Activity::Awake;
            if self.is_turn_of(Role::Worker, &state) {
                state.waiter_ran_last = false;
                let start = Instant::now();
                state = self.run_jobs(state, Role::Worker, u64::MAX);
                // Taking short jobs as fast as they come would slow their submitter.
                let can_wait = !state.has_long_job && !self.is_called.load(Relaxed);
                if can_wait && state.incoming.len() > 0 && start.elapsed() < NAP {
                    state = self.nap(state);
                }
                continue;
            }
            if self.is_called.swap(false, Relaxed) {
                drop(state);
                self.team.spin_until(SPIN_TIME, || self.is_called.load(Relaxed));
                state = self.state();
                continue;
            }
            let is_in_use = std::mem::replace(&mut seen, state.submitted_for_worker) != seen;
            naps = if is_in_use { 0 } else { naps + 1 };
            if naps < NAPS_BEFORE_SLEEP {
                state = self.nap(state);
                continue;
            }
            state.activity = Activity::Asleep;
            state = thread::linger(&self.work_arrived, state, |it| it.activity == Activity::Asleep);
            if state.activity == Activity::Asleep {
                state.worker = None;
                return;
            }
        }
    }
}
