//! The threads that spread one piece of work over the cores.

use crossbeam_utils::Backoff;
use offload_hal::thread::{self, JoinHandle};
use offload_hal::{Error, Result};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// How long a thread looks for the next step before it sleeps. A solver's launches come this close.
const LOOKOUT: Duration = Duration::from_micros(100);

type Body<'a> = dyn Fn(Range<u64>) -> Result<()> + Sync + 'a;

/// Helpers for whoever runs a job. That thread always takes part, so the work gets done even if no
/// helper is free or could be started. The atomics are Relaxed: the lock orders all results.
#[derive(Debug)]
pub(crate) struct Team {
    threads: usize,
    roster: Mutex<Roster>,
    /// The length of `Roster::tasks`, for helpers on the lookout.
    open_tasks: AtomicUsize,
    /// Helpers that would join a task without being woken.
    awake_helpers: AtomicUsize,
    task_posted: Condvar,
    helper_left: Condvar,
}

#[derive(Debug, Default)]
struct Roster {
    tasks: Vec<Posted>,
    helpers: Vec<JoinHandle<()>>,
    sleeping_helpers: usize,
    sleeping_owners: usize,
    disbanded: bool,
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
    /// Changed only under the roster's lock.
    helpers: AtomicUsize,
    failure: OnceLock<Error>,
}

/// A task on its owner's stack. The owner waits until it is unlisted and has no helpers.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Posted(*const Task<'static>);

// SAFETY: a `Task` is `Sync`.
unsafe impl Send for Posted {}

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
            roster: Mutex::default(),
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
    pub(crate) fn look_out(&self, time: Duration, ready: impl Fn() -> bool) {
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
        let posted = Posted(std::ptr::from_ref(&task).cast());
        self.post(posted);
        let start = Instant::now();
        let effort = Effort { units: task.work(self.threads), time: start.elapsed() };

        self.unlist(&mut self.roster(), posted);
        self.look_out(LOOKOUT, || task.helpers.load(Relaxed) == 0);
        let mut roster = self.roster();
        while task.helpers.load(Relaxed) > 0 {
            roster.sleeping_owners += 1;
            roster = self.helper_left.wait(roster).unwrap_or_else(PoisonError::into_inner);
            roster.sleeping_owners -= 1;
        }
        drop(roster);
        task.failure.into_inner().map_or(Ok(effort), Err)
    }

    /// Ends and joins the helpers.
    pub(crate) fn disband(&self) {
        let mut roster = self.roster();
        roster.disbanded = true;
        let helpers = std::mem::take(&mut roster.helpers);
        drop(roster);
        self.task_posted.notify_all();
        helpers.into_iter().for_each(|helper| drop(helper.join()));
    }

    fn post(self: &Arc<Self>, task: Posted) {
        let mut roster = self.roster();
        while roster.helpers.len() + 1 < self.threads && !roster.disbanded {
            let team = Arc::clone(self);
            let Ok(helper) = thread::spawn("offload-helper", move || team.help()) else { break };
            roster.helpers.push(helper);
        }
        roster.tasks.push(task);
        self.open_tasks.store(roster.tasks.len(), Relaxed);
        let anyone_asleep = roster.sleeping_helpers > 0;
        drop(roster);
        if anyone_asleep {
            self.task_posted.notify_all();
        }
    }

    fn unlist(&self, roster: &mut Roster, task: Posted) {
        roster.tasks.retain(|listed| *listed != task);
        self.open_tasks.store(roster.tasks.len(), Relaxed);
    }

    fn help(&self) {
        self.awake_helpers.fetch_add(1, Relaxed);
        loop {
            self.look_out(LOOKOUT, || self.open_tasks.load(Relaxed) > 0);
            let mut roster = self.roster();
            if roster.disbanded {
                return;
            }
            let Some(&posted) = roster.tasks.first() else {
                roster.sleeping_helpers += 1;
                self.awake_helpers.fetch_sub(1, Relaxed);
                roster = self.task_posted.wait(roster).unwrap_or_else(PoisonError::into_inner);
                roster.sleeping_helpers -= 1;
                self.awake_helpers.fetch_add(1, Relaxed);
                continue;
            };
            // SAFETY: the task is listed, and from here on it counts this helper.
            let task = unsafe { &*posted.0 };
            task.helpers.fetch_add(1, Relaxed);
            drop(roster);
            task.work(self.threads);

            let mut roster = self.roster();
            self.unlist(&mut roster, posted);
            task.helpers.fetch_sub(1, Relaxed);
            if roster.sleeping_owners > 0 {
                self.helper_left.notify_all();
            }
        }
    }

    fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
