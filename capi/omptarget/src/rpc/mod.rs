//! The server for kernels that call the host through LLVM's RPC ports, as its C library for GPUs does.
//!
//! An image that uses its client gets a [`Server`]: ports in pinned memory, and a mailbox of the
//! runtime's, whose thread answers them while one of the image's kernels runs.
//!
//! | Module | Job |
//! |---|---|
//! | [`service`] | finds the ports that need an answer, and takes each call a step further |
//! | [`callbacks`] | offers a call to the handlers that the program has registered |
//! | [`calls`] | what each opcode does |
//! | [`printf`], [`streams`] | formatting, and the C library's files |
//! | [`port`] | one call's packets and byte strings |
//! | [`ports`] | the shared memory |
//!
//! # A call that breaks the protocol
//!
//! Its port is never handed back, since the rest of the call would be taken for new ones. Its kernel
//! may therefore never end, and nothing says which launch that is. So other launches are served to
//! their end, and the last one left reports the failure.

pub(crate) mod callbacks;
mod calls;
mod port;
mod ports;
mod printf;
mod service;
mod streams;

use crate::abi::RpcClient;
use crate::report::{Failure, Result};
use offload_rt::raw::{self, Event, Mailbox};
use ports::Ports;
use service::{Dispatcher, FailedCall, Status};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::Duration;

/// How often a thread that waits for a kernel looks for a failed call.
const CHECK_INTERVAL: Duration = Duration::from_millis(20);
/// After this long any launch reports a failure, since several may be stuck behind it.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Server {
    mailbox: Mailbox,
    ports: Arc<Ports>,
    status: Arc<Status>,
    /// The launches that have not been seen to end. AcqRel, so that the last one sees the others' calls.
    launches: AtomicUsize,
}

/// A launch whose kernel may call the host.
pub(crate) struct ServedLaunch(Arc<Server>);

impl Server {
    /// `heap_bytes` are mapped now, for the kernels' `malloc`.
    pub(crate) fn start(device: &raw::Device, heap_bytes: u64) -> Result<Arc<Self>> {
        let (ports, status) = (Arc::new(Ports::new(device)?), Arc::<Status>::default());
        let dispatcher = Dispatcher::new(Arc::clone(&ports), Arc::clone(&status));
        let mailbox = device.mailbox().heap(heap_bytes).service(dispatcher).open()?;
        Ok(Arc::new(Self { mailbox, ports, status, launches: AtomicUsize::new(0) }))
    }

    /// What the image's client must be set to.
    pub(crate) fn client(&self, layout: RpcClient) -> Vec<u64> {
        layout.encode(self.ports.count(), self.ports.on_device())
    }

    /// Serves the kernel that `launch` submits to `queue`.
    pub(crate) fn serve(
        self: &Arc<Self>,
        queue: &raw::Queue,
        launch: impl FnOnce() -> offload_rt::Result<()>,
    ) -> Result<ServedLaunch> {
        self.mailbox.serve(queue, launch)?;
        self.launches.fetch_add(1, AcqRel);
        Ok(ServedLaunch(Arc::clone(self)))
    }

    /// Fails if a call has, and it falls to this launch to say so.
    fn check(&self, is_to_report: impl FnOnce(&FailedCall) -> bool) -> Result<()> {
        self.mailbox.check()?;
        match self.status.failure.get() {
            Some(call) if is_to_report(call) || call.when.elapsed() > GRACE => {
                let why = &call.why;
                Err(Failure::new(format_args!("a kernel's call to the host has failed: {why}")))
            }
            _ => Ok(()),
        }
    }
}

impl ServedLaunch {
    /// Fails if the kernel, which is still running, waits for an answer that will never come.
    pub(crate) fn check(&self) -> Result<()> {
        self.0.check(|call| call.is_awaited && self.0.launches.load(Acquire) == 1)
    }

    /// Waits for the kernel, which `end` follows, and for the calls that it has left behind.
    pub(crate) fn wait(self, end: &Event) -> Result<()> {
        while !end.wait_timeout(CHECK_INTERVAL)?.is_complete() {
            self.check()?;
        }
        let Server { ports, status, launches, .. } = &*self.0;
        launches.fetch_sub(1, AcqRel);
        loop {
            // Beside other launches, only a call that ends the process is sure to matter to this one.
            let is_alone = launches.load(Acquire) == 0;
            let matters = |index| is_alone || calls::ends_the_process(ports.header(index).opcode);
            let is_busy = ports.posted().any(matters) || is_alone && status.has_open_calls();
            self.0.check(|_| is_alone)?;
            if !is_busy {
                return Ok(());
            }
            std::thread::yield_now();
        }
    }
}
