//! Who runs a queue's jobs: its worker thread, or a thread that waits for them anyway.
//!
//! A waiter takes only the jobs whose [`Affinity`] allows it, so that no program can tell.
//!
//! This file has the state that those threads share, and the running of jobs. `worker` builds on
//! it, and `submit` and `wait` on both.

mod submit;
mod wait;
mod worker;

use crate::batch::Batch;
use crate::execute::Affinity;
use crate::team::Team;
use crossbeam_utils::CachePadded;
use offload_hal::thread::JoinHandle;
use offload_hal::{Dependant, Error, QueueId, lock};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::ThreadId;
use std::time::Duration;

/// The longest that a job waits for a napping worker.
const NAP: Duration = Duration::from_micros(200);
/// The same while waiters run the jobs. The end of each nap takes a core from their kernels.
const LONG_NAP: Duration = Duration::from_millis(1);
/// While jobs are waited for one by one, each side watches for the other this long before it sleeps.
const SPIN_TIME: Duration = Duration::from_micros(30);
/// A submitter this many jobs ahead waits for the queue, unless the queue is stalled.
const BACKLOG_LIMIT: usize = 1 << 14;
pub(crate) struct Runner {
    team: Arc<Team>,
    pub(crate) id: OnceLock<QueueId>,
    /// Padded, since submitters write it while the running thread reads the other fields.
    state: CachePadded<Mutex<State>>,
    progress: CachePadded<Counters>,
    /// Someone is looking, so the worker should not nap. Only a hint, hence Relaxed.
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
    /// One of the incoming jobs is worth waking the worker for.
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

    #[inline]
    fn finished(&self) -> u64 {
        self.progress.finished.load(SeqCst)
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

    /// Sleeps until `count` jobs are finished, `limit` is up, or the next job is left for its submitter.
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
}
