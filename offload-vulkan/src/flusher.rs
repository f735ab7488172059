//! The thread that submits a device's open batches when nothing else has.
//!
//! Waking it for each batch would cost as much as a submit. So it looks at fixed intervals while
//! queues are in use, and sleeps otherwise.

use crate::batcher::{Batcher, EncodeOn};
use offload_hal::sync::wait_while;
use offload_hal::thread::{self, JoinHandle};
use offload_hal::{Result, lock, try_lock};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

const ROUNDS_BEFORE_SLEEP: u32 = 8;

pub(crate) struct Flusher {
    interval: Duration,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The queues that have had an operation since the last round.
    listed: Vec<Arc<Mutex<Batcher>>>,
    /// The thread takes its own handle when it ends for lack of work.
    thread: Option<JoinHandle<()>>,
    is_asleep: bool,
    stopping: bool,
}

impl Flusher {
    pub(crate) fn new(interval: Duration) -> Arc<Self> {
        Arc::new(Self { interval, state: Mutex::default(), changed: Condvar::new() })
    }

    /// Has the next round submit whatever `batcher` holds by then.
    pub(crate) fn list(self: &Arc<Self>, batcher: &Arc<Mutex<Batcher>>) -> Result<()> {
        let mut state = lock(&self.state);
        if state.thread.is_none() {
            let flusher = Arc::clone(self);
            state.thread = Some(thread::spawn("offload-flusher", move || flusher.work())?);
        }
        state.listed.push(Arc::clone(batcher));
        if std::mem::take(&mut state.is_asleep) {
            self.changed.notify_one();
        }
        Ok(())
    }

    /// Joins the thread. Every queue must have been destroyed.
    pub(crate) fn stop(&self) {
        let mut state = lock(&self.state);
        state.stopping = true;
        let thread = state.thread.take();
        drop(state);
        self.changed.notify_one();
        thread.map(JoinHandle::join);
        lock(&self.state).listed.clear();
    }

    fn work(&self) {
        let (mut due, mut idle_rounds) = (Vec::new(), 0);
        let mut state = lock(&self.state);
        while !state.stopping {
            state = wait_while(&self.changed, state, Some(self.interval), |it| !it.stopping);
            due.append(&mut state.listed);
            idle_rounds = if due.is_empty() { idle_rounds + 1 } else { 0 };
            if idle_rounds >= ROUNDS_BEFORE_SLEEP {
                state.is_asleep = true;
                state = thread::linger(&self.changed, state, |it| it.is_asleep && !it.stopping);
                if state.is_asleep {
                    state.thread = None;
                    return;
                }
            }
            drop(state);
            // A queue that is in a slow call stays for the next round, and delays no other.
            due.retain(|batcher| {
                let Some(mut batcher) = try_lock(batcher) else { return true };
                batcher.is_listed = false;
                batcher.flush(EncodeOn::Caller);
                false
            });
            state = lock(&self.state);
        }
    }
}
