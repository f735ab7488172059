//! Messages. Each is one line on standard error, unless diagnostics add call stacks.

use crate::devices;
pub(crate) use offload_rt::say;
use offload_rt::{Diagnostics, hal::lock};
use std::fmt::{self, Display};
use std::{sync::Mutex, time::Duration};

/// Why a construct or routine cannot go on.
pub(crate) struct Failure(Box<str>);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    #[cold]
    pub(crate) fn new(why: impl Display) -> Self {
        Self(why.to_string().into())
    }
}

impl From<offload_rt::Error> for Failure {
    fn from(error: offload_rt::Error) -> Self {
        Self::new(error)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The bits of `LIBOMPTARGET_INFO`.
pub(crate) mod topic {
    pub(crate) const ARGUMENTS: u32 = 0x1;
    pub(crate) const FOUND: u32 = 0x2;
    pub(crate) const TABLE: u32 = 0x4;
    pub(crate) const CHANGES: u32 = 0x8;
    pub(crate) const LAUNCHES: u32 = 0x10;
    pub(crate) const TRANSFERS: u32 = 0x20;
    pub(crate) const ABSENT: u32 = 0x40;
}

macro_rules! inform {
    ($topic:ident, $($message:tt)*) => {
        if $crate::settings::informs($crate::report::topic::$topic) {
            $crate::report::say(format_args!($($message)*));
        }
    };
}
pub(crate) use inform;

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

/// For a routine, which can return an error.
#[inline]
pub(crate) fn or_say<T>(routine: &str, result: Result<T>) -> Option<T> {
    result.map_err(|why| say(format_args!("{routine}: {why}"))).ok()
}
