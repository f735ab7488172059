//! The part of a server that runs on the mailbox's thread.

use super::port::Port;
use super::ports::Ports;
use super::{callbacks, calls};
use crate::report::{Failure, Result};
use offload_rt::raw::{KernelHeap, Launches, Service};
use rustc_hash::{FxHashMap, FxHashSet};
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

type Call = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

pub(super) struct FailedCall {
    pub(super) why: String,
    pub(super) when: Instant,
    /// A kernel waits for its answer, and so will never end.
    pub(super) is_awaited: bool,
}

/// What the threads that wait for kernels can see of the service.
#[derive(Default)]
pub(super) struct Status {
    /// The first call that has failed.
    pub(super) failure: OnceLock<FailedCall>,
    /// Set before a call's port is first handed back, and cleared after its failure is noted.
    /// Release pairs with Acquire.
    has_open_calls: AtomicBool,
}

impl Status {
    pub(super) fn has_open_calls(&self) -> bool {
        self.has_open_calls.load(Acquire)
    }
}

pub(super) struct Dispatcher {
    ports: Arc<Ports>,
    status: Arc<Status>,
    /// The calls that wait for the device, by port, each with its opcode.
    open: FxHashMap<usize, (u32, Call)>,
    /// The ports of calls that have failed.
    abandoned: FxHashSet<usize>,
}

impl Dispatcher {
    pub(super) fn new(ports: Arc<Ports>, status: Arc<Status>) -> Self {
        Self { ports, status, open: FxHashMap::default(), abandoned: FxHashSet::default() }
    }

    /// `None` if the call is over already.
    fn begin(&self, index: usize, heap: &KernelHeap<'_>) -> Result<Option<Call>> {
        let mut port = Port::open(&self.ports, index)?;
        if callbacks::offer(&self.ports, index)? || calls::answer_from_heap(&mut port, heap)? {
            return Ok(None);
        }
        Ok(Some(Box::pin(calls::answer(port))))
    }

    /// Takes the call on a posted port as far as it can go now.
    fn advance(&mut self, index: usize, heap: &KernelHeap<'_>) {
        self.status.has_open_calls.store(true, Release);
        let (opcode, call) = match self.open.remove(&index) {
            Some((opcode, call)) => (opcode, Ok(Some(call))),
            None => (self.ports.header(index).opcode, self.begin(index, heap)),
        };
        match call {
            Ok(None) => {}
            Ok(Some(mut call)) => match call.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                Poll::Pending => _ = self.open.insert(index, (opcode, call)),
                Poll::Ready(Ok(())) => {}
                Poll::Ready(Err(why)) => self.abandon(index, opcode, &why),
            },
            Err(why) => self.abandon(index, opcode, &why),
        }
    }

    fn abandon(&mut self, index: usize, opcode: u32, why: &Failure) {
        self.abandoned.insert(index);
        let _ = self.status.failure.set(FailedCall {
            why: format!("opcode {opcode:#x}: {why}"),
            when: Instant::now(),
            is_awaited: calls::is_awaited(opcode),
        });
    }
}

impl Service for Dispatcher {
    fn poll(&mut self, heap: &KernelHeap<'_>, launches: Launches) -> bool {
        let posted = Vec::from_iter(self.ports.posted().filter(|it| !self.abandoned.contains(it)));
        for &index in &posted {
            self.advance(index, heap);
        }
        if launches == Launches::Over && posted.is_empty() {
            for (index, (opcode, _)) in std::mem::take(&mut self.open) {
                self.abandon(
                    index,
                    opcode,
                    &Failure::new("the kernel has ended in the middle of it"),
                );
            }
        }
        self.status.has_open_calls.store(!self.open.is_empty(), Release);
        !posted.is_empty()
    }
}
