//! The numbers and layouts of `OffloadAPI.h`. `tests/c_api/header_checks.rs` checks them against it.

use std::ffi::c_char;

/// A module for each of the header's enums, whose constants there start with the prefix.
macro_rules! enums {
    ($($module:ident $prefix:literal { $($name:ident = $value:literal,)* })*) => {
        $(pub(crate) mod $module {
            $(pub(crate) const $name: u32 = $value;)*
        })*

        /// Each constant's prefix, name and value.
        pub(crate) const CONSTANTS: &[(&str, &str, u32)] =
            &[$($(($prefix, stringify!($name), $module::$name),)*)*];
    };
}

enums! {
    errc "OL_ERRC_" {
        UNKNOWN = 1, INVALID_BINARY = 3, INVALID_NULL_POINTER = 4, INVALID_ARGUMENT = 5,
        NOT_FOUND = 6, OUT_OF_RESOURCES = 7, INVALID_SIZE = 8, INVALID_ENUMERATION = 9,
        UNSUPPORTED = 13, BACKEND_FAILURE = 17, UNINITIALIZED = 18, INVALID_NULL_HANDLE = 19,
        INVALID_PLATFORM = 20, INVALID_DEVICE = 21, INVALID_QUEUE = 22, INVALID_EVENT = 23,
        SYMBOL_KIND = 24, LAST = 25,
    }
    alloc_type "OL_ALLOC_TYPE_" { HOST = 0, DEVICE = 1, MANAGED = 2, }
    backend "OL_PLATFORM_BACKEND_" { UNKNOWN = 0, CUDA = 1, AMDGPU = 2, LEVEL_ZERO = 3, HOST = 4, }
    device_type "OL_DEVICE_TYPE_" { GPU = 2, CPU = 3, HOST = 4, }
    symbol_kind "OL_SYMBOL_KIND_" { KERNEL = 0, GLOBAL_VARIABLE = 1, }
    floats "OL_DEVICE_FP_CAPABILITY_FLAG_" {
        CORRECTLY_ROUNDED_DIVIDE_SQRT = 1, ROUND_TO_NEAREST = 2, ROUND_TO_ZERO = 4, ROUND_TO_INF = 8,
        INF_NAN = 16, DENORM = 32, FMA = 64,
    }
    platform_info "OL_PLATFORM_INFO_" { NAME = 0, VENDOR_NAME = 1, VERSION = 2, BACKEND = 3, }
    device_info "OL_DEVICE_INFO_" {
        TYPE = 0, PLATFORM = 1, NAME = 2, PRODUCT_NAME = 3, UID = 4, VENDOR = 5, DRIVER_VERSION = 6,
        MAX_WORK_GROUP_SIZE = 7, MAX_WORK_GROUP_SIZE_PER_DIMENSION = 8, MAX_WORK_SIZE = 9,
        MAX_WORK_SIZE_PER_DIMENSION = 10, VENDOR_ID = 11, NUM_COMPUTE_UNITS = 12,
        MAX_CLOCK_FREQUENCY = 13, MEMORY_CLOCK_RATE = 14, ADDRESS_BITS = 15, MAX_MEM_ALLOC_SIZE = 16,
        GLOBAL_MEM_SIZE = 17, WORK_GROUP_LOCAL_MEM_SIZE = 18, SINGLE_FP_CONFIG = 19,
        DOUBLE_FP_CONFIG = 20, HALF_FP_CONFIG = 21, NATIVE_VECTOR_WIDTH_CHAR = 22,
        NATIVE_VECTOR_WIDTH_DOUBLE = 27, NATIVE_VECTOR_WIDTH_HALF = 28,
    }
    mem_info "OL_MEM_INFO_" { DEVICE = 0, BASE = 1, SIZE = 2, TYPE = 3, }
    queue_info "OL_QUEUE_INFO_" { DEVICE = 0, EMPTY = 1, }
    event_info "OL_EVENT_INFO_" { QUEUE = 0, IS_COMPLETE = 1, }
    symbol_info "OL_SYMBOL_INFO_" { KIND = 0, GLOBAL_VARIABLE_ADDRESS = 1, GLOBAL_VARIABLE_SIZE = 2, }
    version "OL_VERSION_" { MAJOR = 0, MINOR = 0, PATCH = 1, }
}

/// `ol_error_struct_t`.
#[repr(C)]
pub(crate) struct Report {
    pub(crate) code: u32,
    pub(crate) details: *const c_char,
}

/// `ol_code_location_t`.
#[repr(C)]
pub(crate) struct CodeLocation {
    pub(crate) function: *const c_char,
    pub(crate) file: *const c_char,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

/// `ol_kernel_launch_size_args_t`.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct LaunchSize {
    pub(crate) dimensions: usize,
    pub(crate) groups: [u32; 3],
    pub(crate) group_size: [u32; 3],
    pub(crate) group_memory: usize,
}
