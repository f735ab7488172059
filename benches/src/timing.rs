//! Timing rivals fairly on a noisy machine.

use anyhow::{Result, ensure};
use std::time::{Duration, Instant};

pub const ROUNDS: usize = 21;

/// Does some operations, and says how many nanoseconds one took.
pub type Trial<'a> = &'a mut dyn FnMut() -> f64;

/// Nanoseconds for each of the `operations` that `work` does.
pub fn per_operation(operations: usize, work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_nanos() as f64 / operations as f64
}

/// Like [`per_operation`], but only the time that the calling thread spends on a core.
pub fn cpu_time_per_operation(operations: usize, work: impl FnOnce()) -> f64 {
    let start = nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID);
    work();
    (nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID) - start) / operations as f64
}

fn nanoseconds(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Returns when no thread of the process spins any more, or after a second.
pub fn wait_until_idle() {
    // Another thread's time may be counted only at the scheduler's tick.
    const PAUSE: Duration = Duration::from_millis(10);
    let deadline = Instant::now() + Duration::from_secs(1);
    while Instant::now() < deadline {
        let before = nanoseconds(libc::CLOCK_PROCESS_CPUTIME_ID);
        std::thread::sleep(PAUSE);
        if nanoseconds(libc::CLOCK_PROCESS_CPUTIME_ID) - before < PAUSE.as_nanos() as f64 / 20.0 {
            return;
        }
    }
}

/// Nanoseconds for one of `times` calls.
pub fn repeat(times: usize, mut operation: impl FnMut()) -> f64 {
    per_operation(times, || (0..times).for_each(|_| operation()))
}

/// The median of each rival. They take turns, after one round to warm up.
pub fn medians<const N: usize>(mut rivals: [Trial<'_>; N]) -> [f64; N] {
    let mut samples = [[0.0; ROUNDS + 1]; N];
    for round in 0..=ROUNDS {
        for (rival, samples) in rivals.iter_mut().zip(&mut samples) {
            // Lets the previous rival's threads stop spinning.
            std::thread::sleep(Duration::from_millis(3));
            samples[round] = rival();
        }
    }
    samples.map(|[_warm_up, mut samples @ ..]| {
        samples.sort_by(f64::total_cmp);
        samples[ROUNDS / 2]
    })
}

/// Runs `work` on one core, with every thread that it starts.
pub fn on_one_core<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pinned = || {
        // SAFETY: an all-zero set is valid, and the calls affect only this new thread.
        let status = unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            libc::sched_setaffinity(0, size_of_val(&set), &raw const set)
        };
        ensure!(status == 0, "cannot pin a thread: {}", std::io::Error::last_os_error());
        work()
    };
    std::thread::scope(|threads| threads.spawn(pinned).join().expect("the benchmark panicked"))
}
