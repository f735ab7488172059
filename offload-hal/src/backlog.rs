//! Work that a back end holds back from its driver, and the thread that works it off in order.

use crate::sync::{AtomicBool, Condvar, Mutex, wait_while};
use crate::thread::{self, JoinHandle};
use crate::{Result, lock};
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

/// A submitter this many steps ahead waits for the thread.
const MOST_STEPS: usize = 1 << 14;
/// A step that takes this long may be waiting for the submitter, so as many again are let in.
const STALL: Duration = Duration::from_millis(100);

/// The steps of one queue. It has a thread only while it needs one.
pub struct Backlog<Step> {
    thread_name: &'static str,
    state: Mutex<State<Step>>,
    changed: Condvar,
    /// Release pairs with Acquire, so whoever finds it set comes after all that the steps did.
    is_clear: AtomicBool,
}

struct State<Step> {
    steps: VecDeque<Step>,
    limit: usize,
    reservations: usize,
    /// The thread takes its own handle when it ends for lack of work.
    thread: Option<JoinHandle<()>>,
    stopping: bool,
}

/// Keeps a backlog's thread from ending, so that adding a step cannot fail.
pub struct Reservation<Step>(Arc<Backlog<Step>>);

impl<Step: Send + 'static> Backlog<Step> {
    /// An empty one, with no thread.
    pub fn new(thread_name: &'static str) -> Arc<Self> {
        let steps = VecDeque::new();
        let state =
            State { steps, limit: MOST_STEPS, reservations: 0, thread: None, stopping: false };
        Arc::new(Self {
            thread_name,
            state: Mutex::new(state),
            changed: Condvar::new(),
            is_clear: AtomicBool::new(true),
        })
    }

    /// Whether every step is over.
    #[inline]
    pub fn is_clear(&self) -> bool {
        self.is_clear.load(Acquire)
    }

    /// Sees that there is a thread. A new one passes each step to `take`.
    pub fn reserve(
        self: &Arc<Self>,
        take: impl FnMut(Step) + Send + 'static,
    ) -> Result<Reservation<Step>> {
        let mut state = lock(&self.state);
        if state.thread.is_none() {
            let backlog = Arc::clone(self);
            let thread = thread::spawn(self.thread_name, move || backlog.work_off(take))?;
            (state.thread, state.stopping) = (Some(thread), false);
        }
        state.reservations += 1;
        Ok(Reservation(Arc::clone(self)))
    }

    /// A reservation if some step is not over, in which case there is a thread.
    pub fn reserve_if_busy(self: &Arc<Self>) -> Option<Reservation<Step>> {
        let mut state = lock(&self.state);
        (!self.is_clear()).then(|| {
            state.reservations += 1;
            Reservation(Arc::clone(self))
        })
    }

    /// Waits for every step, and joins the thread. No reservation may be left.
    pub fn stop(&self) {
        let mut state = lock(&self.state);
        state.stopping = true;
        let thread = state.thread.take();
        drop(state);
        self.changed.notify_all();
        thread.map(JoinHandle::join);
    }

    fn work_off(&self, mut take: impl FnMut(Step)) {
        loop {
            let mut state = lock(&self.state);
            if state.steps.is_empty() {
                self.is_clear.store(true, Release);
                state =
                    thread::linger(&self.changed, state, |it| it.steps.is_empty() && !it.stopping);
            }
            let is_expecting = |it: &mut State<Step>| it.steps.is_empty() && it.reservations > 0;
            state = wait_while(&self.changed, state, None, is_expecting);
            let Some(step) = state.steps.pop_front() else {
                state.thread = None;
                return;
            };
            state.limit = MOST_STEPS;
            if state.steps.len() + 1 >= MOST_STEPS {
                self.changed.notify_all();
            }
            drop(state);
            take(step);
        }
    }
}

impl<Step> Reservation<Step> {
    /// Adds a step. It waits while the thread is far behind and getting on.
    pub fn push(&self, step: Step) {
        let Backlog { state, changed, is_clear, .. } = &*self.0;
        let mut state = lock(state);
        while state.steps.len() >= state.limit {
            let before = state.steps.len();
            state = wait_while(changed, state, Some(STALL), |it| it.steps.len() == before);
            if state.steps.len() == before {
                state.limit += MOST_STEPS;
            }
        }
        state.steps.push_back(step);
        is_clear.store(false, Release);
        if state.steps.len() == 1 {
            changed.notify_all();
        }
    }
}

impl<Step> Drop for Reservation<Step> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.reservations -= 1;
        if state.steps.is_empty() {
            self.0.changed.notify_all();
        }
    }
}

impl<Step> fmt::Debug for Backlog<Step> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backlog").finish_non_exhaustive()
    }
}

impl<Step> fmt::Debug for Reservation<Step> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reservation").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc::channel;

    #[test]
    fn a_stalled_step_lets_the_limit_rise_and_progress_lowers_it_again() {
        let (backlog, (release, blocked), (report, taken)) =
            (Backlog::new("test"), channel::<()>(), channel());
        let take = move |step| {
            let _ = blocked.recv();
            report.send(step).unwrap();
        };
        let reservation = backlog.reserve(take).unwrap();
        (0..2 * MOST_STEPS).for_each(|step| reservation.push(step));
        drop(release);
        let mut taken = taken.into_iter();
        assert!(taken.by_ref().take(2 * MOST_STEPS).eq(0..2 * MOST_STEPS));
        assert_eq!(lock(&backlog.state).limit, MOST_STEPS);
        drop(reservation);
        backlog.stop();
        assert!(backlog.is_clear() && taken.next().is_none());
    }
}
