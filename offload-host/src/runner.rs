//! Who runs a queue's jobs: its worker thread, or a thread that waits for them anyway.
//!
//! Waking a thread costs more than a short job. So a busy queue's worker takes naps that end by
//! themselves, and is woken only for long jobs or for someone who is looking. An idle one sleeps.

use crate::job::{Batch, Job};
use crate::team::Team;
use crossbeam_utils::{Backoff, CachePadded};
use offload_hal::{Error, ErrorKind, Progress, Result, run_user_code};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// A kernel gets the stack that it would have on a main thread.
pub(crate) const STACK_BYTES: usize = 8 << 20;
/// The longest that a job waits for a napping worker.
const NAP: Duration = Duration::from_micros(200);
/// The same while waiters run the jobs. The end of each nap takes a core from their kernels.
const LONG_NAP: Duration = Duration::from_millis(1);
const NAPS_BEFORE_SLEEP: u32 = 8;
/// A submitter this many jobs ahead waits for the queue, unless the queue is stalled.
const BACKLOG_LIMIT: usize = 1 << 14;
const STALL: Duration = Duration::from_millis(20);

pub(crate) struct Runner {
    team: Arc<Team>,
    state: Mutex<State>,
    progress: CachePadded<Counters>,
    /// How many jobs had finished before one failed. Later jobs are skipped, except waits:
    /// whoever sees this queue pass a wait relies on the awaited work being over.
    fault: OnceLock<(u64, Error)>,
    work_arrived: Condvar,
    job_finished: Condvar,
}

/// SeqCst, so that of a waiter setting `wake_at` and a runner raising `finished`, one sees the other.
struct Counters {
    finished: AtomicU64,
    wake_at: AtomicU64,
}

struct State {
    incoming: Batch,
    /// The older jobs. Whoever takes this batch is the one thread that runs jobs.
    current: Option<Batch>,
    submitted: u64,
    /// The only job is left for its submitter, who is about to wait.
    reserved: bool,
    /// A waiter ran the last jobs, so one will probably get to the next before a woken worker would.
    waiter_ran_last: bool,
    backlog_limit: usize,
    mood: Mood,
    worker: Option<JoinHandle<()>>,
    stopping: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mood {
    Awake,
    Napping,
    Asleep,
}

/// Who should run a job that finds its queue idle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    OnWorker,
    OnWaiter,
}

type Guard<'a> = MutexGuard<'a, State>;

impl Runner {
    pub(crate) fn new(team: &Arc<Team>) -> Arc<Self> {
        let state = State {
            incoming: Batch::default(),
            current: Some(Batch::default()),
            submitted: 0,
            reserved: false,
            waiter_ran_last: false,
            backlog_limit: BACKLOG_LIMIT,
            mood: Mood::Asleep,
            worker: None,
            stopping: false,
        };
        Arc::new(Self {
            team: Arc::clone(team),
            state: Mutex::new(state),
            progress: Counters { finished: 0.into(), wake_at: u64::MAX.into() }.into(),
            fault: OnceLock::new(),
            work_arrived: Condvar::new(),
            job_finished: Condvar::new(),
        })
    }

    /// Queues a job, and returns how many there have been.
    #[inline]
    pub(crate) fn submit(self: &Arc<Self>, job: Job, payload: &[u8], start: Start) -> Result<u64> {
        let mut state = self.state();
        if state.incoming.len() >= state.backlog_limit {
            state = self.let_queue_catch_up(state);
        }
        let reserved = start == Start::OnWaiter && self.finished() == state.submitted;
        if !reserved {
            self.hire_worker(&mut state)?;
        }
        let urgent = state.mood == Mood::Asleep
            || state.mood == Mood::Napping && !state.waiter_ran_last && job.is_long();
        state.reserved = reserved;
        state.incoming.push(job, payload);
        state.submitted += 1;
        let count = state.submitted;
        if urgent && !reserved {
            self.wake_worker(state);
        }
        Ok(count)
    }

    pub(crate) fn poll(self: &Arc<Self>, count: u64) -> Result<Progress> {
        if self.finished() < count {
            self.hurry()?;
        }
        self.progress_of(count)
    }

    /// Never runs a job, which could outlast the timeout.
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

    /// Runs the first `count` jobs here, unless another thread is running them.
    #[inline]
    pub(crate) fn wait(&self, count: u64) -> Result<()> {
        let backoff = Backoff::new();
        while self.finished() < count {
            let mut state = self.state();
            if state.current.is_some() {
                state.waiter_ran_last = true;
                let state = self.run_jobs(state, count);
                if self.finished() < state.submitted && !state.reserved {
                    self.wake_worker(state);
                }
            } else if backoff.is_completed() || self.team.threads() == 1 {
                drop(self.sleep_until(state, count, None));
            } else {
                drop(state);
                while self.finished() < count && !backoff.is_completed() {
                    backoff.snooze();
                }
            }
        }
        self.progress_of(count).map(drop)
    }

    /// Finishes every job and joins the worker.
    pub(crate) fn stop(&self) {
        let submitted = self.state().submitted;
        // Events report a fault.
        let _ = self.wait(submitted);
        let mut state = self.state();
        state.stopping = true;
        let worker = state.worker.take();
        self.wake_worker(state);
        worker.map(JoinHandle::join);
    }

    #[inline]
    fn finished(&self) -> u64 {
        self.progress.finished.load(SeqCst)
    }

    #[inline]
    fn progress_of(&self, count: u64) -> Result<Progress> {
        if self.finished() < count {
            return Ok(Progress::Pending);
        }
        let fault = self.fault.get().filter(|(succeeded, _)| *succeeded < count);
        fault.map_or(Ok(Progress::Complete), |(_, error)| Err(error.clone()))
    }

    #[inline]
    fn state(&self) -> Guard<'_> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn hire_worker(self: &Arc<Self>, state: &mut State) -> Result<()> {
        if state.worker.is_none() && !state.stopping {
            let runner = Arc::clone(self);
            let thread =
                thread::Builder::new().name("offload-queue".into()).stack_size(STACK_BYTES);
            let worker = thread.spawn(move || runner.work());
            state.worker =
                Some(worker.map_err(|e| Error::caused_by(ErrorKind::Driver, "spawn", e))?);
        }
        Ok(())
    }

    fn hurry(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state();
        if state.current.is_some() {
            self.hire_worker(&mut state)?;
            state.reserved = false;
            self.wake_worker(state);
        }
        Ok(())
    }

    fn wake_worker(&self, mut state: Guard<'_>) {
        let was = std::mem::replace(&mut state.mood, Mood::Awake);
        drop(state);
        if was != Mood::Awake {
            self.work_arrived.notify_one();
        }
    }

    /// Bounds the memory of a backlog. A stalled queue may be waiting for the submitter, so the
    /// limit gives way to one.
    #[cold]
    fn let_queue_catch_up<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let (before, target) = (self.finished(), state.submitted - BACKLOG_LIMIT as u64 / 2);
        state = self.sleep_until(state, target, Some(STALL));
        if self.finished() == before {
            state.backlog_limit *= 2;
        }
        state
    }

    /// Also ends when the running thread steps down.
    fn sleep_until<'a>(&self, state: Guard<'a>, count: u64, limit: Option<Duration>) -> Guard<'a> {
        self.progress.wake_at.fetch_min(count, SeqCst);
        match limit {
            _ if self.finished() >= count => state,
            None => self.job_finished.wait(state).unwrap_or_else(PoisonError::into_inner),
            Some(limit) => {
                let woken = self.job_finished.wait_timeout(state, limit);
                woken.unwrap_or_else(PoisonError::into_inner).0
            }
        }
    }

    fn wake_waiters(&self, _locked: &State) {
        self.progress.wake_at.store(u64::MAX, SeqCst);
        self.job_finished.notify_all();
    }

    /// Runs one batch, or as much of it as makes `count` jobs finished.
    #[inline]
    fn run_jobs<'a>(&'a self, mut state: Guard<'a>, count: u64) -> Guard<'a> {
        let mut finished = self.finished();
        let Some(mut batch) = state.current.take_if(|_| finished < count) else { return state };
        if batch.len() == 0 {
            std::mem::swap(&mut batch, &mut state.incoming);
            (state.backlog_limit, state.reserved) = (BACKLOG_LIMIT, false);
        }
        drop(state);

        while let Some((job, payload)) = (finished < count).then(|| batch.pop()).flatten() {
            let result = match self.fault.get().filter(|_| !matches!(job, Job::Wait { .. })) {
                // SAFETY: the submitter's conditions hold until the job has finished.
                None => unsafe { job.run(payload, &self.team) },
                Some(_) => run_user_code("callback", || drop(job)),
            };
            if let Err(error) = result {
                self.fault.get_or_init(|| (finished, error));
            }
            finished += 1;
            self.progress.finished.store(finished, SeqCst);
            if self.progress.wake_at.load(SeqCst) <= finished {
                self.wake_waiters(&self.state());
            }
        }

        let mut state = self.state();
        state.current = Some(batch);
        // What a sleeper waits for may be reserved, and then no worker will run it.
        if state.reserved && self.progress.wake_at.load(SeqCst) != u64::MAX {
            self.wake_waiters(&state);
        }
        state
    }

    fn work(&self) {
        let mut state = self.state();
        let (mut seen, mut naps) = (0, 0);
        while !state.stopping {
            state.mood = Mood::Awake;
            if state.current.is_some() && !state.reserved && self.finished() < state.submitted {
                state.waiter_ran_last = false;
                state = self.run_jobs(state, u64::MAX);
                continue;
            }
            let active = std::mem::replace(&mut seen, state.submitted) != seen && !state.reserved;
            naps = if active { 0 } else { naps + 1 };
            state = if naps < NAPS_BEFORE_SLEEP {
                state.mood = Mood::Napping;
                let nap = if state.waiter_ran_last { LONG_NAP } else { NAP };
                self.work_arrived.wait_timeout(state, nap).unwrap_or_else(PoisonError::into_inner).0
            } else {
                state.mood = Mood::Asleep;
                self.work_arrived.wait(state).unwrap_or_else(PoisonError::into_inner)
            };
        }
    }
}
