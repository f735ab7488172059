//! The HAL's queue calls as jobs.

use crate::event::HostEvent;
use crate::job::{Affinity, Job, kernel_of};
use crate::kernel::Code;
use crate::plain_call;
use crate::runner::Runner;
use crate::team::Team;
use offload_hal::{
    Arguments, Callback, Device, DevicePtr, Endpoint, Error, ErrorKind, Event, Geometry,
    KernelHandle, Place, Queue, QueueId, Result,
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

    #[inline]
    fn submit(&mut self, job: Job, payload: &[u8]) -> Result<()> {
        let is_promised =
            matches!(job, Job::Launch { .. }) && std::mem::take(&mut self.expects_wait);
        let affinity = if is_promised { Affinity::Submitter } else { job.affinity() };
        self.submitted = self.runner.submit(job, payload, affinity)?;
        Ok(())
    }
}

fn address(endpoint: Endpoint) -> DevicePtr {
    match endpoint {
        Endpoint::Place(place) => place.address,
        Endpoint::Pageable(host) => DevicePtr(host.as_ptr().expose_provenance() as u64),
    }
}

fn foreign_event(call: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, call, "the event is not from the host back end")
}

// SAFETY: one thread at a time runs the jobs, in order, and a lock hands that role over. Payloads
// are copied at submission, which runs no job.
unsafe impl Queue for HostQueue {
    unsafe fn copy(&mut self, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
        self.submit(Job::Copy { to: address(to), from: address(from), size }, &[])
    }

    unsafe fn fill(&mut self, to: Place, pattern: &[u8], size: u64) -> Result<()> {
        self.submit(Job::Fill { to: to.address, size }, pattern)
    }

    unsafe fn launch(
        &mut self,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let job = Job::Launch { kernel, geometry: *geometry };
        // SAFETY: the caller keeps the kernel valid.
        match unsafe { kernel_of(kernel) }.code {
            Code::Plain(_) => self.submit(job, plain_call::words(arguments)?.as_flattened()),
            _ => self.submit(job, arguments.bytes()),
        }
    }

    fn callback(&mut self, callback: Callback) -> Result<()> {
        self.submit(Job::Callback(callback), &[])
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event = (event as &mut dyn Any).downcast_mut::<HostEvent>();
        let event = event.ok_or_else(|| foreign_event("record"))?;
        if let Some(time) = &event.time {
            self.submit(Job::Stamp(Arc::clone(time)), &[])?;
        }
        event.point_at(&self.runner, self.submitted);
        Ok(())
    }

    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<HostEvent>();
        match event.ok_or_else(|| foreign_event("wait_for"))?.point.clone() {
            Some((other, count)) => self.submit(Job::Wait { other, count }, &[]),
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
        self.runner.disown_jobs();
    }

    unsafe fn copy_from_peer(
        &mut self,
        to: Place,
        _peer: &dyn Device,
        from: Place,
        size: u64,
    ) -> Result<()> {
        self.submit(Job::Copy { to: to.address, from: from.address, size }, &[])
    }
}
