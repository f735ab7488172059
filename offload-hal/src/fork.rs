//! Telling a forked child from the process that created a handle.

use crate::{Error, ErrorKind, Result};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

// Relaxed throughout: the count changes only in a new child, which has a single thread.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// Identifies the running process without a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// The running process.
    pub fn current() -> Self {
        // Not a `Once`, which would hang a child forked while it runs. Two handlers are harmless.
        static WATCHING: AtomicBool = AtomicBool::new(false);
        if !WATCHING.load(Relaxed) {
            watch_forks();
            WATCHING.store(true, Relaxed);
        }
        Self(FORKS.load(Relaxed))
    }

    /// False in a child forked since this value was made.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Relaxed)
    }

    /// Fails with [`ErrorKind::Forked`] in a child forked since this value was made.
    #[inline]
    pub fn check(self, call: &'static str) -> Result<()> {
        if self.is_current() { Ok(()) } else { Self::refuse(call) }
    }

    #[cold]
    fn refuse(call: &'static str) -> Result<()> {
        let message = "this handle was inherited through fork; open the device again in the child";
        Err(Error::new(ErrorKind::Forked, call, message))
    }
}

#[cfg(unix)]
fn watch_forks() {
    type Handler = Option<extern "C" fn()>;
    unsafe extern "C" {
        safe fn pthread_atfork(prepare: Handler, parent: Handler, child: Handler) -> i32;
    }
    extern "C" fn count_fork() {
        FORKS.fetch_add(1, Relaxed);
    }
    pthread_atfork(None, None, Some(count_fork));
}

#[cfg(not(unix))]
fn watch_forks() {}
