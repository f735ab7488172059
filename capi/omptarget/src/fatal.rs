//! Ending the program after an error, with its output and diagnostics whole.

use crate::devices;
use crate::report::say;
use offload_rt::{Diagnostics, hal::lock};
use std::{fmt::Display, sync::Mutex, time::Duration};

/// A construct cannot return an error, and going on would compute with wrong data.
#[cold]
pub(crate) fn terminate(message: impl Display) -> ! {
    say(format_args!("error: {message}"));
    // A second thread that fails must not abort while the first is still writing.
    static ENDING: Mutex<()> = Mutex::new(());
    let _ending = lock(&ENDING);
    // Starting diagnostics only now would empty an earlier run's files.
    let diagnostics = devices::any_backend_has_started().then(Diagnostics::of_process).flatten();
    diagnostics.inspect(|diagnostics| diagnostics.finish().unwrap_or_else(say));
    flush_the_programs_streams();
    std::process::abort()
}

/// A thread that waits for input holds its stream's lock, so only standard output is waited for in full.
fn flush_the_programs_streams() {
    const PATIENCE: Duration = Duration::from_secs(2);
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: it is the C library's stream.
    unsafe { libc::fflush(stdout) };
    drop(std::thread::Builder::new().spawn(|| {
        std::thread::sleep(PATIENCE);
        std::process::abort()
    }));
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
