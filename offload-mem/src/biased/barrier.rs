//! A pair of memory barriers, of which one is free and the other does the work of both.
//!
//! If two threads each store, pass one of these barriers, and load what the other stored, at least
//! one sees the other's store. Linux's `membarrier` gives that by running a fence on every core that
//! is executing a thread of this process.

pub(super) use platform::{heavy, is_available, light};

#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(any(loom, miri))
))]
mod platform {
    use std::ffi::{c_int, c_long};
    use std::sync::atomic::Ordering::{Relaxed, SeqCst};
    use std::sync::atomic::{AtomicU8, compiler_fence, fence};
    use std::time::Duration;

    const SYS_MEMBARRIER: c_long = if cfg!(target_arch = "x86_64") { 324 } else { 283 };
    const QUERY: c_int = 0;
    const PRIVATE_EXPEDITED: c_int = 1 << 3;
    const REGISTER_PRIVATE_EXPEDITED: c_int = 1 << 4;

    const UNKNOWN: u8 = 0;
    const AVAILABLE: u8 = 1;
    const REFUSED: u8 = 2;

    /// Only a hint that orders nothing, hence Relaxed. It is no `Once`, which could hang a forked child.
    static SUPPORT: AtomicU8 = AtomicU8::new(UNKNOWN);

    fn membarrier(command: c_int) -> c_long {
        unsafe extern "C" {
            fn syscall(number: c_long, ...) -> c_long;
        }
        // SAFETY: this system call takes three integers, and touches no memory of ours.
        unsafe { syscall(SYS_MEMBARRIER, command, 0 as c_int, 0 as c_int) }
    }

    pub(crate) fn is_available() -> bool {
        if SUPPORT.load(Relaxed) == UNKNOWN {
            let is_offered = membarrier(QUERY).max(0) & c_long::from(PRIVATE_EXPEDITED) != 0;
            SUPPORT.store(if is_offered { AVAILABLE } else { REFUSED }, Relaxed);
        }
        SUPPORT.load(Relaxed) == AVAILABLE
    }

    #[inline(always)]
    pub(crate) fn light() {
        compiler_fence(SeqCst);
    }

    pub(crate) fn heavy() {
        // Registering takes some milliseconds, so a process does it only when it first needs to.
        let is_done = membarrier(PRIVATE_EXPEDITED) == 0
            || membarrier(REGISTER_PRIVATE_EXPEDITED) == 0 && membarrier(PRIVATE_EXPEDITED) == 0;
        if !is_done {
            // The process has entered a sandbox since it asked. A core's stores become visible within
            // microseconds by themselves, so time stands in for the call, and no lock is biased again.
            SUPPORT.store(REFUSED, Relaxed);
            fence(SeqCst);
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

/// Two ordinary fences. They are what loom checks the lock with, and gain nothing elsewhere.
#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(any(loom, miri))
)))]
mod platform {
    use crate::biased::base::sync::atomic::{Ordering::SeqCst, fence};

    pub(crate) fn is_available() -> bool {
        cfg!(loom)
    }

    pub(crate) fn light() {
        fence(SeqCst);
    }

    pub(crate) fn heavy() {
        fence(SeqCst);
    }
}
