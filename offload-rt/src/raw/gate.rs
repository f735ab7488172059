//! Keeps calls away from a driver that is being torn down, or that a forked child inherited.

use offload_hal::sync::{Condvar, Mutex, wait_while};
use offload_hal::{Error, ErrorKind, Process, Result, lock};
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// Not a lock, since an image's constructor may come back in while it is being loaded. SeqCst: of
/// a thread that enters and one that closes, at least one sees the other.
pub(super) struct Gate {
    process: ProcessCell,
    closed: AtomicBool,
    inside: AtomicUsize,
    /// Only for `emptied`. Nobody takes it while the gate is open.
    closing: Mutex<()>,
    emptied: Condvar,
}

struct ProcessCell(Cell<Process>);

// SAFETY: it is written only while the process has a single thread.
unsafe impl Sync for ProcessCell {}

pub(super) struct Pass<'a>(&'a Gate);

/// A back end's two gates, in the order that they close.
pub(super) struct Gates {
    /// For calls that take something from the driver.
    pub(super) acquire: Gate,
    /// For calls that give something back.
    pub(super) release: Gate,
}

impl Gates {
    pub(super) fn new() -> Self {
        let gate = || Gate {
            process: ProcessCell(Process::current().into()),
            closed: false.into(),
            inside: 0.into(),
            closing: Mutex::new(()),
            emptied: Condvar::new(),
        };
        Self { acquire: gate(), release: gate() }
    }

    /// # Safety
    /// The process has a single thread.
    pub(super) unsafe fn inherit(&self) {
        [&self.acquire, &self.release]
            .iter()
            .for_each(|gate| gate.process.0.set(Process::current()));
    }
}

impl Gate {
    #[inline]
    pub(super) fn process(&self) -> Process {
        self.process.0.get()
    }

    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.process().is_current() && !self.closed.load(SeqCst)
    }

    #[inline]
    pub(super) fn check(&self, call: &'static str) -> Result<()> {
        if self.is_open() { Ok(()) } else { self.refuse(call) }
    }

    #[cold]
    fn refuse(&self, call: &'static str) -> Result<()> {
        self.process().check(call)?;
        Err(Error::new(
            ErrorKind::ShutDown,
            call,
            "the back end has been shut down; make a new context",
        ))
    }

    pub(super) fn enter(&self, call: &'static str) -> Result<Pass<'_>> {
        self.inside.fetch_add(1, SeqCst);
        let pass = Pass(self);
        self.check(call).map(|()| pass)
    }

    /// Refuses new calls, and waits for those inside.
    pub(super) fn close(&self) {
        self.closed.store(true, SeqCst);
        drop(wait_while(&self.emptied, lock(&self.closing), None, |()| {
            self.inside.load(SeqCst) > 0
        }));
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let gate = self.0;
        let was_last = gate.inside.fetch_sub(1, SeqCst) == 1;
        if was_last && gate.closed.load(SeqCst) && gate.process().is_current() {
            let _closing = lock(&gate.closing);
            gate.emptied.notify_all();
        }
    }
}
