//! Ending the program after an error or for a kernel, with its output and diagnostics whole.

use crate::report::say;
use offload_rt::{Diagnostics, hal::lock};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fmt::Display, sync::Mutex, time::Duration};

/// The diagnostics have a lock of their own, so this flag orders nothing and is Relaxed.
static HAS_BACKEND_STARTED: AtomicBool = AtomicBool::new(false);

/// A back end starts the process's diagnostics, so from now on [`terminate`] must finish them.
pub(crate) fn note_backend_start() {
    HAS_BACKEND_STARTED.store(true, Relaxed);
}

/// A construct cannot return an error, and going on would compute with wrong data.
#[cold]
pub(crate) fn terminate(message: impl Display) -> ! {
    say(format_args!("error: {message}"));
    finish_output();
    std::process::abort()
}

/// For a kernel's `exit`. The program's handlers do not run, since they might wait for that kernel.
pub(crate) fn exit_at_once(status: std::ffi::c_int) -> ! {
    unsafe extern "C" {
        safe fn quick_exit(status: std::ffi::c_int) -> !;
    }
    finish_output();
    quick_exit(status)
}

fn finish_output() {
    // A second thread that fails must not end the process while the first is still writing.
    static ENDING: Mutex<()> = Mutex::new(());
    std::mem::forget(lock(&ENDING));
    // Starting diagnostics only now would empty an earlier run's files.
    if HAS_BACKEND_STARTED.load(Relaxed)
        && let Some(diagnostics) = Diagnostics::of_process()
        && let Err(why) = diagnostics.finish()
    {
        say(why);
    }
    flush_the_programs_streams();
}

/// A thread that waits for input holds its stream's lock, so only standard output is waited for in full.
fn flush_the_programs_streams() {
    const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the C library initialises `stdout` before any of our code runs.
    unsafe { libc::fflush(stdout) };
    drop(std::thread::Builder::new().spawn(|| {
        std::thread::sleep(FLUSH_TIMEOUT);
        std::process::abort()
    }));
    // SAFETY: `fflush` accepts null, which means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
