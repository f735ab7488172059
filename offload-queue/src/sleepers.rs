//! The futures that sleep on one timeline, and the handle of the thread that wakes them.

use offload_hal::sync::{Condvar, Mutex};
use offload_hal::thread::{self, JoinHandle};
use offload_hal::{Error, Result, Seq, lock};
use slab::Slab;
use std::task::Waker;

#[derive(Default)]
pub(crate) struct Sleepers {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    sleepers: Slab<Sleeper>,
    /// The thread takes its own handle when it leaves by itself.
    waiter: Option<JoinHandle<()>>,
    is_stopping: bool,
}

struct Sleeper {
    seq: Seq,
    /// `None` once woken.
    waker: Option<Waker>,
    failed_wait: Option<Error>,
}

impl State {
    fn targets(&self) -> impl Iterator<Item = Seq> {
        let asleep = self.sleepers.iter().filter(|(_, sleeper)| sleeper.waker.is_some());
        asleep.map(|(_, sleeper)| sleeper.seq)
    }
}

impl Sleepers {
    /// Lists a future that waits for `seq`, and returns its key. If no thread is there to wake it,
    /// `start_waiter` is called first.
    pub(crate) fn add(
        &self,
        seq: Seq,
        waker: Waker,
        start_waiter: impl FnOnce() -> Result<JoinHandle<()>>,
    ) -> Result<usize> {
        let mut state = lock(&self.state);
        if state.waiter.is_none() {
            state.waiter = Some(start_waiter()?);
        }
        let key = state.sleepers.insert(Sleeper { seq, waker: Some(waker), failed_wait: None });
        self.changed.notify_one();
        Ok(key)
    }

    /// Takes a future off the list, and returns the error of a wait that was made for it.
    pub(crate) fn remove(&self, key: usize) -> Option<Error> {
        let sleeper = lock(&self.state).sleepers.remove(key);
        sleeper.failed_wait
    }

    /// The oldest operation that a future sleeps on, or `latest` if that comes first.
    pub(crate) fn oldest_target(&self, latest: Seq) -> Seq {
        lock(&self.state).targets().fold(latest, Seq::min)
    }

    /// Moves the wakers of the futures whose work has passed to `wakers`. After a failed wait it
    /// moves the others' too, and leaves them the error.
    pub(crate) fn take_wakers(
        &self,
        has_passed: impl Fn(Seq) -> bool,
        failed_wait: Option<&Error>,
        wakers: &mut Vec<Waker>,
    ) {
        let mut state = lock(&self.state);
        for (_, sleeper) in state.sleepers.iter_mut().filter(|(_, entry)| entry.waker.is_some()) {
            let passed = has_passed(sleeper.seq);
            sleeper.failed_wait = failed_wait.filter(|_| !passed).cloned();
            if passed || failed_wait.is_some() {
                wakers.extend(sleeper.waker.take());
            }
        }
    }

    /// Ends the waiter thread, once it has woken everyone.
    pub(crate) fn stop_waiter(&self) {
        let waiter = {
            let mut state = lock(&self.state);
            state.is_stopping = true;
            state.waiter.take()
        };
        self.changed.notify_all();
        if let Some(waiter) = waiter {
            let _ = waiter.join();
        }
    }

    /// The newest operation that a future sleeps on, or `None` when the thread should leave.
    pub(crate) fn next_target(&self) -> Option<Seq> {
        let newest = |state: &State| state.targets().max();
        let nothing_to_do = |state: &mut State| !state.is_stopping && newest(state).is_none();
        let mut state = thread::linger(&self.changed, lock(&self.state), nothing_to_do);
        let target = newest(&state);
        if target.is_none() {
            state.waiter = None;
        }
        target
    }
}
