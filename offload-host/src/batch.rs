//! A queue's jobs, in order: its commands, and between them the waits and timestamps of its events.

use crate::execute::{self, Affinity};
use crate::team::Team;
use offload_hal::{Command, CommandList, Dependant, Result, lock, run_user_code};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Another queue, as a job that waits for it sees it.
pub(crate) trait OtherQueue: Send + Sync {
    /// Returns when its first `count` jobs are over, well or badly.
    fn wait_until_over(self: Arc<Self>, count: u64);
}

/// A job that is no command.
pub(crate) enum EventJob {
    Wait { other: Arc<dyn OtherQueue>, count: u64 },
    Timestamp(Arc<Mutex<Instant>>),
}

/// Its storage is reused, so a steady loop allocates nothing.
#[derive(Default)]
pub(crate) struct Batch {
    /// An entry for each job. It is small, since each line of it travels between two cores' caches.
    jobs: VecDeque<(Source, Affinity)>,
    commands: CommandList,
    event_jobs: VecDeque<EventJob>,
}

/// The list whose next entry a job is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Commands,
    EventJobs,
}

impl Batch {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.jobs.len()
    }

    /// Who may run the oldest job.
    #[inline]
    pub(crate) fn next(&self) -> Option<Affinity> {
        self.jobs.front().map(|(_, affinity)| *affinity)
    }

    #[inline(always)]
    pub(crate) fn push_command(&mut self, command: &Command<'_>, affinity: Affinity) {
        self.commands.push(*command);
        self.jobs.push_back((Source::Commands, affinity));
    }

    pub(crate) fn push_event_job(&mut self, job: EventJob, affinity: Affinity) {
        self.event_jobs.push_back(job);
        self.jobs.push_back((Source::EventJobs, affinity));
    }

    /// Runs the oldest job. After a fault it only drops a command, but still carries out a wait:
    /// whoever sees this queue pass a wait relies on the awaited work being over.
    ///
    /// # Safety
    /// The commands are valid and prepared, and the queue's earlier jobs are over.
    #[inline]
    pub(crate) unsafe fn run_next(
        &mut self,
        has_failed: bool,
        team: &Arc<Team>,
        queue: Dependant,
    ) -> Result<()> {
        let next = self.jobs.pop_front().filter(|(source, _)| *source == Source::EventJobs);
        match next.and_then(|_| self.event_jobs.pop_front()) {
            // A wait only orders. The other queue's events report its fault.
            Some(EventJob::Wait { other, count }) => other.wait_until_over(count),
            Some(EventJob::Timestamp(time)) => *lock(&time) = Instant::now(),
            None => {
                let Some(popped) = self.commands.pop_front() else { return Ok(()) };
                let command = popped.command();
                if let Command::Callback(_) = command {
                    // Dropping a callback may run a user's code too.
                    return run_user_code("callback", move || match popped.command() {
                        Command::Callback(callback) if !has_failed => callback(),
                        _ => {}
                    });
                }
                if has_failed {
                    return Ok(());
                }
                // SAFETY: the caller guarantees that the command is valid, prepared and next.
                return unsafe { execute::run(&command, team, queue) };
            }
        }
        Ok(())
    }
}
