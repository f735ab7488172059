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

use crate::devices::Device;
use crate::tool::{Caller, Construct, Scope};
use std::ffi::c_int;

/// `offloadctl check` finds this in a file, and so tells this library from LLVM's.
#[used]
static IDENTITY: &str = concat!("offload's libomptarget ", env!("CARGO_PKG_VERSION"), "\0");

const SUCCESS: c_int = 0;
const FAILURE: c_int = -1;

/// A routine's result as a status, with the reason on standard error.
fn status(routine: &str, result: crate::report::Result<()>) -> c_int {
    crate::report::or_say(routine, result).map_or(FAILURE, |()| SUCCESS)
}

/// Begins to report a construct, if a tool is attached.
#[inline(always)]
fn report(device: &'static Device, construct: Construct) -> Option<Box<Scope>> {
    #[cold]
    fn begin(caller: Caller, device: &'static Device, construct: Construct) -> Box<Scope> {
        // The tool hears of new images first. The construct itself reports a failure to load one.
        drop(crate::loader::ready_state(device));
        Scope::of_construct(caller, device, construct)
    }
    Caller::if_reported().map(|caller| begin(caller, device, construct))
}
