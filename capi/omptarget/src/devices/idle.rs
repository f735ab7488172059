//! Giving idle device memory back, by itself and on request.
//!
//! A thread sweeps the devices' pools while any has idle memory. A free starts it, once the pools
//! have grown enough to matter, so a small program never gets one.

use super::device::Device;
use super::numbering;
use crate::host::threads;
use crate::report::{Result, or_say};
use offload_rt::ErrorKind;
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::time::Duration;

/// Memory goes back between 1.2 and 1.5 seconds after its last use.
const INTERVAL: Duration = Duration::from_millis(300);
/// How many sweeps must find memory idle before it goes back.
const IDLE_SWEEPS: u32 = 4;

/// Pools that have grown by no more than this, in all, are not worth a thread.
const NEGLIGIBLE_BYTES: u64 = 8 << 20;
const LEAST_GROWTH_BYTES: u64 = 2 << 20;

const NOT_NEEDED: u8 = 0;
const WAITING_FOR_A_FREE: u8 = 1;
const SWEEPING: u8 = 2;
const EXITING: u8 = 3;

/// Relaxed: the pools' locks order a free against the sweep that follows a change of state.
static STATE: AtomicU8 = AtomicU8::new(NOT_NEEDED);

/// Held during a sweep, and across `fork` so that a child inherits no pool in the middle of one.
/// It is the C library's, since one handler locks it and another unlocks it.
static mut SWEEP: libc::pthread_mutex_t = libc::PTHREAD_MUTEX_INITIALIZER;

fn change_state(from: u8, to: u8) -> bool {
    STATE.compare_exchange(from, to, Relaxed, Relaxed).is_ok()
}

/// Says that a pool may be about to grow for a block of `size` bytes.
#[cold]
pub(crate) fn note_growth(size: u64) {
    static GROWN: AtomicU64 = AtomicU64::new(0);
    let step = size.clamp(LEAST_GROWTH_BYTES, NEGLIGIBLE_BYTES + 1);
    if STATE.load(Relaxed) == NOT_NEEDED && GROWN.fetch_add(step, Relaxed) + step > NEGLIGIBLE_BYTES
    {
        change_state(NOT_NEEDED, WAITING_FOR_A_FREE);
    }
}

#[inline(always)]
pub(crate) fn note_free() {
    if STATE.load(Relaxed) == WAITING_FOR_A_FREE {
        start_sweeping();
    }
}

/// Gives all of a device's idle memory back now.
pub(crate) fn give_back(device: &Device) -> Result<()> {
    if let Some(device) = device.if_open() {
        device.trim()?;
    }
    Ok(())
}

#[cold]
fn start_sweeping() {
    static HANDLERS: Once = Once::new();
    if !change_state(WAITING_FOR_A_FREE, SWEEPING) {
        return;
    }
    // SAFETY: the handlers do not unwind. Drivers have started, so their exit handlers run after ours.
    HANDLERS.call_once(|| unsafe {
        libc::pthread_atfork(Some(lock_sweeps), Some(unlock_sweeps), Some(start_afresh_in_child));
        libc::atexit(stop_for_exit);
    });
    // Without a thread, memory stays until `omp_pause_resource` or another pool's need.
    let started = threads::spawn_helper(c"offload-idle", sweep_until_done);
    if let Some(thread) = or_say("giving idle memory back", started) {
        thread.detach();
    }
}

/// It ends when nothing is idle, so that it cannot keep a process alive.
fn sweep_until_done() {
    loop {
        std::thread::sleep(INTERVAL);
        if sweep() {
            continue;
        }
        // One more look, for a free that came before the change and so started no thread.
        let goes_on = change_state(SWEEPING, WAITING_FOR_A_FREE)
            && sweep()
            && change_state(WAITING_FOR_A_FREE, SWEEPING);
        if !goes_on {
            return;
        }
    }
}

/// Whether a later sweep may give more back.
fn sweep() -> bool {
    lock_sweeps();
    let mut has_more = false;
    if STATE.load(Relaxed) != EXITING {
        for device in numbering::numbered().filter_map(|device| device.if_open()) {
            has_more |= match device.sweep(IDLE_SWEEPS) {
                // A GPU of the parent's.
                Err(error) if error.kind() == ErrorKind::Forked => false,
                result => {
                    or_say("giving idle memory back", result.map_err(Into::into)).unwrap_or(false)
                }
            };
        }
    }
    unlock_sweeps();
    has_more
}

extern "C" fn lock_sweeps() {
    // SAFETY: the mutex is initialised, and is reached only through these two functions.
    unsafe { libc::pthread_mutex_lock(&raw mut SWEEP) };
}

extern "C" fn unlock_sweeps() {
    // SAFETY: this thread has locked it, or is the child of one that had.
    unsafe { libc::pthread_mutex_unlock(&raw mut SWEEP) };
}

extern "C" fn start_afresh_in_child() {
    change_state(SWEEPING, WAITING_FOR_A_FREE);
    unlock_sweeps();
}

/// A driver must not be called while it shuts down.
extern "C" fn stop_for_exit() {
    lock_sweeps();
    STATE.store(EXITING, Relaxed);
    unlock_sweeps();
}
