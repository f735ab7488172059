//! Keeps calls away from a driver that is being torn down, or that a forked child inherited.

use offload_hal::sync::{Condvar, Mutex, wait_while};
use offload_hal::{Error, ErrorKind, Process, Result, lock};
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// Counts the calls that are inside a driver, so that a shutdown can refuse new ones and wait for
/// the rest. It is no lock, since an image's constructor may come back in while it is being loaded.
///
/// SeqCst: of a thread that enters and one that closes, at least one sees the other.
pub(super) struct ShutdownGuard {
    process: ProcessCell,
    closed: AtomicBool,
    inside: AtomicUsize,
    /// Only for `emptied`. Nobody takes it while the guard is open.
    closing: Mutex<()>,
    emptied: Condvar,
}

struct ProcessCell(Cell<Process>);

// SAFETY: it is written only while the process has a single thread.
unsafe impl Sync for ProcessCell {}

/// A shutdown waits until this is dropped.
pub(super) struct ActiveCall<'a>(&'a ShutdownGuard);

/// A back end's two guards, in the order that they close.
pub(super) struct ShutdownGuards {
    /// For calls that take something from the driver.
    pub(super) acquire: ShutdownGuard,
    /// For calls that give something back.
    pub(super) release: ShutdownGuard,
}

impl ShutdownGuards {
    pub(super) fn new() -> Self {
        let guard = || ShutdownGuard {
            process: ProcessCell(Process::current().into()),
            closed: false.into(),
            inside: 0.into(),
            closing: Mutex::new(()),
            emptied: Condvar::new(),
        };
        Self { acquire: guard(), release: guard() }
    }

    /// # Safety
    /// The process has a single thread.
    pub(super) unsafe fn inherit(&self) {
        for guard in [&self.acquire, &self.release] {
            guard.process.0.set(Process::current());
        }
    }
}

impl ShutdownGuard {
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

    pub(super) fn enter(&self, call: &'static str) -> Result<ActiveCall<'_>> {
        self.inside.fetch_add(1, SeqCst);
        let active = ActiveCall(self);
        self.check(call).map(|()| active)
    }

    /// Refuses new calls, and waits for those inside.
    pub(super) fn close(&self) {
        self.closed.store(true, SeqCst);
        drop(wait_while(&self.emptied, lock(&self.closing), None, |()| {
            self.inside.load(SeqCst) > 0
        }));
    }
}

impl Drop for ActiveCall<'_> {
    fn drop(&mut self) {
        let guard = self.0;
        let was_last = guard.inside.fetch_sub(1, SeqCst) == 1;
        if was_last && guard.closed.load(SeqCst) && guard.process().is_current() {
            let _closing = lock(&guard.closing);
            guard.emptied.notify_all();
        }
    }
}
