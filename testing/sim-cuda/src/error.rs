//! The names of the results that the model gives, or that a test is likely to inject.

use offload_sim::cuda_like::error_name;
use offload_sim::{Out, model};
use std::ffi::{CStr, c_char};

const NAMES: &[&CStr] = &[
    c"0 CUDA_SUCCESS",
    c"1 CUDA_ERROR_INVALID_VALUE",
    c"2 CUDA_ERROR_OUT_OF_MEMORY",
    c"3 CUDA_ERROR_NOT_INITIALIZED",
    c"4 CUDA_ERROR_DEINITIALIZED",
    c"34 CUDA_ERROR_STUB_LIBRARY",
    c"46 CUDA_ERROR_DEVICE_UNAVAILABLE",
    c"100 CUDA_ERROR_NO_DEVICE",
    c"101 CUDA_ERROR_INVALID_DEVICE",
    c"200 CUDA_ERROR_INVALID_IMAGE",
    c"201 CUDA_ERROR_INVALID_CONTEXT",
    c"209 CUDA_ERROR_NO_BINARY_FOR_GPU",
    c"214 CUDA_ERROR_ECC_UNCORRECTABLE",
    c"215 CUDA_ERROR_UNSUPPORTED_LIMIT",
    c"217 CUDA_ERROR_PEER_ACCESS_UNSUPPORTED",
    c"218 CUDA_ERROR_INVALID_PTX",
    c"221 CUDA_ERROR_JIT_COMPILER_NOT_FOUND",
    c"222 CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    c"226 CUDA_ERROR_CONTAINED",
    c"304 CUDA_ERROR_OPERATING_SYSTEM",
    c"400 CUDA_ERROR_INVALID_HANDLE",
    c"500 CUDA_ERROR_NOT_FOUND",
    c"600 CUDA_ERROR_NOT_READY",
    c"700 CUDA_ERROR_ILLEGAL_ADDRESS",
    c"701 CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
    c"702 CUDA_ERROR_LAUNCH_TIMEOUT",
    c"704 CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED",
    c"705 CUDA_ERROR_PEER_ACCESS_NOT_ENABLED",
    c"708 CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE",
    c"709 CUDA_ERROR_CONTEXT_IS_DESTROYED",
    c"710 CUDA_ERROR_ASSERT",
    c"712 CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
    c"713 CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED",
    c"714 CUDA_ERROR_HARDWARE_STACK_ERROR",
    c"715 CUDA_ERROR_ILLEGAL_INSTRUCTION",
    c"716 CUDA_ERROR_MISALIGNED_ADDRESS",
    c"717 CUDA_ERROR_INVALID_ADDRESS_SPACE",
    c"718 CUDA_ERROR_INVALID_PC",
    c"719 CUDA_ERROR_LAUNCH_FAILED",
    c"721 CUDA_ERROR_TENSOR_MEMORY_LEAK",
    c"800 CUDA_ERROR_NOT_PERMITTED",
    c"801 CUDA_ERROR_NOT_SUPPORTED",
    c"802 CUDA_ERROR_SYSTEM_NOT_READY",
    c"803 CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
    c"804 CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
    c"810 CUDA_ERROR_MPS_CLIENT_TERMINATED",
    c"911 CUDA_ERROR_EXTERNAL_DEVICE",
    c"999 CUDA_ERROR_UNKNOWN",
];

/// An unknown code gives null and `INVALID_VALUE`.
fn describe(call: &'static str, code: u32, out: Out<*const c_char>) -> u32 {
    _ = std::panic::catch_unwind(|| model().count(call));
    let name = error_name(NAMES, code);
    let stored = out.set(name.map_or(std::ptr::null(), CStr::as_ptr));
    (stored.is_err() || name.is_none()).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetErrorName(code: u32, out: Out<*const c_char>) -> u32 {
    describe("cuGetErrorName", code, out)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetErrorString(code: u32, out: Out<*const c_char>) -> u32 {
    describe("cuGetErrorString", code, out)
}
