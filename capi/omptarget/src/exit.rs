//! Telling the process's exit from a `dlclose`, since both run a library's hook that unregisters it.
//!
//! Libraries are pinned before their hooks run at exit, because later handlers may still use them.

use crate::registry;

extern "C" fn pin_libraries() {
    registry::units().iter().for_each(|unit| unit.pin());
}

/// Covers the libraries that have registered their hooks so far, since later handlers run first.
pub(crate) fn watch_handlers() {
    // SAFETY: it does not unwind.
    unsafe { libc::atexit(pin_libraries) };
}

/// Covers all libraries if the main thread exits, since its thread-locals go before any handler runs.
pub(crate) fn watch_main_thread() {
    struct Watch;
    impl Drop for Watch {
        fn drop(&mut self) {
            pin_libraries();
        }
    }
    thread_local! {
        static WATCH: Watch = const { Watch };
    }
    // SAFETY: they have no conditions.
    if unsafe { libc::gettid() == libc::getpid() } {
        // It fails once the exit has begun.
        let _ = WATCH.try_with(|_| ());
    }
}
