//! The HAL's queue calls as jobs.

use crate::batch::EventJob;
use crate::event::HostEvent;
use crate::execute::{self, Affinity};
use crate::plain_call::Words;
use crate::runner::Runner;
use crate::team::Team;
use offload_hal::{
    Arguments, Command, Error, ErrorKind, Event, Geometry, KernelHandle, Queue, QueueId, Result,
};
use std::{any::Any, sync::Arc};

pub(crate) struct HostQueue {
    runner: Arc<Runner>,
    submitted: u64,
    /// The submitter of the next launch will run it.
    expects_wait: bool,
}

impl HostQueue {
    pub(crate) fn new(team: &Arc<Team>) -> Self {
        Self { runner: Runner::new(team), submitted: 0, expects_wait: false }
    }

    /// # Safety
    /// The command is valid.
    #[inline(always)]
    unsafe fn submit_command(&mut self, command: &Command<'_>, is_promised: bool) -> Result<()> {
        // SAFETY: the caller guarantees that the command is valid.
        self.submitted = unsafe {
            let (affinity, is_long) = match is_promised {
                true => (Affinity::Submitter, false),
                false => (execute::affinity(command), execute::is_long(command)),
            };
            let mut words = Words::new();
            let prepared = execute::prepare(command, &mut words)?;
            self.runner.submit(
                affinity,
                is_long,
                #[inline(always)]
                |batch| batch.push_command(&prepared, affinity),
            )?
        };
        Ok(())
    }

    /// A copy of the code that knows the kind of command, and so has no `match` left.
    ///
    /// # Safety
    /// These are the parts of a valid launch.
    #[inline(always)]
    unsafe fn submit_launch(
        &mut self,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let is_promised = std::mem::take(&mut self.expects_wait);
        // SAFETY: the caller guarantees that the launch is valid.
        unsafe {
            self.submit_command(&Command::Launch { kernel, geometry, arguments }, is_promised)
        }
    }

    /// # Safety
    /// The command is valid.
    #[inline(never)]
    unsafe fn submit_other(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller guarantees that the command is valid.
        unsafe { self.submit_command(command, false) }
    }

    fn submit_event_job(&mut self, job: EventJob, affinity: Affinity) -> Result<()> {
        self.submitted =
            self.runner.submit(affinity, false, |batch| batch.push_event_job(job, affinity))?;
        Ok(())
    }
}

fn foreign_event(call: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, call, "the event is not from the host back end")
}

// SAFETY: one thread at a time runs the jobs, in order, and a lock hands that role over. Commands
// are copied at submission, which runs no job.
unsafe impl Queue for HostQueue {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller guarantees that the command is valid.
        unsafe {
            match *command {
                Command::Launch { kernel, geometry, arguments } => {
                    self.submit_launch(kernel, geometry, arguments)
                }
                _ => self.submit_other(command),
            }
        }
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event = (event as &mut dyn Any).downcast_mut::<HostEvent>();
        let event = event.ok_or_else(|| foreign_event("record"))?;
        if let Some(time) = &event.time {
            self.submit_event_job(EventJob::Timestamp(Arc::clone(time)), Affinity::AnyThread)?;
        }
        event.record_at(&self.runner, self.submitted);
        Ok(())
    }

    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<HostEvent>();
        match event.ok_or_else(|| foreign_event("wait_for"))?.recorded.clone() {
            // The wait may run the other queue's jobs, and their waits in turn.
            Some((other, count)) => {
                self.submit_event_job(EventJob::Wait { other, count }, Affinity::AmpleStack)
            }
            None => Ok(()),
        }
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        self.runner.stop();
        Ok(())
    }

    fn set_id(&mut self, id: QueueId) {
        self.runner.id.get_or_init(|| id);
    }

    fn expect_wait(&mut self) {
        self.expects_wait = true;
    }

    fn cancel_wait(&mut self) {
        self.expects_wait = false;
        self.runner.cancel_promises();
    }
}
