//! Letting one thread at a time load units on a device.

use offload_rt::hal::lock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// A thread that is loading may be waiting for the dynamic loader's lock while a constructor on this one
/// has it. So after this long a thread loads a copy of its own, and the first to finish counts.
const TIMEOUT: Duration = Duration::from_secs(5);

/// It only spares threads from loading the same image twice. Nothing's safety depends on it.
#[derive(Default)]
pub(crate) struct LoadLock {
    /// The registry's generation that is loaded. Release pairs with Acquire.
    generation: AtomicU64,
    is_taken: Mutex<bool>,
    released: Condvar,
}

impl LoadLock {
    #[inline]
    pub(crate) fn loaded_generation(&self) -> u64 {
        self.generation.load(Acquire)
    }

    pub(crate) fn note_loaded(&self, generation: u64) {
        // Not `fetch_max`, which ThreadSanitizer cannot see.
        let _ = self.generation.fetch_update(Release, Relaxed, |known| Some(known.max(generation)));
    }

    /// Waits up to [`TIMEOUT`] for another thread that has it, and then takes it regardless.
    pub(crate) fn acquire(&self) {
        let waited =
            self.released.wait_timeout_while(lock(&self.is_taken), TIMEOUT, |taken| *taken);
        if let Ok((mut is_taken, _)) = waited {
            *is_taken = true;
        }
    }

    /// Any thread may call this, to wake those that wait.
    pub(crate) fn release(&self) {
        *lock(&self.is_taken) = false;
        self.released.notify_all();
    }
}
