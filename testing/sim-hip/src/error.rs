//! The names of results, and each thread's last error.

use offload_sim::cuda_like::{Vendor, error_name};
use offload_sim::model;
use std::cell::Cell;
use std::ffi::{CStr, c_char};

const NOT_READY: u32 = 600;
const NAMES: &[&CStr] = &[
    c"0 hipSuccess",
    c"1 hipErrorInvalidValue",
    c"2 hipErrorOutOfMemory",
    c"3 hipErrorNotInitialized",
    c"4 hipErrorDeinitialized",
    c"9 hipErrorInvalidConfiguration",
    c"12 hipErrorInvalidPitchValue",
    c"21 hipErrorInvalidMemcpyDirection",
    c"35 hipErrorInsufficientDriver",
    c"100 hipErrorNoDevice",
    c"101 hipErrorInvalidDevice",
    c"200 hipErrorInvalidImage",
    c"201 hipErrorInvalidContext",
    c"209 hipErrorNoBinaryForGpu",
    c"214 hipErrorECCNotCorrectable",
    c"218 hipErrorInvalidKernelFile",
    c"400 hipErrorInvalidHandle",
    c"500 hipErrorNotFound",
    c"600 hipErrorNotReady",
    c"700 hipErrorIllegalAddress",
    c"701 hipErrorLaunchOutOfResources",
    c"702 hipErrorLaunchTimeOut",
    c"704 hipErrorPeerAccessAlreadyEnabled",
    c"705 hipErrorPeerAccessNotEnabled",
    c"709 hipErrorContextIsDestroyed",
    c"710 hipErrorAssert",
    c"712 hipErrorHostMemoryAlreadyRegistered",
    c"713 hipErrorHostMemoryNotRegistered",
    c"719 hipErrorLaunchFailure",
    c"801 hipErrorNotSupported",
];

thread_local!(static LAST: Cell<u32> = const { Cell::new(0) });

/// Before version 7 every call overwrites the last error. From then on only failures do.
pub(crate) fn remember(vendor: Vendor, code: u32) {
    if matches!(vendor, Vendor::Amd(..7)) || !matches!(code, 0 | NOT_READY) {
        LAST.set(code);
    }
}

/// Exports functions that are counted, but neither fail nor touch the last error by themselves.
macro_rules! queries {
    ($($name:ident($($code:ident)?) -> $result:ty = $answer:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($code: u32)?) -> $result {
            _ = std::panic::catch_unwind(|| model().count(stringify!($name)));
            $answer
        }
    )*};
}

fn name(code: u32) -> *const c_char {
    error_name(NAMES, code).unwrap_or(c"hipErrorUnknown").as_ptr()
}

queries! {
    hipGetErrorName(code) -> *const c_char = name(code);
    hipGetErrorString(code) -> *const c_char = name(code);
    hipGetLastError() -> u32 = LAST.take();
    hipPeekAtLastError() -> u32 = LAST.get();
}
