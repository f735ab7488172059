//! Marks a user's code that the runtime has called. It must not join the runtime's threads.

use crate::{Error, ErrorKind, Result};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[cfg(not(loom))]
thread_local! {
    static IN_WORKER: Cell<bool> = const { Cell::new(false) };
}
#[cfg(loom)]
loom::thread_local! {
    static IN_WORKER: Cell<bool> = Cell::new(false);
}

/// Whether the caller is inside a callback, a host kernel or a waker.
#[inline]
pub fn in_worker() -> bool {
    IN_WORKER.with(Cell::get)
}

/// Runs `work` with [`in_worker`] true.
#[inline]
pub fn as_worker<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            IN_WORKER.with(|flag| flag.set(self.0));
        }
    }
    let _restore = Restore(IN_WORKER.with(|flag| flag.replace(true)));
    work()
}

/// Runs a user's code [as a worker](as_worker), and turns its panic into an [`ErrorKind::Fault`].
#[inline]
pub fn run_user_code(call: &'static str, code: impl FnOnce()) -> Result<()> {
    as_worker(|| catch_unwind(AssertUnwindSafe(code))).map_err(|payload| {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or(payload.downcast_ref::<String>().map(String::as_str));
        let message = format!("it panicked: {}", text.unwrap_or("(no message)"));
        // A payload of another type may panic again when dropped.
        if text.is_none() {
            std::mem::forget(payload);
        }
        Error::new(ErrorKind::Fault, call, message)
    })
}
