//! Locking and waiting that ignore poison.

use crate::{Reason, Result};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// A panic is reported as a violation, so later calls need not fail for it too.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn sleep<'a, T>(on: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    on.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// Like `sleep`, but fails once the deadline, if there is one, has passed.
pub(crate) fn sleep_until<'a, T>(
    on: &Condvar,
    guard: MutexGuard<'a, T>,
    deadline: Option<Instant>,
) -> Result<MutexGuard<'a, T>> {
    let Some(deadline) = deadline else { return Ok(sleep(on, guard)) };
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() {
        return Err(Reason::NotReady.expected("work is pending"));
    }
    Ok(on.wait_timeout(guard, left).unwrap_or_else(PoisonError::into_inner).0)
}
