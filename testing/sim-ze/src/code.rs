//! Values of `ze_result_t`.

use offload_sim::{Reason, Result};

pub(crate) const NOT_READY: u32 = 1;
pub(crate) const DEVICE_LOST: u32 = 0x7000_0001;
pub(crate) const OUT_OF_HOST_MEMORY: u32 = 0x7000_0002;
pub(crate) const OUT_OF_DEVICE_MEMORY: u32 = 0x7000_0003;
pub(crate) const MODULE_BUILD_FAILURE: u32 = 0x7000_0004;
pub(crate) const UNINITIALIZED: u32 = 0x7800_0001;
pub(crate) const UNSUPPORTED_VERSION: u32 = 0x7800_0002;
pub(crate) const UNSUPPORTED_FEATURE: u32 = 0x7800_0003;
pub(crate) const INVALID_ARGUMENT: u32 = 0x7800_0004;
pub(crate) const INVALID_NULL_HANDLE: u32 = 0x7800_0005;
pub(crate) const OBJECT_IN_USE: u32 = 0x7800_0006;
pub(crate) const INVALID_NULL_POINTER: u32 = 0x7800_0007;
pub(crate) const INVALID_SIZE: u32 = 0x7800_0008;
pub(crate) const UNSUPPORTED_SIZE: u32 = 0x7800_0009;
pub(crate) const UNSUPPORTED_ALIGNMENT: u32 = 0x7800_000a;
pub(crate) const INVALID_SYNCHRONIZATION: u32 = 0x7800_000b;
pub(crate) const INVALID_ENUMERATION: u32 = 0x7800_000c;
pub(crate) const INVALID_NATIVE_BINARY: u32 = 0x7800_000f;
pub(crate) const INVALID_GLOBAL_NAME: u32 = 0x7800_0010;
pub(crate) const INVALID_KERNEL_NAME: u32 = 0x7800_0011;
pub(crate) const INVALID_GROUP_SIZE: u32 = 0x7800_0013;
pub(crate) const INVALID_GLOBAL_WIDTH: u32 = 0x7800_0014;
pub(crate) const INVALID_ARGUMENT_INDEX: u32 = 0x7800_0015;
pub(crate) const INVALID_ARGUMENT_SIZE: u32 = 0x7800_0016;
pub(crate) const INVALID_LIST_TYPE: u32 = 0x7800_0019;
pub(crate) const OVERLAPPING_REGIONS: u32 = 0x7800_001a;
pub(crate) const UNKNOWN: u32 = 0x7fff_fffe;

pub(crate) fn of(reason: Reason) -> u32 {
    match reason {
        Reason::Other(code) => code,
        Reason::NotReady => NOT_READY,
        Reason::Lost(_) => DEVICE_LOST,
        Reason::OutOfMemory => OUT_OF_DEVICE_MEMORY,
        Reason::NotInitialized | Reason::NoDevice => UNINITIALIZED,
        Reason::NotSupported => UNSUPPORTED_FEATURE,
        Reason::InvalidHandle | Reason::InvalidDevice => INVALID_NULL_HANDLE,
        Reason::InvalidImage => MODULE_BUILD_FAILURE,
        Reason::Internal => UNKNOWN,
        _ => INVALID_ARGUMENT,
    }
}

/// Like `require`, for a rule whose breach has a code of its own.
pub(crate) fn require_or(holds: bool, code: u32, breach: &'static str) -> Result {
    if holds { Ok(()) } else { Err(Reason::Other(code).violation(breach)) }
}

/// Checks an enumeration, or flags whose known bits are the lowest.
pub(crate) fn check_known(value: u32, greatest: u32) -> Result {
    require_or(
        value <= greatest,
        INVALID_ENUMERATION,
        "a flag or an enumeration's value is unknown",
    )
}
