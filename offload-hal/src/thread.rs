//! The runtime's own threads: how they start, and how long they stay without work.

#[cfg(loom)]
use loom::thread;
#[cfg(not(loom))]
use std::thread;

pub use thread::JoinHandle;

use crate::sync::{Condvar, MutexGuard, wait_while};
use crate::{Error, ErrorKind, Result};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// The stack of each thread. Kernels and callbacks get what a main thread usually has.
pub const STACK_BYTES: usize = 8 << 20;

/// How long a thread stays without work.
const LINGER: Duration = Duration::from_secs(1);
/// How many threads of the process may do so at once. Each holds the addresses of its stack.
const MOST_LINGERING: usize = 32;

/// Starts a thread with a stack of [`STACK_BYTES`].
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = thread::Builder::new().name(name.into());
    // Loom counts a stack in words, and makes a new one for each run of a model.
    let thread = thread.stack_size(if cfg!(loom) { 1 << 15 } else { STACK_BYTES });
    thread.spawn(body).map_err(|cause| Error::caused_by(ErrorKind::Driver, "spawn", cause))
}

/// Sleeps while `is_idle` holds, but not for long. A thread that is still idle afterwards should
/// end, so that an idle queue holds no thread.
pub fn linger<'a, T>(
    changed: &Condvar,
    guard: MutexGuard<'a, T>,
    is_idle: impl FnMut(&mut T) -> bool,
) -> MutexGuard<'a, T> {
    // Only a count, hence Relaxed.
    static LINGERING: AtomicUsize = AtomicUsize::new(0);
    let is_crowded = LINGERING.fetch_add(1, Relaxed) >= MOST_LINGERING;
    let patience = if is_crowded { Duration::from_millis(1) } else { LINGER };
    let guard = wait_while(changed, guard, Some(patience), is_idle);
    LINGERING.fetch_sub(1, Relaxed);
    guard
}
