//! The threads that spread one piece of work over the cores.

use crossbeam_utils::Backoff;
use offload_hal::thread::{self, JoinHandle};
use offload_hal::{Error, Result};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// How long a thread spins for the next task before it sleeps. A solver's launches come this close.
const SPIN_TIME: Duration = Duration::from_micros(100);

type Body<'a> = dyn Fn(Range<u64>) -> Result<()> + Sync + 'a;

/// Helpers for whoever runs a job. That thread always takes part, so the work gets done even if no
/// helper is free or could be started. The atomics are Relaxed: the lock orders all results.
#[derive(Debug)]
pub(crate) struct Team {
    threads: usize,
    state: Mutex<State>,
    /// The length of `State::tasks`, for helpers that are spinning.
    open_tasks: AtomicUsize,
    /// Helpers that would join a task without being woken.
    awake_helpers: AtomicUsize,
    task_posted: Condvar,
    helper_left: Condvar,
}

#[derive(Debug, Default)]
struct State {
    tasks: Vec<TaskPtr>,
    helpers: Vec<JoinHandle<()>>,
    sleeping_helpers: usize,
    sleeping_owners: usize,
    is_stopping: bool,
}

/// The calling thread's own part of some work.
pub(crate) struct Effort {
    pub(crate) units: u64,
    pub(crate) time: Duration,
}

struct Task<'a> {
    body: &'a Body<'a>,
    next: AtomicU64,
    end: u64,
    least_share: u64,
    /// Changed only under the team's lock.
    helpers: AtomicUsize,
    failure: OnceLock<Error>,
}

/// A task on its owner's stack. The owner waits until it is unlisted and has no helpers.
#[derive(Clone, Copy, Debug, PartialEq)]
struct TaskPtr(*const Task<'static>);

// SAFETY: a `Task` is `Sync`, so any thread may follow the pointer while the task is listed.
unsafe impl Send for TaskPtr {}

impl Task<'_> {
    /// Shares shrink towards the end: long runs for the prefetcher, and an even finish. Says how many
    /// units it did.
    fn work(&self, threads: usize) -> u64 {
        let end_of_share = |first: u64| {
            let share = ((self.end - first) / (2 * threads as u64)).max(self.least_share);
            self.end.min(first + share)
        };
        let claim = |first| (first < self.end).then(|| end_of_share(first));
        let mut done = 0;
        while let Ok(first) = self.next.fetch_update(Relaxed, Relaxed, claim) {
            done += end_of_share(first) - first;
            if let Err(error) = (self.body)(first..end_of_share(first)) {
                self.failure.get_or_init(|| error);
                self.next.store(self.end, Relaxed);
            }
        }
        done
    }
}

impl Team {
    pub(crate) fn new(threads: usize) -> Arc<Self> {
        Arc::new(Self {
            threads,
            state: Mutex::default(),
            open_tasks: AtomicUsize::new(0),
            awake_helpers: AtomicUsize::new(0),
            task_posted: Condvar::new(),
            helper_left: Condvar::new(),
        })
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn is_awake(&self) -> bool {
        self.awake_helpers.load(Relaxed) > 0
    }

    /// Spins, then yields, until `ready` or for at most `time`.
    pub(crate) fn spin_until(&self, time: Duration, ready: impl Fn() -> bool) {
        let (start, backoff) = (Instant::now(), Backoff::new());
        while !ready() && start.elapsed() < time {
            // On one core, spinning would only keep the other side from running.
            if self.threads == 1 { std::thread::yield_now() } else { backoff.snooze() }
        }
    }

    /// Calls `body`, which must not unwind, on shares that cover `units` once. Stops at an error.
    pub(crate) fn spread(self: &Arc<Self>, units: Range<u64>, body: &Body<'_>) -> Result<Effort> {
        let count = units.end - units.start;
        if self.threads == 1 || count <= 1 {
            let start = Instant::now();
            return body(units).map(|()| Effort { units: count, time: start.elapsed() });
        }
        let task = Task {
            body,
            next: AtomicU64::new(units.start),
            end: units.end,
            least_share: count.div_ceil(32 * self.threads as u64),
            helpers: AtomicUsize::new(0),
            failure: OnceLock::new(),
        };
        let posted = TaskPtr(std::ptr::from_ref(&task).cast());
        self.post(posted);
        let start = Instant::now();
        let effort = Effort { units: task.work(self.threads), time: start.elapsed() };

        self.unlist(&mut self.state(), posted);
        self.spin_until(SPIN_TIME, || task.helpers.load(Relaxed) == 0);
        let mut state = self.state();
        while task.helpers.load(Relaxed) > 0 {
            state.sleeping_owners += 1;
            state = self.helper_left.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.sleeping_owners -= 1;
        }
        drop(state);
        task.failure.into_inner().map_or(Ok(effort), Err)
    }

    /// Ends and joins the helpers.
    pub(crate) fn stop(&self) {
        let mut state = self.state();
        state.is_stopping = true;
        let helpers = std::mem::take(&mut state.helpers);
        drop(state);
        self.task_posted.notify_all();
        for helper in helpers {
            let _ = helper.join();
        }
    }

    fn post(self: &Arc<Self>, task: TaskPtr) {
        let mut state = self.state();
        while state.helpers.len() + 1 < self.threads && !state.is_stopping {
            let team = Arc::clone(self);
            let Ok(helper) = thread::spawn("offload-helper", move || team.help()) else { break };
            state.helpers.push(helper);
        }
        state.tasks.push(task);
        self.open_tasks.store(state.tasks.len(), Relaxed);
        let anyone_asleep = state.sleeping_helpers > 0;
        drop(state);
        if anyone_asleep {
            self.task_posted.notify_all();
        }
    }

    fn unlist(&self, state: &mut State, task: TaskPtr) {
        state.tasks.retain(|listed| *listed != task);
        self.open_tasks.store(state.tasks.len(), Relaxed);
    }

    fn help(&self) {
        self.awake_helpers.fetch_add(1, Relaxed);
        loop {
            self.spin_until(SPIN_TIME, || self.open_tasks.load(Relaxed) > 0);
            let mut state = self.state();
            if state.is_stopping {
                return;
            }
            let Some(&posted) = state.tasks.first() else {
                state.sleeping_helpers += 1;
                self.awake_helpers.fetch_sub(1, Relaxed);
                state = self.task_posted.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.sleeping_helpers -= 1;
                self.awake_helpers.fetch_add(1, Relaxed);
                continue;
            };
            // SAFETY: the task is listed, and from here on it counts this helper.
            let task = unsafe { &*posted.0 };
            task.helpers.fetch_add(1, Relaxed);
            drop(state);
            task.work(self.threads);

            let mut state = self.state();
            self.unlist(&mut state, posted);
            task.helpers.fetch_sub(1, Relaxed);
            if state.sleeping_owners > 0 {
                self.helper_left.notify_all();
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
