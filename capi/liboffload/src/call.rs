//! What surrounds every call: the panic barrier, the caller's location, and `OFFLOAD_TRACE`.

use crate::abi::{CodeLocation, Report, errc};
use crate::failure::{Failure, Result};
use std::ffi::c_char;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

static IS_TRACED: LazyLock<bool> = LazyLock::new(|| {
    std::env::var_os("OFFLOAD_TRACE").is_some_and(|value| !value.is_empty() && value != "0")
});

/// # Safety
/// `location` is null, or as the header describes it.
#[inline(always)]
pub(crate) unsafe fn enter(
    location: *const CodeLocation,
    describe: impl FnOnce() -> String,
    body: impl FnOnce() -> Result<()>,
) -> *const Report {
    let panicked = |_| Err(Failure::new(errc::UNKNOWN, "offload has a bug; see standard error"));
    match catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked) {
        Ok(()) if !*IS_TRACED => std::ptr::null(),
        // SAFETY: the caller guarantees that `location` is null or valid.
        result => unsafe { trace_and_report(result, location, IS_TRACED.then(describe)) },
    }
}

/// # Safety
/// `location` is null, or as the header describes it.
#[cold]
unsafe fn trace_and_report(
    result: Result<()>,
    location: *const CodeLocation,
    call: Option<String>,
) -> *const Report {
    // SAFETY: the caller guarantees that `location` is null or valid, with names that are null or C strings.
    let place = unsafe {
        let text = |text: *const c_char| offload_rt::hal::c_text(text).unwrap_or(c"?");
        location.as_ref().map(|CodeLocation { function, file, line, column }| {
            let [function, file] = [function, file].map(|name| text(*name).to_string_lossy());
            format!("in {function} at {file}:{line}:{column}")
        })
    };
    if let Some(call) = call {
        let outcome = result.as_ref().map_or_else(Failure::to_string, |()| "OL_SUCCESS".into());
        let place = place.as_ref().map_or(String::new(), |place| format!(" {place}"));
        // One write, so that threads' lines do not mix.
        let _ =
            std::io::stderr().write_all(format!("---> {call}{place} -> {outcome}\n").as_bytes());
    }
    match (result, place) {
        (Ok(()), _) => std::ptr::null(),
        (Err(failure), Some(place)) => failure.with_note(place).publish(),
        (Err(failure), None) => failure.publish(),
    }
}
