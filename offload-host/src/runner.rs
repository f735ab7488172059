//! Who runs a queue's jobs: its worker thread, or a thread that waits for them anyway.
//!
//! A waiter takes only the jobs whose [`Affinity`] allows it, so that no program can tell.
//!
//! Waking a thread costs more than a short job. So a busy queue's worker takes naps that end by
//! themselves, and is woken only for long jobs or for someone who is looking. An idle one sleeps,
//! and ends after a while.

use crate::batch::{Batch, OtherQueue};
use crate::execute::Affinity;
use crate::team::Team;
use crossbeam_utils::CachePadded;
use offload_hal::thread::{self, JoinHandle};
use offload_hal::{Dependant, Error, Progress, QueueId, Result, lock};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

/// The longest that a job waits for a napping worker.
const NAP: Duration = Duration::from_micros(200);
/// The same while waiters run the jobs. The end of each nap takes a core from their kernels.
const LONG_NAP: Duration = Duration::from_millis(1);
const NAPS_BEFORE_SLEEP: u32 = 8;
/// While jobs are waited for one by one, each side watches for the other this long before it sleeps.
const LOOKOUT: Duration = Duration::from_micros(30);
/// A submitter this many jobs ahead waits for the queue, unless the queue is stalled.
const BACKLOG_LIMIT: usize = 1 << 14;
const STALL: Duration = Duration::from_millis(100);

pub(crate) struct Runner {
    team: Arc<Team>,
    pub(crate) id: OnceLock<QueueId>,
    /// Padded, since submitters write it while the running thread reads the other fields.
    state: CachePadded<Mutex<State>>,
    progress: CachePadded<Counters>,
    /// Someone wants the worker to get on with it. Only a hint, hence Relaxed.
    is_called: CachePadded<AtomicBool>,
    /// How many jobs had finished before one failed. Later commands are skipped.
    fault: OnceLock<(u64, Error)>,
    work_arrived: Condvar,
    job_finished: Condvar,
}

/// SeqCst, so that of a waiter setting `wake_at` and a runner raising `finished`, one sees the other.
struct Counters {
    finished: AtomicU64,
    wake_at: AtomicU64,
    /// How often the running thread has stopped at a job that is left for its submitter.
    handovers: AtomicU64,
}

struct State {
    incoming: Batch,
    /// One of those is worth waking the worker for.
    has_long_job: bool,
    /// The older jobs. Whoever takes this batch is the one thread that runs jobs.
    current: Option<Batch>,
    submitted: u64,
    /// How many of those were left to the worker.
    submitted_for_worker: u64,
    /// For each job that its submitter will run: how many jobs come before it, and that thread.
    promises: VecDeque<(u64, ThreadId)>,
    /// A waiter ran the last jobs, so one will probably get to the next before a woken worker would.
    waiter_ran_last: bool,
    backlog_limit: usize,
    activity: Activity,
    /// The thread takes its own handle when it ends for lack of work.
    worker: Option<JoinHandle<()>>,
    stopping: bool,
}

/// What the worker is doing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    Awake,
    Napping,
    Asleep,
}

/// What a thread is to the queue.
#[derive(Clone, Copy)]
enum Role {
    Worker,
    Waiter,
}

type Guard<'a> = MutexGuard<'a, State>;

impl Role {
    /// Whether it may run a job without asking who has promised to.
    #[inline]
    fn may_run(self, job: Affinity) -> bool {
        match (self, job) {
            (_, Affinity::Submitter) | (Self::Waiter, Affinity::Worker) => false,
            (Self::Waiter, Affinity::AmpleStack) => crate::stack::is_ample(),
            _ => true,
        }
    }
}

#[inline]
fn this_thread() -> ThreadId {
    thread_local! {
        // Quicker than asking each time.
        static ID: ThreadId = std::thread::current().id();
    }
    ID.with(|id| *id)
}

impl Runner {
    pub(crate) fn new(team: &Arc<Team>) -> Arc<Self> {
        let state = State {
            incoming: Batch::default(),
            has_long_job: false,
            current: Some(Batch::default()),
            submitted: 0,
            submitted_for_worker: 0,
            promises: VecDeque::new(),
            waiter_ran_last: false,
            backlog_limit: BACKLOG_LIMIT,
            activity: Activity::Asleep,
            worker: None,
            stopping: false,
        };
        Arc::new(Self {
            team: Arc::clone(team),
            id: OnceLock::new(),
            state: Mutex::new(state).into(),
            progress: Counters {
                finished: 0.into(),
                wake_at: u64::MAX.into(),
                handovers: 0.into(),
            }
            .into(),
            is_called: CachePadded::default(),
            fault: OnceLock::new(),
            work_arrived: Condvar::new(),
            job_finished: Condvar::new(),
        })
    }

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
    pub(crate) fn disown_jobs(self: &Arc<Self>) {
        let mut state = self.state();
        state.promises.retain(|(_, thread)| *thread != this_thread());
        self.wake_waiters(&state);
        // If the worker cannot be started now, the next poll or wait tries again.
        let _ = self.call_worker(state);
    }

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
        let mut has_looked_out = false;
        while self.finished() < count {
            let mut state = self.state();
            if self.is_turn_of(Role::Waiter, &state) {
                state.waiter_ran_last = true;
                // If the worker cannot be started now, the next poll or wait tries again.
                let _ = self.call_worker(self.run_jobs(state, Role::Waiter, count));
            } else if std::mem::take(&mut has_looked_out) {
                drop(self.sleep_until(state, count, None));
            } else {
                let handovers = || self.progress.handovers.load(Relaxed);
                let before = handovers();
                self.hurry(state)?;
                self.team.look_out(LOOKOUT, || self.finished() >= count || handovers() != before);
                has_looked_out = true;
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
        lock(&self.state)
    }

    /// The thread that has promised to run the next job, if one has.
    #[inline]
    fn promised_by(&self, state: &State) -> Option<ThreadId> {
        let (earlier, thread) = *state.promises.front()?;
        (earlier == self.finished()).then_some(thread)
    }

    /// Whether no thread is running jobs, and the next one is for the caller in this role.
    #[inline]
    fn is_turn_of(&self, role: Role, state: &State) -> bool {
        let next = state.current.as_ref().and_then(|older| older.next().or(state.incoming.next()));
        match (next, role) {
            (None, _) => false,
            (Some(Affinity::Submitter), Role::Worker) => self.promised_by(state).is_none(),
            (Some(Affinity::Submitter), _) => self.promised_by(state) == Some(this_thread()),
            (Some(job), role) => role.may_run(job),
        }
    }

    #[inline]
    fn start_worker(self: &Arc<Self>, state: &mut State) -> Result<()> {
        if state.worker.is_none() && !state.stopping {
            let runner = Arc::clone(self);
            state.worker = Some(thread::spawn("offload-queue", move || runner.work())?);
        }
        Ok(())
    }

    /// Has the worker start on the next job now, if that job is for it.
    #[inline]
    fn call_worker(self: &Arc<Self>, mut state: Guard<'_>) -> Result<()> {
        if self.is_turn_of(Role::Worker, &state) {
            self.start_worker(&mut state)?;
            self.wake_worker(state);
            self.is_called.store(true, Relaxed);
        }
        Ok(())
    }

    /// Likewise, and keeps a worker that is running jobs from napping before the next ones.
    #[inline]
    fn hurry(self: &Arc<Self>, state: Guard<'_>) -> Result<()> {
        if state.current.is_none() {
            self.is_called.store(true, Relaxed);
        }
        self.call_worker(state)
    }

    fn wake_worker(&self, mut state: Guard<'_>) {
        let was = std::mem::replace(&mut state.activity, Activity::Awake);
        drop(state);
        if was != Activity::Awake {
            self.work_arrived.notify_one();
        }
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

    /// Also ends when the next job is left for its submitter.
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
        if self.progress.wake_at.swap(u64::MAX, SeqCst) != u64::MAX {
            self.job_finished.notify_all();
        }
    }

    /// Runs the next job, whose turn it must be. It goes on through that job's batch while `role`
    /// may, until `count` jobs are finished.
    #[inline]
    fn run_jobs<'a>(&'a self, mut state: Guard<'a>, role: Role, count: u64) -> Guard<'a> {
        let mut finished = self.finished();
        let Some(mut batch) = state.current.take_if(|_| finished < count) else { return state };
        if batch.len() == 0 {
            std::mem::swap(&mut batch, &mut state.incoming);
            (state.backlog_limit, state.has_long_job) = (BACKLOG_LIMIT, false);
        }
        state.promises.pop_front_if(|(earlier, _)| *earlier == finished);
        drop(state);

        let queue = self.id.get().map_or(Dependant::AnyQueue, |id| Dependant::Queue(*id));
        loop {
            // SAFETY: a command is valid until it has finished, and this thread alone runs jobs now.
            let result = unsafe { batch.run_next(self.fault.get().is_some(), &self.team, queue) };
            if let Err(error) = result {
                self.fault.get_or_init(|| (finished, error));
            }
            finished += 1;
            self.progress.finished.store(finished, SeqCst);
            if self.progress.wake_at.load(SeqCst) <= finished {
                self.wake_waiters(&self.state());
            }
            if finished >= count || !batch.next().is_some_and(|job| role.may_run(job)) {
                break;
            }
        }

        let mut state = self.state();
        state.current = Some(batch);
        if self.promised_by(&state).is_some() {
            self.progress.handovers.fetch_add(1, Relaxed);
            self.wake_waiters(&state);
        }
        state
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
                self.team.look_out(LOOKOUT, || self.is_called.load(Relaxed));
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

impl OtherQueue for Runner {
    fn wait_until_over(self: Arc<Self>, count: u64) {
        while self.wait(count).is_err() && self.finished() < count {
            // No thread could be started, and nothing tells when one can be.
            drop(self.sleep_until(self.state(), count, Some(LONG_NAP)));
        }
    }
}
