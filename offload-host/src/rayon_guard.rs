//! Keeping a thread of rayon's pool free while its tasks run closures.
//!
//! A closure that uses rayon on one of our helpers waits for a thread of the pool. If each of those
//! were waiting for helpers in turn, none could go on.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Rayon's threads that may be waiting for helpers. Only a count, hence Relaxed.
static SHARING: AtomicUsize = AtomicUsize::new(0);

/// Lets the calling thread share a closure with helpers.
pub(crate) struct RayonGuard {
    is_counted: bool,
}

impl RayonGuard {
    /// `None` on the last free thread of a pool, which must run the closure alone.
    pub(crate) fn new() -> Option<Self> {
        if rayon_core::current_thread_index().is_none() {
            return Some(Self { is_counted: false });
        }
        let leaves_one =
            |sharing| Some(sharing + 1).filter(|it| *it < rayon_core::current_num_threads());
        SHARING.fetch_update(Relaxed, Relaxed, leaves_one).ok().map(|_| Self { is_counted: true })
    }
}

impl Drop for RayonGuard {
    fn drop(&mut self) {
        if self.is_counted {
            SHARING.fetch_sub(1, Relaxed);
        }
    }
}
