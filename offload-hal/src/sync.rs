//! Locks that ignore poisoning, and waits on conditions. Under `--cfg loom` they are loom's.

#[cfg(loom)]
use loom as base;
#[cfg(not(loom))]
use std as base;

pub use base::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
pub use base::sync::{Condvar, Mutex, MutexGuard, RwLock};
#[cfg(not(loom))]
pub use std::time::Instant;

use std::sync::{PoisonError, TryLockError};
use std::time::Duration;

/// Locks `mutex`, poisoned or not. No user's code runs under the runtime's locks, so what they
/// guard is whole even then.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Like [`lock`], unless another thread has it.
#[inline]
pub fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// Sleeps on `changed` while `condition` holds, for at most `timeout`.
pub fn wait_while<'a, T>(
    changed: &Condvar,
    mut guard: MutexGuard<'a, T>,
    timeout: Option<Duration>,
    mut condition: impl FnMut(&mut T) -> bool,
) -> MutexGuard<'a, T> {
    let start = Instant::now();
    while condition(&mut guard) {
        guard = match timeout.map(|timeout| timeout.saturating_sub(start.elapsed())) {
            None => changed.wait(guard).unwrap_or_else(PoisonError::into_inner),
            Some(Duration::ZERO) => break,
            Some(left) => {
                changed.wait_timeout(guard, left).unwrap_or_else(PoisonError::into_inner).0
            }
        };
    }
    guard
}

/// A clock that stands still, since loom must be able to repeat a run exactly.
#[cfg(loom)]
#[derive(Clone, Copy, Debug)]
pub struct Instant;

#[cfg(loom)]
impl Instant {
    /// The only moment that there is.
    pub fn now() -> Self {
        Self
    }

    /// Always zero.
    pub fn elapsed(&self) -> Duration {
        Duration::ZERO
    }
}
