//! HIP's own numbers. They are the same in HIP 5, 6 and 7, and are not CUDA's.

use offload_stream::constants;

constants! {
    CONCURRENT_MANAGED_ACCESS: u32 = 9, "hipDeviceAttributeConcurrentManagedAccess";
    INTEGRATED: u32 = 16, "hipDeviceAttributeIntegrated";
    MAX_BLOCK_X: u32 = 26, "hipDeviceAttributeMaxBlockDimX";
    MAX_GRID_X: u32 = 29, "hipDeviceAttributeMaxGridDimX";
    MAX_BLOCK_THREADS: u32 = 56, "hipDeviceAttributeMaxThreadsPerBlock";
    COMPUTE_UNITS: u32 = 63, "hipDeviceAttributeMultiprocessorCount";
    MAX_BLOCK_MEMORY: u32 = 74, "hipDeviceAttributeMaxSharedMemoryPerBlock";
    CLOCK: u32 = 5, "hipDeviceAttributeClockRate";
    MEMORY_CLOCK: u32 = 60, "hipDeviceAttributeMemoryClockRate";
    UNIT_THREADS: u32 = 57, "hipDeviceAttributeMaxThreadsPerMultiProcessor";
    WAVE_THREADS: u32 = 87, "hipDeviceAttributeWarpSize";
    MAX_PITCH: u32 = 58, "hipDeviceAttributeMaxPitch";
    COPY_TO_DEVICE: u32 = 1, "hipMemcpyHostToDevice";
    COPY_TO_HOST: u32 = 2, "hipMemcpyDeviceToHost";
    COPY_ON_DEVICE: u32 = 3, "hipMemcpyDeviceToDevice";
    COPY_BY_ADDRESS: u32 = 4, "hipMemcpyDefault";
    COHERENT_PINNED: u32 = 0x4000_0000, "hipHostMallocCoherent";
    END_OF_EXTRAS: usize = 3, "HIP_LAUNCH_PARAM_END";
    ILLEGAL_ADDRESS: u32 = 700, "hipErrorIllegalAddress";
    LAUNCH_TIMEOUT: u32 = 702, "hipErrorLaunchTimeOut";
    ASSERT: u32 = 710, "hipErrorAssert";
    LAUNCH_FAILURE: u32 = 719, "hipErrorLaunchFailure";
    UNKNOWN: u32 = 999, "hipErrorUnknown";
    ARCHITECTURE_OFFSET_5: usize = 396, "offsetof(hipDeviceProp_t, gcnArchName)";
}

// HIP 5.2's header, which the tests compare with, has none of these.
pub(crate) const VIRTUAL_MEMORY: u32 = 89;
/// In kHz.
pub(crate) const WALL_CLOCK: u32 = 10_017;
/// Of `gcnArchName` in `hipDeviceProp_tR0600`.
pub(crate) const ARCHITECTURE_OFFSET_6: usize = 1160;
/// Room for either layout of a device's properties: 792 and 1,472 bytes.
pub(crate) const PROPERTIES_BYTES: usize = 4096;
