//! The pool's locks and atomics, which become loom's under `--cfg loom`.

#[cfg(loom)]
use loom as base;
#[cfg(not(loom))]
use std as base;

pub(crate) use base::sync::atomic::{AtomicPtr, AtomicU64};
pub(crate) use base::sync::{Condvar, Mutex, MutexGuard};
