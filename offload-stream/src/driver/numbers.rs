//! The numbers that the vendors share, or that only one of them uses.

/// Declares constants with the C expressions that they equal, and `constants()` to list those.
#[macro_export]
macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr, $($expression:literal),+;)*) => {
        $(pub(crate) const $name: $type = $value;)*

        pub(crate) fn constants() -> Vec<(&'static str, u64)> {
            vec![$($(($expression, $name as u64)),+),*]
        }
    };
}

constants! {
    NON_BLOCKING_STREAM: u32 = 1, "CU_STREAM_NON_BLOCKING", "hipStreamNonBlocking";
    SLEEPING_EVENT: u32 = 1, "CU_EVENT_BLOCKING_SYNC", "hipEventBlockingSync";
    UNTIMED_EVENT: u32 = 2, "CU_EVENT_DISABLE_TIMING", "hipEventDisableTiming";
    PORTABLE_AND_MAPPED: u32 = 3,
        "CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP",
        "CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP",
        "hipHostMallocPortable | hipHostMallocMapped",
        "hipHostRegisterPortable | hipHostRegisterMapped";
    ATTACH_GLOBAL: u32 = 1, "CU_MEM_ATTACH_GLOBAL", "hipMemAttachGlobal";
    FUNCTION_MAX_THREADS: u32 = 0,
        "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK", "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK";
    FUNCTION_STATIC_MEMORY: u32 = 1,
        "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES", "HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES";
    ARGUMENTS_POINTER: usize = 1, "CU_LAUNCH_PARAM_BUFFER_POINTER", "HIP_LAUNCH_PARAM_BUFFER_POINTER";
    ARGUMENTS_SIZE: usize = 2, "CU_LAUNCH_PARAM_BUFFER_SIZE", "HIP_LAUNCH_PARAM_BUFFER_SIZE";
    PINNED: u32 = 1, "CU_MEM_ALLOCATION_TYPE_PINNED", "hipMemAllocationTypePinned";
    ON_DEVICE: u32 = 1, "CU_MEM_LOCATION_TYPE_DEVICE", "hipMemLocationTypeDevice";
    READ_AND_WRITE: u32 = 3, "CU_MEM_ACCESS_FLAGS_PROT_READWRITE", "hipMemAccessFlagsProtReadWrite";
    LEAST_GRANULARITY: u32 = 0,
        "CU_MEM_ALLOC_GRANULARITY_MINIMUM", "hipMemAllocationGranularityMinimum";

    OUT_OF_MEMORY: u32 = 2, "CUDA_ERROR_OUT_OF_MEMORY", "hipErrorOutOfMemory";
    DEINITIALIZED: u32 = 4, "CUDA_ERROR_DEINITIALIZED", "hipErrorDeinitialized";
    STUB_LIBRARY: u32 = 34, "CUDA_ERROR_STUB_LIBRARY";
    OLD_KERNEL_MODULE: u32 = 35, "hipErrorInsufficientDriver";
    INVALID_IMAGE: u32 = 200, "CUDA_ERROR_INVALID_IMAGE", "hipErrorInvalidImage";
    NO_BINARY: u32 = 209, "CUDA_ERROR_NO_BINARY_FOR_GPU", "hipErrorNoBinaryForGpu";
    INVALID_CODE: u32 = 218, "CUDA_ERROR_INVALID_PTX", "hipErrorInvalidKernelFile";
    NO_COMPILER: u32 = 221, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND";
    NEWER_PTX: u32 = 222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION";
    COMPILER_OFF: u32 = 223, "CUDA_ERROR_JIT_COMPILATION_DISABLED";
    INVALID_SOURCE: u32 = 300, "CUDA_ERROR_INVALID_SOURCE", "hipErrorInvalidSource";
    UNRESOLVED_SYMBOL: u32 = 302,
        "CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND", "hipErrorSharedObjectSymbolNotFound";
    IMAGE_DID_NOT_START: u32 = 303,
        "CUDA_ERROR_SHARED_OBJECT_INIT_FAILED", "hipErrorSharedObjectInitFailed";
    NOT_FOUND: u32 = 500, "CUDA_ERROR_NOT_FOUND", "hipErrorNotFound";
    NOT_READY: u32 = 600, "CUDA_ERROR_NOT_READY", "hipErrorNotReady";
    OUT_OF_RESOURCES: u32 = 701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "hipErrorLaunchOutOfResources";
    NOT_SUPPORTED: u32 = 801, "CUDA_ERROR_NOT_SUPPORTED", "hipErrorNotSupported";
    DRIVER_MISMATCH: u32 = 803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH";
    NO_COMPATIBILITY: u32 = 804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE";
}
