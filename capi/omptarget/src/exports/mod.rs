//! The library's C functions. Each trusts its caller to pass what clang or `omp.h` says.

#[macro_use]
#[path = "../../../versioned.rs"]
mod versioned;

mod allocation;
mod copies;
mod data;
mod interop;
mod pause;
mod queries;
mod regions;
mod registration;
mod tasks;
mod unsupported;

use std::ffi::c_int;

const SUCCESS: c_int = 0;
const FAILURE: c_int = -1;

/// A routine's result as a status, with the reason on standard error.
fn status(routine: &str, result: crate::report::Result<()>) -> c_int {
    crate::report::or_say(routine, result).map_or(FAILURE, |()| SUCCESS)
}
