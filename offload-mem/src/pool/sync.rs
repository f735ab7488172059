//! The pool's locks and atomics, which become loom's under `--cfg loom`.

#[cfg(loom)]
use loom as base;
#[cfg(not(loom))]
use std as base;

pub(crate) use base::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
pub(crate) use base::sync::{Condvar, Mutex, MutexGuard};

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A lock that is nearly always taken by one thread. It costs a single atomic exchange, where a
/// mutex costs two.
pub(crate) struct OwnerLock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `locked` lets one thread at a time reach `value`.
unsafe impl<T: Send> Sync for OwnerLock<T> {}

pub(crate) struct OwnerGuard<'a, T>(&'a OwnerLock<T>);

impl<T> OwnerLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { locked: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline(always)]
    pub(crate) fn try_lock(&self) -> Option<OwnerGuard<'_, T>> {
        // Acquire pairs with the Release in the guard's drop.
        self.locked.compare_exchange(false, true, Acquire, Relaxed).ok().map(|_| OwnerGuard(self))
    }

    pub(crate) fn lock(&self) -> OwnerGuard<'_, T> {
        loop {
            match self.try_lock() {
                Some(guard) => return guard,
                None => base::thread::yield_now(),
            }
        }
    }
}

impl<T> Deref for OwnerGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for OwnerGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the lock.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for OwnerGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // Release pairs with the Acquire in `try_lock`.
        self.0.locked.store(false, Release);
    }
}
