// Made by `cargo xtask level-zero-sys` from ze_api.h, which is Copyright (C) 2019-2021 Intel Corporation
// and under the MIT licence. Do not edit.

pub const ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME: &::std::ffi::CStr =
    c"ZE_experimental_relaxed_allocation_limits";
pub const ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME: &::std::ffi::CStr =
    c"ZE_experimental_immediate_command_list_append";
#[repr(C)]
#[derive(Debug)]
pub struct _ze_driver_handle_t {
    _unused: [u8; 0],
}
pub type ze_driver_handle_t = *mut _ze_driver_handle_t;
#[repr(C)]
#[derive(Debug)]
pub struct _ze_device_handle_t {
    _unused: [u8; 0],
}
pub type ze_device_handle_t = *mut _ze_device_handle_t;
#[repr(C)]
#[derive(Debug)]
pub struct _ze_context_handle_t {
    _unused: [u8; 0],
}
pub type ze_context_handle_t = *mut _ze_context_handle_t;
#[repr(C)]
#[derive(Debug)]
pub struct _ze_command_list_handle_t {
    _unused: [u8; 0],
}
pub type ze_command_list_handle_t = *mut _ze_command_list_handle_t;
#[repr(C)]
#[derive(Debug)]
pub struct _ze_event_pool_handle_t {
    _unused: [u8; 0],
}
pub type ze_event_pool_handle_t = *mut _ze_event_pool_handle_t;
#[repr(C)]
#[derive(Debug)]
pub struct _ze_event_handle_t {
    _unused: [u8; 0],
}
pub type ze_event_handle_t = *mut _ze_event_handle_t;
#[repr(C)]
#[derive(Debug)]
pub struct _ze_module_handle_t {
    _unused: [u8; 0],
}
pub type ze_module_handle_t = *mut _ze_module_handle_t;
#[repr(C)]
#[derive(Debug)]
pub struct _ze_module_build_log_handle_t {
    _unused: [u8; 0],
}
pub type ze_module_build_log_handle_t = *mut _ze_module_build_log_handle_t;
#[repr(C)]
#[derive(Debug)]
pub struct _ze_kernel_handle_t {
    _unused: [u8; 0],
}
pub type ze_kernel_handle_t = *mut _ze_kernel_handle_t;
#[repr(C)]
#[derive(Debug)]
pub struct _ze_physical_mem_handle_t {
    _unused: [u8; 0],
}
pub type ze_physical_mem_handle_t = *mut _ze_physical_mem_handle_t;
pub const ZE_RESULT_SUCCESS: _ze_result_t = 0;
pub const ZE_RESULT_NOT_READY: _ze_result_t = 1;
pub const ZE_RESULT_ERROR_DEVICE_LOST: _ze_result_t = 1879048193;
pub const ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY: _ze_result_t = 1879048194;
pub const ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY: _ze_result_t = 1879048195;
pub const ZE_RESULT_ERROR_MODULE_BUILD_FAILURE: _ze_result_t = 1879048196;
pub const ZE_RESULT_ERROR_MODULE_LINK_FAILURE: _ze_result_t = 1879048197;
pub const ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET: _ze_result_t = 1879048198;
pub const ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE: _ze_result_t = 1879048199;
pub const ZE_RESULT_EXP_ERROR_DEVICE_IS_NOT_VERTEX: _ze_result_t = 2146435073;
pub const ZE_RESULT_EXP_ERROR_VERTEX_IS_NOT_DEVICE: _ze_result_t = 2146435074;
pub const ZE_RESULT_EXP_ERROR_REMOTE_DEVICE: _ze_result_t = 2146435075;
pub const ZE_RESULT_EXP_ERROR_OPERANDS_INCOMPATIBLE: _ze_result_t = 2146435076;
pub const ZE_RESULT_EXP_RTAS_BUILD_RETRY: _ze_result_t = 2146435077;
pub const ZE_RESULT_EXP_RTAS_BUILD_DEFERRED: _ze_result_t = 2146435078;
pub const ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS: _ze_result_t = 1879113728;
pub const ZE_RESULT_ERROR_NOT_AVAILABLE: _ze_result_t = 1879113729;
pub const ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE: _ze_result_t = 1879179264;
pub const ZE_RESULT_WARNING_DROPPED_DATA: _ze_result_t = 1879179265;
pub const ZE_RESULT_ERROR_UNINITIALIZED: _ze_result_t = 2013265921;
pub const ZE_RESULT_ERROR_UNSUPPORTED_VERSION: _ze_result_t = 2013265922;
pub const ZE_RESULT_ERROR_UNSUPPORTED_FEATURE: _ze_result_t = 2013265923;
pub const ZE_RESULT_ERROR_INVALID_ARGUMENT: _ze_result_t = 2013265924;
pub const ZE_RESULT_ERROR_INVALID_NULL_HANDLE: _ze_result_t = 2013265925;
pub const ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE: _ze_result_t = 2013265926;
pub const ZE_RESULT_ERROR_INVALID_NULL_POINTER: _ze_result_t = 2013265927;
pub const ZE_RESULT_ERROR_INVALID_SIZE: _ze_result_t = 2013265928;
pub const ZE_RESULT_ERROR_UNSUPPORTED_SIZE: _ze_result_t = 2013265929;
pub const ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT: _ze_result_t = 2013265930;
pub const ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT: _ze_result_t = 2013265931;
pub const ZE_RESULT_ERROR_INVALID_ENUMERATION: _ze_result_t = 2013265932;
pub const ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION: _ze_result_t = 2013265933;
pub const ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT: _ze_result_t = 2013265934;
pub const ZE_RESULT_ERROR_INVALID_NATIVE_BINARY: _ze_result_t = 2013265935;
pub const ZE_RESULT_ERROR_INVALID_GLOBAL_NAME: _ze_result_t = 2013265936;
pub const ZE_RESULT_ERROR_INVALID_KERNEL_NAME: _ze_result_t = 2013265937;
pub const ZE_RESULT_ERROR_INVALID_FUNCTION_NAME: _ze_result_t = 2013265938;
pub const ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION: _ze_result_t = 2013265939;
pub const ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION: _ze_result_t = 2013265940;
pub const ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX: _ze_result_t = 2013265941;
pub const ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE: _ze_result_t = 2013265942;
pub const ZE_RESULT_ERROR_INVALID_KERNEL_ATTRIBUTE_VALUE: _ze_result_t = 2013265943;
pub const ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED: _ze_result_t = 2013265944;
pub const ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE: _ze_result_t = 2013265945;
pub const ZE_RESULT_ERROR_OVERLAPPING_REGIONS: _ze_result_t = 2013265946;
pub const ZE_RESULT_WARNING_ACTION_REQUIRED: _ze_result_t = 2013265947;
pub const ZE_RESULT_ERROR_INVALID_KERNEL_HANDLE: _ze_result_t = 2013265948;
pub const ZE_RESULT_ERROR_UNKNOWN: _ze_result_t = 2147483646;
pub const ZE_RESULT_FORCE_UINT32: _ze_result_t = 2147483647;
pub type _ze_result_t = ::std::os::raw::c_uint;
pub use self::_ze_result_t as ze_result_t;
pub const ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES: _ze_structure_type_t = 1;
pub const ZE_STRUCTURE_TYPE_DRIVER_IPC_PROPERTIES: _ze_structure_type_t = 2;
pub const ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES: _ze_structure_type_t = 3;
pub const ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES: _ze_structure_type_t = 4;
pub const ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES: _ze_structure_type_t = 5;
pub const ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES: _ze_structure_type_t = 6;
pub const ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES: _ze_structure_type_t = 7;
pub const ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES: _ze_structure_type_t = 8;
pub const ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES: _ze_structure_type_t = 9;
pub const ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES: _ze_structure_type_t = 10;
pub const ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES: _ze_structure_type_t = 11;
pub const ZE_STRUCTURE_TYPE_DEVICE_EXTERNAL_MEMORY_PROPERTIES: _ze_structure_type_t = 12;
pub const ZE_STRUCTURE_TYPE_CONTEXT_DESC: _ze_structure_type_t = 13;
pub const ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC: _ze_structure_type_t = 14;
pub const ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC: _ze_structure_type_t = 15;
pub const ZE_STRUCTURE_TYPE_EVENT_POOL_DESC: _ze_structure_type_t = 16;
pub const ZE_STRUCTURE_TYPE_EVENT_DESC: _ze_structure_type_t = 17;
pub const ZE_STRUCTURE_TYPE_FENCE_DESC: _ze_structure_type_t = 18;
pub const ZE_STRUCTURE_TYPE_IMAGE_DESC: _ze_structure_type_t = 19;
pub const ZE_STRUCTURE_TYPE_IMAGE_PROPERTIES: _ze_structure_type_t = 20;
pub const ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC: _ze_structure_type_t = 21;
pub const ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC: _ze_structure_type_t = 22;
pub const ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES: _ze_structure_type_t = 23;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC: _ze_structure_type_t = 24;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD: _ze_structure_type_t = 25;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD: _ze_structure_type_t = 26;
pub const ZE_STRUCTURE_TYPE_MODULE_DESC: _ze_structure_type_t = 27;
pub const ZE_STRUCTURE_TYPE_MODULE_PROPERTIES: _ze_structure_type_t = 28;
pub const ZE_STRUCTURE_TYPE_KERNEL_DESC: _ze_structure_type_t = 29;
pub const ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES: _ze_structure_type_t = 30;
pub const ZE_STRUCTURE_TYPE_SAMPLER_DESC: _ze_structure_type_t = 31;
pub const ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC: _ze_structure_type_t = 32;
pub const ZE_STRUCTURE_TYPE_KERNEL_PREFERRED_GROUP_SIZE_PROPERTIES: _ze_structure_type_t = 33;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_WIN32: _ze_structure_type_t = 34;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_WIN32: _ze_structure_type_t = 35;
pub const ZE_STRUCTURE_TYPE_DEVICE_RAYTRACING_EXT_PROPERTIES: _ze_structure_type_t = 65537;
pub const ZE_STRUCTURE_TYPE_RAYTRACING_MEM_ALLOC_EXT_DESC: _ze_structure_type_t = 65538;
pub const ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES: _ze_structure_type_t = 65539;
pub const ZE_STRUCTURE_TYPE_CACHE_RESERVATION_EXT_DESC: _ze_structure_type_t = 65540;
pub const ZE_STRUCTURE_TYPE_EU_COUNT_EXT: _ze_structure_type_t = 65541;
pub const ZE_STRUCTURE_TYPE_SRGB_EXT_DESC: _ze_structure_type_t = 65542;
pub const ZE_STRUCTURE_TYPE_LINKAGE_INSPECTION_EXT_DESC: _ze_structure_type_t = 65543;
pub const ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES: _ze_structure_type_t = 65544;
pub const ZE_STRUCTURE_TYPE_DRIVER_MEMORY_FREE_EXT_PROPERTIES: _ze_structure_type_t = 65545;
pub const ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC: _ze_structure_type_t = 65546;
pub const ZE_STRUCTURE_TYPE_MEMORY_COMPRESSION_HINTS_EXT_DESC: _ze_structure_type_t = 65547;
pub const ZE_STRUCTURE_TYPE_IMAGE_ALLOCATION_EXT_PROPERTIES: _ze_structure_type_t = 65548;
pub const ZE_STRUCTURE_TYPE_DEVICE_LUID_EXT_PROPERTIES: _ze_structure_type_t = 65549;
pub const ZE_STRUCTURE_TYPE_DEVICE_MEMORY_EXT_PROPERTIES: _ze_structure_type_t = 65550;
pub const ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT: _ze_structure_type_t = 65551;
pub const ZE_STRUCTURE_TYPE_IMAGE_VIEW_PLANAR_EXT_DESC: _ze_structure_type_t = 65552;
pub const ZE_STRUCTURE_TYPE_EVENT_QUERY_KERNEL_TIMESTAMPS_EXT_PROPERTIES: _ze_structure_type_t =
    65553;
pub const ZE_STRUCTURE_TYPE_EVENT_QUERY_KERNEL_TIMESTAMPS_RESULTS_EXT_PROPERTIES:
    _ze_structure_type_t = 65554;
pub const ZE_STRUCTURE_TYPE_KERNEL_MAX_GROUP_SIZE_EXT_PROPERTIES: _ze_structure_type_t = 65555;
pub const ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC: _ze_structure_type_t = 131073;
pub const ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC: _ze_structure_type_t = 131074;
pub const ZE_STRUCTURE_TYPE_SCHEDULING_HINT_EXP_PROPERTIES: _ze_structure_type_t = 131075;
pub const ZE_STRUCTURE_TYPE_SCHEDULING_HINT_EXP_DESC: _ze_structure_type_t = 131076;
pub const ZE_STRUCTURE_TYPE_IMAGE_VIEW_PLANAR_EXP_DESC: _ze_structure_type_t = 131077;
pub const ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2: _ze_structure_type_t = 131078;
pub const ZE_STRUCTURE_TYPE_IMAGE_MEMORY_EXP_PROPERTIES: _ze_structure_type_t = 131079;
pub const ZE_STRUCTURE_TYPE_POWER_SAVING_HINT_EXP_DESC: _ze_structure_type_t = 131080;
pub const ZE_STRUCTURE_TYPE_COPY_BANDWIDTH_EXP_PROPERTIES: _ze_structure_type_t = 131081;
pub const ZE_STRUCTURE_TYPE_DEVICE_P2P_BANDWIDTH_EXP_PROPERTIES: _ze_structure_type_t = 131082;
pub const ZE_STRUCTURE_TYPE_FABRIC_VERTEX_EXP_PROPERTIES: _ze_structure_type_t = 131083;
pub const ZE_STRUCTURE_TYPE_FABRIC_EDGE_EXP_PROPERTIES: _ze_structure_type_t = 131084;
pub const ZE_STRUCTURE_TYPE_MEMORY_SUB_ALLOCATIONS_EXP_PROPERTIES: _ze_structure_type_t = 131085;
pub const ZE_STRUCTURE_TYPE_RTAS_BUILDER_EXP_DESC: _ze_structure_type_t = 131086;
pub const ZE_STRUCTURE_TYPE_RTAS_BUILDER_BUILD_OP_EXP_DESC: _ze_structure_type_t = 131087;
pub const ZE_STRUCTURE_TYPE_RTAS_BUILDER_EXP_PROPERTIES: _ze_structure_type_t = 131088;
pub const ZE_STRUCTURE_TYPE_RTAS_PARALLEL_OPERATION_EXP_PROPERTIES: _ze_structure_type_t = 131089;
pub const ZE_STRUCTURE_TYPE_RTAS_DEVICE_EXP_PROPERTIES: _ze_structure_type_t = 131090;
pub const ZE_STRUCTURE_TYPE_RTAS_GEOMETRY_AABBS_EXP_CB_PARAMS: _ze_structure_type_t = 131091;
pub const ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC: _ze_structure_type_t = 131092;
pub const ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_PROPERTIES: _ze_structure_type_t = 131093;
pub const ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC: _ze_structure_type_t = 131094;
pub const ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_ID_EXP_DESC: _ze_structure_type_t = 131095;
pub const ZE_STRUCTURE_TYPE_MUTABLE_COMMANDS_EXP_DESC: _ze_structure_type_t = 131096;
pub const ZE_STRUCTURE_TYPE_MUTABLE_KERNEL_ARGUMENT_EXP_DESC: _ze_structure_type_t = 131097;
pub const ZE_STRUCTURE_TYPE_MUTABLE_GROUP_COUNT_EXP_DESC: _ze_structure_type_t = 131098;
pub const ZE_STRUCTURE_TYPE_MUTABLE_GROUP_SIZE_EXP_DESC: _ze_structure_type_t = 131099;
pub const ZE_STRUCTURE_TYPE_MUTABLE_GLOBAL_OFFSET_EXP_DESC: _ze_structure_type_t = 131100;
pub const ZE_STRUCTURE_TYPE_PITCHED_ALLOC_DEVICE_EXP_PROPERTIES: _ze_structure_type_t = 131101;
pub const ZE_STRUCTURE_TYPE_BINDLESS_IMAGE_EXP_DESC: _ze_structure_type_t = 131102;
pub const ZE_STRUCTURE_TYPE_PITCHED_IMAGE_EXP_DESC: _ze_structure_type_t = 131103;
pub const ZE_STRUCTURE_TYPE_MUTABLE_GRAPH_ARGUMENT_EXP_DESC: _ze_structure_type_t = 131104;
pub const ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC: _ze_structure_type_t = 131105;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_EXT_DESC: _ze_structure_type_t = 131106;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_WIN32_EXT_DESC: _ze_structure_type_t = 131107;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_FD_EXT_DESC: _ze_structure_type_t = 131108;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_EXT: _ze_structure_type_t = 131109;
pub const ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_WAIT_PARAMS_EXT: _ze_structure_type_t = 131110;
pub const ZE_STRUCTURE_TYPE_DRIVER_DDI_HANDLES_EXT_PROPERTIES: _ze_structure_type_t = 131111;
pub const ZE_STRUCTURE_TYPE_FORCE_UINT32: _ze_structure_type_t = 2147483647;
pub type _ze_structure_type_t = ::std::os::raw::c_uint;
pub use self::_ze_structure_type_t as ze_structure_type_t;
pub type ze_init_driver_type_desc_t = _ze_init_driver_type_desc_t;
pub type ze_driver_uuid_t = _ze_driver_uuid_t;
pub type ze_driver_properties_t = _ze_driver_properties_t;
pub type ze_driver_extension_properties_t = _ze_driver_extension_properties_t;
pub type ze_device_uuid_t = _ze_device_uuid_t;
pub type ze_device_properties_t = _ze_device_properties_t;
pub type ze_device_compute_properties_t = _ze_device_compute_properties_t;
pub type ze_native_kernel_uuid_t = _ze_native_kernel_uuid_t;
pub type ze_device_module_properties_t = _ze_device_module_properties_t;
pub type ze_command_queue_group_properties_t = _ze_command_queue_group_properties_t;
pub type ze_device_memory_properties_t = _ze_device_memory_properties_t;
pub type ze_device_memory_access_properties_t = _ze_device_memory_access_properties_t;
pub type ze_context_desc_t = _ze_context_desc_t;
pub type ze_command_queue_desc_t = _ze_command_queue_desc_t;
pub type ze_command_list_desc_t = _ze_command_list_desc_t;
pub type ze_copy_region_t = _ze_copy_region_t;
pub type ze_event_pool_desc_t = _ze_event_pool_desc_t;
pub type ze_event_desc_t = _ze_event_desc_t;
pub type ze_kernel_timestamp_data_t = _ze_kernel_timestamp_data_t;
pub type ze_kernel_timestamp_result_t = _ze_kernel_timestamp_result_t;
pub type ze_device_mem_alloc_desc_t = _ze_device_mem_alloc_desc_t;
pub type ze_host_mem_alloc_desc_t = _ze_host_mem_alloc_desc_t;
pub type ze_module_constants_t = _ze_module_constants_t;
pub type ze_module_desc_t = _ze_module_desc_t;
pub type ze_kernel_desc_t = _ze_kernel_desc_t;
pub type ze_kernel_uuid_t = _ze_kernel_uuid_t;
pub type ze_kernel_properties_t = _ze_kernel_properties_t;
pub type ze_group_count_t = _ze_group_count_t;
pub type ze_physical_mem_desc_t = _ze_physical_mem_desc_t;
pub type ze_relaxed_allocation_limits_exp_desc_t = _ze_relaxed_allocation_limits_exp_desc_t;
pub type ze_init_flags_t = u32;
pub const ZE_INIT_FLAG_GPU_ONLY: _ze_init_flag_t = 1;
pub const ZE_INIT_FLAG_VPU_ONLY: _ze_init_flag_t = 2;
pub const ZE_INIT_FLAG_FORCE_UINT32: _ze_init_flag_t = 2147483647;
pub type _ze_init_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_init_flag_t as ze_init_flag_t;
pub type ze_init_driver_type_flags_t = u32;
pub const ZE_INIT_DRIVER_TYPE_FLAG_GPU: _ze_init_driver_type_flag_t = 1;
pub const ZE_INIT_DRIVER_TYPE_FLAG_NPU: _ze_init_driver_type_flag_t = 2;
pub const ZE_INIT_DRIVER_TYPE_FLAG_FORCE_UINT32: _ze_init_driver_type_flag_t = 2147483647;
pub type _ze_init_driver_type_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_init_driver_type_flag_t as ze_init_driver_type_flag_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_init_driver_type_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub flags: ze_init_driver_type_flags_t,
}
impl Default for _ze_init_driver_type_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub const ZE_API_VERSION_1_0: _ze_api_version_t = 65536;
pub const ZE_API_VERSION_1_1: _ze_api_version_t = 65537;
pub const ZE_API_VERSION_1_2: _ze_api_version_t = 65538;
pub const ZE_API_VERSION_1_3: _ze_api_version_t = 65539;
pub const ZE_API_VERSION_1_4: _ze_api_version_t = 65540;
pub const ZE_API_VERSION_1_5: _ze_api_version_t = 65541;
pub const ZE_API_VERSION_1_6: _ze_api_version_t = 65542;
pub const ZE_API_VERSION_1_7: _ze_api_version_t = 65543;
pub const ZE_API_VERSION_1_8: _ze_api_version_t = 65544;
pub const ZE_API_VERSION_1_9: _ze_api_version_t = 65545;
pub const ZE_API_VERSION_1_10: _ze_api_version_t = 65546;
pub const ZE_API_VERSION_1_11: _ze_api_version_t = 65547;
pub const ZE_API_VERSION_1_12: _ze_api_version_t = 65548;
pub const ZE_API_VERSION_CURRENT: _ze_api_version_t = 65548;
pub const ZE_API_VERSION_FORCE_UINT32: _ze_api_version_t = 2147483647;
pub type _ze_api_version_t = ::std::os::raw::c_uint;
pub use self::_ze_api_version_t as ze_api_version_t;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct _ze_driver_uuid_t {
    pub id: [u8; 16usize],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_driver_properties_t {
    pub stype: ze_structure_type_t,
    pub pNext: *mut ::std::os::raw::c_void,
    pub uuid: ze_driver_uuid_t,
    pub driverVersion: u32,
}
impl Default for _ze_driver_properties_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_driver_extension_properties_t {
    pub name: [::std::os::raw::c_char; 256usize],
    pub version: u32,
}
impl Default for _ze_driver_extension_properties_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub const ZE_DEVICE_TYPE_GPU: _ze_device_type_t = 1;
pub const ZE_DEVICE_TYPE_CPU: _ze_device_type_t = 2;
pub const ZE_DEVICE_TYPE_FPGA: _ze_device_type_t = 3;
pub const ZE_DEVICE_TYPE_MCA: _ze_device_type_t = 4;
pub const ZE_DEVICE_TYPE_VPU: _ze_device_type_t = 5;
pub const ZE_DEVICE_TYPE_FORCE_UINT32: _ze_device_type_t = 2147483647;
pub type _ze_device_type_t = ::std::os::raw::c_uint;
pub use self::_ze_device_type_t as ze_device_type_t;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct _ze_device_uuid_t {
    pub id: [u8; 16usize],
}
pub type ze_device_property_flags_t = u32;
pub const ZE_DEVICE_PROPERTY_FLAG_INTEGRATED: _ze_device_property_flag_t = 1;
pub const ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE: _ze_device_property_flag_t = 2;
pub const ZE_DEVICE_PROPERTY_FLAG_ECC: _ze_device_property_flag_t = 4;
pub const ZE_DEVICE_PROPERTY_FLAG_ONDEMANDPAGING: _ze_device_property_flag_t = 8;
pub const ZE_DEVICE_PROPERTY_FLAG_FORCE_UINT32: _ze_device_property_flag_t = 2147483647;
pub type _ze_device_property_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_device_property_flag_t as ze_device_property_flag_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_device_properties_t {
    pub stype: ze_structure_type_t,
    pub pNext: *mut ::std::os::raw::c_void,
    pub type_: ze_device_type_t,
    pub vendorId: u32,
    pub deviceId: u32,
    pub flags: ze_device_property_flags_t,
    pub subdeviceId: u32,
    pub coreClockRate: u32,
    pub maxMemAllocSize: u64,
    pub maxHardwareContexts: u32,
    pub maxCommandQueuePriority: u32,
    pub numThreadsPerEU: u32,
    pub physicalEUSimdWidth: u32,
    pub numEUsPerSubslice: u32,
    pub numSubslicesPerSlice: u32,
    pub numSlices: u32,
    pub timerResolution: u64,
    pub timestampValidBits: u32,
    pub kernelTimestampValidBits: u32,
    pub uuid: ze_device_uuid_t,
    pub name: [::std::os::raw::c_char; 256usize],
}
impl Default for _ze_device_properties_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_device_compute_properties_t {
    pub stype: ze_structure_type_t,
    pub pNext: *mut ::std::os::raw::c_void,
    pub maxTotalGroupSize: u32,
    pub maxGroupSizeX: u32,
    pub maxGroupSizeY: u32,
    pub maxGroupSizeZ: u32,
    pub maxGroupCountX: u32,
    pub maxGroupCountY: u32,
    pub maxGroupCountZ: u32,
    pub maxSharedLocalMemory: u32,
    pub numSubGroupSizes: u32,
    pub subGroupSizes: [u32; 8usize],
}
impl Default for _ze_device_compute_properties_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct _ze_native_kernel_uuid_t {
    pub id: [u8; 16usize],
}
pub type ze_device_module_flags_t = u32;
pub type ze_device_fp_flags_t = u32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_device_module_properties_t {
    pub stype: ze_structure_type_t,
    pub pNext: *mut ::std::os::raw::c_void,
    pub spirvVersionSupported: u32,
    pub flags: ze_device_module_flags_t,
    pub fp16flags: ze_device_fp_flags_t,
    pub fp32flags: ze_device_fp_flags_t,
    pub fp64flags: ze_device_fp_flags_t,
    pub maxArgumentsSize: u32,
    pub printfBufferSize: u32,
    pub nativeKernelSupported: ze_native_kernel_uuid_t,
}
impl Default for _ze_device_module_properties_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_command_queue_group_property_flags_t = u32;
pub const ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE: _ze_command_queue_group_property_flag_t = 1;
pub const ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY: _ze_command_queue_group_property_flag_t = 2;
pub const ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS:
    _ze_command_queue_group_property_flag_t = 4;
pub const ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_METRICS: _ze_command_queue_group_property_flag_t = 8;
pub const ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_FORCE_UINT32:
    _ze_command_queue_group_property_flag_t = 2147483647;
pub type _ze_command_queue_group_property_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_command_queue_group_property_flag_t as ze_command_queue_group_property_flag_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_command_queue_group_properties_t {
    pub stype: ze_structure_type_t,
    pub pNext: *mut ::std::os::raw::c_void,
    pub flags: ze_command_queue_group_property_flags_t,
    pub maxMemoryFillPatternSize: usize,
    pub numQueues: u32,
}
impl Default for _ze_command_queue_group_properties_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_device_memory_property_flags_t = u32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_device_memory_properties_t {
    pub stype: ze_structure_type_t,
    pub pNext: *mut ::std::os::raw::c_void,
    pub flags: ze_device_memory_property_flags_t,
    pub maxClockRate: u32,
    pub maxBusWidth: u32,
    pub totalSize: u64,
    pub name: [::std::os::raw::c_char; 256usize],
}
impl Default for _ze_device_memory_properties_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_memory_access_cap_flags_t = u32;
pub const ZE_MEMORY_ACCESS_CAP_FLAG_RW: _ze_memory_access_cap_flag_t = 1;
pub const ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC: _ze_memory_access_cap_flag_t = 2;
pub const ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT: _ze_memory_access_cap_flag_t = 4;
pub const ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC: _ze_memory_access_cap_flag_t = 8;
pub const ZE_MEMORY_ACCESS_CAP_FLAG_FORCE_UINT32: _ze_memory_access_cap_flag_t = 2147483647;
pub type _ze_memory_access_cap_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_memory_access_cap_flag_t as ze_memory_access_cap_flag_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_device_memory_access_properties_t {
    pub stype: ze_structure_type_t,
    pub pNext: *mut ::std::os::raw::c_void,
    pub hostAllocCapabilities: ze_memory_access_cap_flags_t,
    pub deviceAllocCapabilities: ze_memory_access_cap_flags_t,
    pub sharedSingleDeviceAllocCapabilities: ze_memory_access_cap_flags_t,
    pub sharedCrossDeviceAllocCapabilities: ze_memory_access_cap_flags_t,
    pub sharedSystemAllocCapabilities: ze_memory_access_cap_flags_t,
}
impl Default for _ze_device_memory_access_properties_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_context_flags_t = u32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_context_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub flags: ze_context_flags_t,
}
impl Default for _ze_context_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_command_queue_flags_t = u32;
pub const ZE_COMMAND_QUEUE_FLAG_EXPLICIT_ONLY: _ze_command_queue_flag_t = 1;
pub const ZE_COMMAND_QUEUE_FLAG_IN_ORDER: _ze_command_queue_flag_t = 2;
pub const ZE_COMMAND_QUEUE_FLAG_FORCE_UINT32: _ze_command_queue_flag_t = 2147483647;
pub type _ze_command_queue_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_command_queue_flag_t as ze_command_queue_flag_t;
pub const ZE_COMMAND_QUEUE_MODE_DEFAULT: _ze_command_queue_mode_t = 0;
pub const ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS: _ze_command_queue_mode_t = 1;
pub const ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS: _ze_command_queue_mode_t = 2;
pub const ZE_COMMAND_QUEUE_MODE_FORCE_UINT32: _ze_command_queue_mode_t = 2147483647;
pub type _ze_command_queue_mode_t = ::std::os::raw::c_uint;
pub use self::_ze_command_queue_mode_t as ze_command_queue_mode_t;
pub const ZE_COMMAND_QUEUE_PRIORITY_NORMAL: _ze_command_queue_priority_t = 0;
pub const ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW: _ze_command_queue_priority_t = 1;
pub const ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH: _ze_command_queue_priority_t = 2;
pub const ZE_COMMAND_QUEUE_PRIORITY_FORCE_UINT32: _ze_command_queue_priority_t = 2147483647;
pub type _ze_command_queue_priority_t = ::std::os::raw::c_uint;
pub use self::_ze_command_queue_priority_t as ze_command_queue_priority_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_command_queue_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub ordinal: u32,
    pub index: u32,
    pub flags: ze_command_queue_flags_t,
    pub mode: ze_command_queue_mode_t,
    pub priority: ze_command_queue_priority_t,
}
impl Default for _ze_command_queue_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_command_list_flags_t = u32;
pub const ZE_COMMAND_LIST_FLAG_RELAXED_ORDERING: _ze_command_list_flag_t = 1;
pub const ZE_COMMAND_LIST_FLAG_MAXIMIZE_THROUGHPUT: _ze_command_list_flag_t = 2;
pub const ZE_COMMAND_LIST_FLAG_EXPLICIT_ONLY: _ze_command_list_flag_t = 4;
pub const ZE_COMMAND_LIST_FLAG_IN_ORDER: _ze_command_list_flag_t = 8;
pub const ZE_COMMAND_LIST_FLAG_EXP_CLONEABLE: _ze_command_list_flag_t = 16;
pub const ZE_COMMAND_LIST_FLAG_FORCE_UINT32: _ze_command_list_flag_t = 2147483647;
pub type _ze_command_list_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_command_list_flag_t as ze_command_list_flag_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_command_list_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub commandQueueGroupOrdinal: u32,
    pub flags: ze_command_list_flags_t,
}
impl Default for _ze_command_list_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct _ze_copy_region_t {
    pub originX: u32,
    pub originY: u32,
    pub originZ: u32,
    pub width: u32,
    pub height: u32,
    pub depth: u32,
}
pub type ze_event_pool_flags_t = u32;
pub const ZE_EVENT_POOL_FLAG_HOST_VISIBLE: _ze_event_pool_flag_t = 1;
pub const ZE_EVENT_POOL_FLAG_IPC: _ze_event_pool_flag_t = 2;
pub const ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP: _ze_event_pool_flag_t = 4;
pub const ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP: _ze_event_pool_flag_t = 8;
pub const ZE_EVENT_POOL_FLAG_FORCE_UINT32: _ze_event_pool_flag_t = 2147483647;
pub type _ze_event_pool_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_event_pool_flag_t as ze_event_pool_flag_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_event_pool_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub flags: ze_event_pool_flags_t,
    pub count: u32,
}
impl Default for _ze_event_pool_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_event_scope_flags_t = u32;
pub const ZE_EVENT_SCOPE_FLAG_SUBDEVICE: _ze_event_scope_flag_t = 1;
pub const ZE_EVENT_SCOPE_FLAG_DEVICE: _ze_event_scope_flag_t = 2;
pub const ZE_EVENT_SCOPE_FLAG_HOST: _ze_event_scope_flag_t = 4;
pub const ZE_EVENT_SCOPE_FLAG_FORCE_UINT32: _ze_event_scope_flag_t = 2147483647;
pub type _ze_event_scope_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_event_scope_flag_t as ze_event_scope_flag_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_event_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub index: u32,
    pub signal: ze_event_scope_flags_t,
    pub wait: ze_event_scope_flags_t,
}
impl Default for _ze_event_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct _ze_kernel_timestamp_data_t {
    pub kernelStart: u64,
    pub kernelEnd: u64,
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct _ze_kernel_timestamp_result_t {
    pub global: ze_kernel_timestamp_data_t,
    pub context: ze_kernel_timestamp_data_t,
}
pub type ze_device_mem_alloc_flags_t = u32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_device_mem_alloc_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub flags: ze_device_mem_alloc_flags_t,
    pub ordinal: u32,
}
impl Default for _ze_device_mem_alloc_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_host_mem_alloc_flags_t = u32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_host_mem_alloc_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub flags: ze_host_mem_alloc_flags_t,
}
impl Default for _ze_host_mem_alloc_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub const ZE_MODULE_FORMAT_IL_SPIRV: _ze_module_format_t = 0;
pub const ZE_MODULE_FORMAT_NATIVE: _ze_module_format_t = 1;
pub const ZE_MODULE_FORMAT_FORCE_UINT32: _ze_module_format_t = 2147483647;
pub type _ze_module_format_t = ::std::os::raw::c_uint;
pub use self::_ze_module_format_t as ze_module_format_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_module_constants_t {
    pub numConstants: u32,
    pub pConstantIds: *const u32,
    pub pConstantValues: *mut *const ::std::os::raw::c_void,
}
impl Default for _ze_module_constants_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_module_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub format: ze_module_format_t,
    pub inputSize: usize,
    pub pInputModule: *const u8,
    pub pBuildFlags: *const ::std::os::raw::c_char,
    pub pConstants: *const ze_module_constants_t,
}
impl Default for _ze_module_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_kernel_flags_t = u32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_kernel_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub flags: ze_kernel_flags_t,
    pub pKernelName: *const ::std::os::raw::c_char,
}
impl Default for _ze_kernel_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_kernel_indirect_access_flags_t = u32;
pub const ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST: _ze_kernel_indirect_access_flag_t = 1;
pub const ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE: _ze_kernel_indirect_access_flag_t = 2;
pub const ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED: _ze_kernel_indirect_access_flag_t = 4;
pub const ZE_KERNEL_INDIRECT_ACCESS_FLAG_FORCE_UINT32: _ze_kernel_indirect_access_flag_t =
    2147483647;
pub type _ze_kernel_indirect_access_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_kernel_indirect_access_flag_t as ze_kernel_indirect_access_flag_t;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct _ze_kernel_uuid_t {
    pub kid: [u8; 16usize],
    pub mid: [u8; 16usize],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_kernel_properties_t {
    pub stype: ze_structure_type_t,
    pub pNext: *mut ::std::os::raw::c_void,
    pub numKernelArgs: u32,
    pub requiredGroupSizeX: u32,
    pub requiredGroupSizeY: u32,
    pub requiredGroupSizeZ: u32,
    pub requiredNumSubGroups: u32,
    pub requiredSubgroupSize: u32,
    pub maxSubgroupSize: u32,
    pub maxNumSubgroups: u32,
    pub localMemSize: u32,
    pub privateMemSize: u32,
    pub spillMemSize: u32,
    pub uuid: ze_kernel_uuid_t,
}
impl Default for _ze_kernel_properties_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct _ze_group_count_t {
    pub groupCountX: u32,
    pub groupCountY: u32,
    pub groupCountZ: u32,
}
pub const ZE_MEMORY_ACCESS_ATTRIBUTE_NONE: _ze_memory_access_attribute_t = 0;
pub const ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE: _ze_memory_access_attribute_t = 1;
pub const ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY: _ze_memory_access_attribute_t = 2;
pub const ZE_MEMORY_ACCESS_ATTRIBUTE_FORCE_UINT32: _ze_memory_access_attribute_t = 2147483647;
pub type _ze_memory_access_attribute_t = ::std::os::raw::c_uint;
pub use self::_ze_memory_access_attribute_t as ze_memory_access_attribute_t;
pub type ze_physical_mem_flags_t = u32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_physical_mem_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub flags: ze_physical_mem_flags_t,
    pub size: usize,
}
impl Default for _ze_physical_mem_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type ze_relaxed_allocation_limits_exp_flags_t = u32;
pub const ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE: _ze_relaxed_allocation_limits_exp_flag_t =
    1;
pub const ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_FORCE_UINT32:
    _ze_relaxed_allocation_limits_exp_flag_t = 2147483647;
pub type _ze_relaxed_allocation_limits_exp_flag_t = ::std::os::raw::c_uint;
pub use self::_ze_relaxed_allocation_limits_exp_flag_t as ze_relaxed_allocation_limits_exp_flag_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _ze_relaxed_allocation_limits_exp_desc_t {
    pub stype: ze_structure_type_t,
    pub pNext: *const ::std::os::raw::c_void,
    pub flags: ze_relaxed_allocation_limits_exp_flags_t,
}
impl Default for _ze_relaxed_allocation_limits_exp_desc_t {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub struct Loader {
    __library: ::libloading::Library,
    pub zeInit:
        Result<unsafe extern "C" fn(flags: ze_init_flags_t) -> ze_result_t, ::libloading::Error>,
    pub zeDriverGet: Result<
        unsafe extern "C" fn(pCount: *mut u32, phDrivers: *mut ze_driver_handle_t) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeInitDrivers: Result<
        unsafe extern "C" fn(
            pCount: *mut u32,
            phDrivers: *mut ze_driver_handle_t,
            desc: *mut ze_init_driver_type_desc_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDriverGetApiVersion: Result<
        unsafe extern "C" fn(
            hDriver: ze_driver_handle_t,
            version: *mut ze_api_version_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDriverGetProperties: Result<
        unsafe extern "C" fn(
            hDriver: ze_driver_handle_t,
            pDriverProperties: *mut ze_driver_properties_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDriverGetExtensionProperties: Result<
        unsafe extern "C" fn(
            hDriver: ze_driver_handle_t,
            pCount: *mut u32,
            pExtensionProperties: *mut ze_driver_extension_properties_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDeviceGet: Result<
        unsafe extern "C" fn(
            hDriver: ze_driver_handle_t,
            pCount: *mut u32,
            phDevices: *mut ze_device_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDeviceGetProperties: Result<
        unsafe extern "C" fn(
            hDevice: ze_device_handle_t,
            pDeviceProperties: *mut ze_device_properties_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDeviceGetComputeProperties: Result<
        unsafe extern "C" fn(
            hDevice: ze_device_handle_t,
            pComputeProperties: *mut ze_device_compute_properties_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDeviceGetModuleProperties: Result<
        unsafe extern "C" fn(
            hDevice: ze_device_handle_t,
            pModuleProperties: *mut ze_device_module_properties_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDeviceGetCommandQueueGroupProperties: Result<
        unsafe extern "C" fn(
            hDevice: ze_device_handle_t,
            pCount: *mut u32,
            pCommandQueueGroupProperties: *mut ze_command_queue_group_properties_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDeviceGetMemoryProperties: Result<
        unsafe extern "C" fn(
            hDevice: ze_device_handle_t,
            pCount: *mut u32,
            pMemProperties: *mut ze_device_memory_properties_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeDeviceGetMemoryAccessProperties: Result<
        unsafe extern "C" fn(
            hDevice: ze_device_handle_t,
            pMemAccessProperties: *mut ze_device_memory_access_properties_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeContextCreate: Result<
        unsafe extern "C" fn(
            hDriver: ze_driver_handle_t,
            desc: *const ze_context_desc_t,
            phContext: *mut ze_context_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeContextDestroy: Result<
        unsafe extern "C" fn(hContext: ze_context_handle_t) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListCreate: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            hDevice: ze_device_handle_t,
            desc: *const ze_command_list_desc_t,
            phCommandList: *mut ze_command_list_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListCreateImmediate: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            hDevice: ze_device_handle_t,
            altdesc: *const ze_command_queue_desc_t,
            phCommandList: *mut ze_command_list_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListDestroy: Result<
        unsafe extern "C" fn(hCommandList: ze_command_list_handle_t) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListClose: Result<
        unsafe extern "C" fn(hCommandList: ze_command_list_handle_t) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListReset: Result<
        unsafe extern "C" fn(hCommandList: ze_command_list_handle_t) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListHostSynchronize: Result<
        unsafe extern "C" fn(hCommandList: ze_command_list_handle_t, timeout: u64) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListAppendBarrier: Result<
        unsafe extern "C" fn(
            hCommandList: ze_command_list_handle_t,
            hSignalEvent: ze_event_handle_t,
            numWaitEvents: u32,
            phWaitEvents: *mut ze_event_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListAppendMemoryCopy: Result<
        unsafe extern "C" fn(
            hCommandList: ze_command_list_handle_t,
            dstptr: *mut ::std::os::raw::c_void,
            srcptr: *const ::std::os::raw::c_void,
            size: usize,
            hSignalEvent: ze_event_handle_t,
            numWaitEvents: u32,
            phWaitEvents: *mut ze_event_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListAppendMemoryFill: Result<
        unsafe extern "C" fn(
            hCommandList: ze_command_list_handle_t,
            ptr: *mut ::std::os::raw::c_void,
            pattern: *const ::std::os::raw::c_void,
            pattern_size: usize,
            size: usize,
            hSignalEvent: ze_event_handle_t,
            numWaitEvents: u32,
            phWaitEvents: *mut ze_event_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListAppendMemoryCopyRegion: Result<
        unsafe extern "C" fn(
            hCommandList: ze_command_list_handle_t,
            dstptr: *mut ::std::os::raw::c_void,
            dstRegion: *const ze_copy_region_t,
            dstPitch: u32,
            dstSlicePitch: u32,
            srcptr: *const ::std::os::raw::c_void,
            srcRegion: *const ze_copy_region_t,
            srcPitch: u32,
            srcSlicePitch: u32,
            hSignalEvent: ze_event_handle_t,
            numWaitEvents: u32,
            phWaitEvents: *mut ze_event_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeEventPoolCreate: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            desc: *const ze_event_pool_desc_t,
            numDevices: u32,
            phDevices: *mut ze_device_handle_t,
            phEventPool: *mut ze_event_pool_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeEventPoolDestroy: Result<
        unsafe extern "C" fn(hEventPool: ze_event_pool_handle_t) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeEventCreate: Result<
        unsafe extern "C" fn(
            hEventPool: ze_event_pool_handle_t,
            desc: *const ze_event_desc_t,
            phEvent: *mut ze_event_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeEventDestroy:
        Result<unsafe extern "C" fn(hEvent: ze_event_handle_t) -> ze_result_t, ::libloading::Error>,
    pub zeCommandListAppendWaitOnEvents: Result<
        unsafe extern "C" fn(
            hCommandList: ze_command_list_handle_t,
            numEvents: u32,
            phEvents: *mut ze_event_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeEventHostSynchronize: Result<
        unsafe extern "C" fn(hEvent: ze_event_handle_t, timeout: u64) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeEventQueryStatus:
        Result<unsafe extern "C" fn(hEvent: ze_event_handle_t) -> ze_result_t, ::libloading::Error>,
    pub zeEventHostReset:
        Result<unsafe extern "C" fn(hEvent: ze_event_handle_t) -> ze_result_t, ::libloading::Error>,
    pub zeEventQueryKernelTimestamp: Result<
        unsafe extern "C" fn(
            hEvent: ze_event_handle_t,
            dstptr: *mut ze_kernel_timestamp_result_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeMemAllocShared: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            device_desc: *const ze_device_mem_alloc_desc_t,
            host_desc: *const ze_host_mem_alloc_desc_t,
            size: usize,
            alignment: usize,
            hDevice: ze_device_handle_t,
            pptr: *mut *mut ::std::os::raw::c_void,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeMemAllocDevice: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            device_desc: *const ze_device_mem_alloc_desc_t,
            size: usize,
            alignment: usize,
            hDevice: ze_device_handle_t,
            pptr: *mut *mut ::std::os::raw::c_void,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeMemAllocHost: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            host_desc: *const ze_host_mem_alloc_desc_t,
            size: usize,
            alignment: usize,
            pptr: *mut *mut ::std::os::raw::c_void,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeMemFree: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            ptr: *mut ::std::os::raw::c_void,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeModuleCreate: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            hDevice: ze_device_handle_t,
            desc: *const ze_module_desc_t,
            phModule: *mut ze_module_handle_t,
            phBuildLog: *mut ze_module_build_log_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeModuleDestroy: Result<
        unsafe extern "C" fn(hModule: ze_module_handle_t) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeModuleBuildLogDestroy: Result<
        unsafe extern "C" fn(hModuleBuildLog: ze_module_build_log_handle_t) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeModuleBuildLogGetString: Result<
        unsafe extern "C" fn(
            hModuleBuildLog: ze_module_build_log_handle_t,
            pSize: *mut usize,
            pBuildLog: *mut ::std::os::raw::c_char,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeModuleGetGlobalPointer: Result<
        unsafe extern "C" fn(
            hModule: ze_module_handle_t,
            pGlobalName: *const ::std::os::raw::c_char,
            pSize: *mut usize,
            pptr: *mut *mut ::std::os::raw::c_void,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeKernelCreate: Result<
        unsafe extern "C" fn(
            hModule: ze_module_handle_t,
            desc: *const ze_kernel_desc_t,
            phKernel: *mut ze_kernel_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeKernelDestroy: Result<
        unsafe extern "C" fn(hKernel: ze_kernel_handle_t) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeKernelSetGroupSize: Result<
        unsafe extern "C" fn(
            hKernel: ze_kernel_handle_t,
            groupSizeX: u32,
            groupSizeY: u32,
            groupSizeZ: u32,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeKernelSetArgumentValue: Result<
        unsafe extern "C" fn(
            hKernel: ze_kernel_handle_t,
            argIndex: u32,
            argSize: usize,
            pArgValue: *const ::std::os::raw::c_void,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeKernelSetIndirectAccess: Result<
        unsafe extern "C" fn(
            hKernel: ze_kernel_handle_t,
            flags: ze_kernel_indirect_access_flags_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeKernelGetProperties: Result<
        unsafe extern "C" fn(
            hKernel: ze_kernel_handle_t,
            pKernelProperties: *mut ze_kernel_properties_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListAppendLaunchKernel: Result<
        unsafe extern "C" fn(
            hCommandList: ze_command_list_handle_t,
            hKernel: ze_kernel_handle_t,
            pLaunchFuncArgs: *const ze_group_count_t,
            hSignalEvent: ze_event_handle_t,
            numWaitEvents: u32,
            phWaitEvents: *mut ze_event_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeVirtualMemReserve: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            pStart: *const ::std::os::raw::c_void,
            size: usize,
            pptr: *mut *mut ::std::os::raw::c_void,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeVirtualMemFree: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            ptr: *const ::std::os::raw::c_void,
            size: usize,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeVirtualMemQueryPageSize: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            hDevice: ze_device_handle_t,
            size: usize,
            pagesize: *mut usize,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zePhysicalMemCreate: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            hDevice: ze_device_handle_t,
            desc: *mut ze_physical_mem_desc_t,
            phPhysicalMemory: *mut ze_physical_mem_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zePhysicalMemDestroy: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            hPhysicalMemory: ze_physical_mem_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeVirtualMemMap: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            ptr: *const ::std::os::raw::c_void,
            size: usize,
            hPhysicalMemory: ze_physical_mem_handle_t,
            offset: usize,
            access: ze_memory_access_attribute_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeVirtualMemUnmap: Result<
        unsafe extern "C" fn(
            hContext: ze_context_handle_t,
            ptr: *const ::std::os::raw::c_void,
            size: usize,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
    pub zeCommandListImmediateAppendCommandListsExp: Result<
        unsafe extern "C" fn(
            hCommandListImmediate: ze_command_list_handle_t,
            numCommandLists: u32,
            phCommandLists: *mut ze_command_list_handle_t,
            hSignalEvent: ze_event_handle_t,
            numWaitEvents: u32,
            phWaitEvents: *mut ze_event_handle_t,
        ) -> ze_result_t,
        ::libloading::Error,
    >,
}
impl Loader {
    pub unsafe fn new<P>(path: P) -> Result<Self, ::libloading::Error>
    where
        P: AsRef<::std::ffi::OsStr>,
    {
        let path = path.as_ref();
        let library = ::libloading::Library::new(path)?;
        Self::from_library(library)
    }
    pub unsafe fn from_library<L>(library: L) -> Result<Self, ::libloading::Error>
    where
        L: Into<::libloading::Library>,
    {
        let __library = library.into();
        let zeInit = __library.get(b"zeInit\0").map(|sym| *sym);
        let zeDriverGet = __library.get(b"zeDriverGet\0").map(|sym| *sym);
        let zeInitDrivers = __library.get(b"zeInitDrivers\0").map(|sym| *sym);
        let zeDriverGetApiVersion = __library.get(b"zeDriverGetApiVersion\0").map(|sym| *sym);
        let zeDriverGetProperties = __library.get(b"zeDriverGetProperties\0").map(|sym| *sym);
        let zeDriverGetExtensionProperties =
            __library.get(b"zeDriverGetExtensionProperties\0").map(|sym| *sym);
        let zeDeviceGet = __library.get(b"zeDeviceGet\0").map(|sym| *sym);
        let zeDeviceGetProperties = __library.get(b"zeDeviceGetProperties\0").map(|sym| *sym);
        let zeDeviceGetComputeProperties =
            __library.get(b"zeDeviceGetComputeProperties\0").map(|sym| *sym);
        let zeDeviceGetModuleProperties =
            __library.get(b"zeDeviceGetModuleProperties\0").map(|sym| *sym);
        let zeDeviceGetCommandQueueGroupProperties =
            __library.get(b"zeDeviceGetCommandQueueGroupProperties\0").map(|sym| *sym);
        let zeDeviceGetMemoryProperties =
            __library.get(b"zeDeviceGetMemoryProperties\0").map(|sym| *sym);
        let zeDeviceGetMemoryAccessProperties =
            __library.get(b"zeDeviceGetMemoryAccessProperties\0").map(|sym| *sym);
        let zeContextCreate = __library.get(b"zeContextCreate\0").map(|sym| *sym);
        let zeContextDestroy = __library.get(b"zeContextDestroy\0").map(|sym| *sym);
        let zeCommandListCreate = __library.get(b"zeCommandListCreate\0").map(|sym| *sym);
        let zeCommandListCreateImmediate =
            __library.get(b"zeCommandListCreateImmediate\0").map(|sym| *sym);
        let zeCommandListDestroy = __library.get(b"zeCommandListDestroy\0").map(|sym| *sym);
        let zeCommandListClose = __library.get(b"zeCommandListClose\0").map(|sym| *sym);
        let zeCommandListReset = __library.get(b"zeCommandListReset\0").map(|sym| *sym);
        let zeCommandListHostSynchronize =
            __library.get(b"zeCommandListHostSynchronize\0").map(|sym| *sym);
        let zeCommandListAppendBarrier =
            __library.get(b"zeCommandListAppendBarrier\0").map(|sym| *sym);
        let zeCommandListAppendMemoryCopy =
            __library.get(b"zeCommandListAppendMemoryCopy\0").map(|sym| *sym);
        let zeCommandListAppendMemoryFill =
            __library.get(b"zeCommandListAppendMemoryFill\0").map(|sym| *sym);
        let zeCommandListAppendMemoryCopyRegion =
            __library.get(b"zeCommandListAppendMemoryCopyRegion\0").map(|sym| *sym);
        let zeEventPoolCreate = __library.get(b"zeEventPoolCreate\0").map(|sym| *sym);
        let zeEventPoolDestroy = __library.get(b"zeEventPoolDestroy\0").map(|sym| *sym);
        let zeEventCreate = __library.get(b"zeEventCreate\0").map(|sym| *sym);
        let zeEventDestroy = __library.get(b"zeEventDestroy\0").map(|sym| *sym);
        let zeCommandListAppendWaitOnEvents =
            __library.get(b"zeCommandListAppendWaitOnEvents\0").map(|sym| *sym);
        let zeEventHostSynchronize = __library.get(b"zeEventHostSynchronize\0").map(|sym| *sym);
        let zeEventQueryStatus = __library.get(b"zeEventQueryStatus\0").map(|sym| *sym);
        let zeEventHostReset = __library.get(b"zeEventHostReset\0").map(|sym| *sym);
        let zeEventQueryKernelTimestamp =
            __library.get(b"zeEventQueryKernelTimestamp\0").map(|sym| *sym);
        let zeMemAllocShared = __library.get(b"zeMemAllocShared\0").map(|sym| *sym);
        let zeMemAllocDevice = __library.get(b"zeMemAllocDevice\0").map(|sym| *sym);
        let zeMemAllocHost = __library.get(b"zeMemAllocHost\0").map(|sym| *sym);
        let zeMemFree = __library.get(b"zeMemFree\0").map(|sym| *sym);
        let zeModuleCreate = __library.get(b"zeModuleCreate\0").map(|sym| *sym);
        let zeModuleDestroy = __library.get(b"zeModuleDestroy\0").map(|sym| *sym);
        let zeModuleBuildLogDestroy = __library.get(b"zeModuleBuildLogDestroy\0").map(|sym| *sym);
        let zeModuleBuildLogGetString =
            __library.get(b"zeModuleBuildLogGetString\0").map(|sym| *sym);
        let zeModuleGetGlobalPointer = __library.get(b"zeModuleGetGlobalPointer\0").map(|sym| *sym);
        let zeKernelCreate = __library.get(b"zeKernelCreate\0").map(|sym| *sym);
        let zeKernelDestroy = __library.get(b"zeKernelDestroy\0").map(|sym| *sym);
        let zeKernelSetGroupSize = __library.get(b"zeKernelSetGroupSize\0").map(|sym| *sym);
        let zeKernelSetArgumentValue = __library.get(b"zeKernelSetArgumentValue\0").map(|sym| *sym);
        let zeKernelSetIndirectAccess =
            __library.get(b"zeKernelSetIndirectAccess\0").map(|sym| *sym);
        let zeKernelGetProperties = __library.get(b"zeKernelGetProperties\0").map(|sym| *sym);
        let zeCommandListAppendLaunchKernel =
            __library.get(b"zeCommandListAppendLaunchKernel\0").map(|sym| *sym);
        let zeVirtualMemReserve = __library.get(b"zeVirtualMemReserve\0").map(|sym| *sym);
        let zeVirtualMemFree = __library.get(b"zeVirtualMemFree\0").map(|sym| *sym);
        let zeVirtualMemQueryPageSize =
            __library.get(b"zeVirtualMemQueryPageSize\0").map(|sym| *sym);
        let zePhysicalMemCreate = __library.get(b"zePhysicalMemCreate\0").map(|sym| *sym);
        let zePhysicalMemDestroy = __library.get(b"zePhysicalMemDestroy\0").map(|sym| *sym);
        let zeVirtualMemMap = __library.get(b"zeVirtualMemMap\0").map(|sym| *sym);
        let zeVirtualMemUnmap = __library.get(b"zeVirtualMemUnmap\0").map(|sym| *sym);
        let zeCommandListImmediateAppendCommandListsExp =
            __library.get(b"zeCommandListImmediateAppendCommandListsExp\0").map(|sym| *sym);
        Ok(Loader {
            __library,
            zeInit,
            zeDriverGet,
            zeInitDrivers,
            zeDriverGetApiVersion,
            zeDriverGetProperties,
            zeDriverGetExtensionProperties,
            zeDeviceGet,
            zeDeviceGetProperties,
            zeDeviceGetComputeProperties,
            zeDeviceGetModuleProperties,
            zeDeviceGetCommandQueueGroupProperties,
            zeDeviceGetMemoryProperties,
            zeDeviceGetMemoryAccessProperties,
            zeContextCreate,
            zeContextDestroy,
            zeCommandListCreate,
            zeCommandListCreateImmediate,
            zeCommandListDestroy,
            zeCommandListClose,
            zeCommandListReset,
            zeCommandListHostSynchronize,
            zeCommandListAppendBarrier,
            zeCommandListAppendMemoryCopy,
            zeCommandListAppendMemoryFill,
            zeCommandListAppendMemoryCopyRegion,
            zeEventPoolCreate,
            zeEventPoolDestroy,
            zeEventCreate,
            zeEventDestroy,
            zeCommandListAppendWaitOnEvents,
            zeEventHostSynchronize,
            zeEventQueryStatus,
            zeEventHostReset,
            zeEventQueryKernelTimestamp,
            zeMemAllocShared,
            zeMemAllocDevice,
            zeMemAllocHost,
            zeMemFree,
            zeModuleCreate,
            zeModuleDestroy,
            zeModuleBuildLogDestroy,
            zeModuleBuildLogGetString,
            zeModuleGetGlobalPointer,
            zeKernelCreate,
            zeKernelDestroy,
            zeKernelSetGroupSize,
            zeKernelSetArgumentValue,
            zeKernelSetIndirectAccess,
            zeKernelGetProperties,
            zeCommandListAppendLaunchKernel,
            zeVirtualMemReserve,
            zeVirtualMemFree,
            zeVirtualMemQueryPageSize,
            zePhysicalMemCreate,
            zePhysicalMemDestroy,
            zeVirtualMemMap,
            zeVirtualMemUnmap,
            zeCommandListImmediateAppendCommandListsExp,
        })
    }
    pub unsafe fn zeInit(&self, flags: ze_init_flags_t) -> ze_result_t {
        (self.zeInit.as_ref().expect("Expected function, got error."))(flags)
    }
    pub unsafe fn zeDriverGet(
        &self,
        pCount: *mut u32,
        phDrivers: *mut ze_driver_handle_t,
    ) -> ze_result_t {
        (self.zeDriverGet.as_ref().expect("Expected function, got error."))(pCount, phDrivers)
    }
    pub unsafe fn zeInitDrivers(
        &self,
        pCount: *mut u32,
        phDrivers: *mut ze_driver_handle_t,
        desc: *mut ze_init_driver_type_desc_t,
    ) -> ze_result_t {
        (self.zeInitDrivers.as_ref().expect("Expected function, got error."))(
            pCount, phDrivers, desc,
        )
    }
    pub unsafe fn zeDriverGetApiVersion(
        &self,
        hDriver: ze_driver_handle_t,
        version: *mut ze_api_version_t,
    ) -> ze_result_t {
        (self.zeDriverGetApiVersion.as_ref().expect("Expected function, got error."))(
            hDriver, version,
        )
    }
    pub unsafe fn zeDriverGetProperties(
        &self,
        hDriver: ze_driver_handle_t,
        pDriverProperties: *mut ze_driver_properties_t,
    ) -> ze_result_t {
        (self.zeDriverGetProperties.as_ref().expect("Expected function, got error."))(
            hDriver,
            pDriverProperties,
        )
    }
    pub unsafe fn zeDriverGetExtensionProperties(
        &self,
        hDriver: ze_driver_handle_t,
        pCount: *mut u32,
        pExtensionProperties: *mut ze_driver_extension_properties_t,
    ) -> ze_result_t {
        (self.zeDriverGetExtensionProperties.as_ref().expect("Expected function, got error."))(
            hDriver,
            pCount,
            pExtensionProperties,
        )
    }
    pub unsafe fn zeDeviceGet(
        &self,
        hDriver: ze_driver_handle_t,
        pCount: *mut u32,
        phDevices: *mut ze_device_handle_t,
    ) -> ze_result_t {
        (self.zeDeviceGet.as_ref().expect("Expected function, got error."))(
            hDriver, pCount, phDevices,
        )
    }
    pub unsafe fn zeDeviceGetProperties(
        &self,
        hDevice: ze_device_handle_t,
        pDeviceProperties: *mut ze_device_properties_t,
    ) -> ze_result_t {
        (self.zeDeviceGetProperties.as_ref().expect("Expected function, got error."))(
            hDevice,
            pDeviceProperties,
        )
    }
    pub unsafe fn zeDeviceGetComputeProperties(
        &self,
        hDevice: ze_device_handle_t,
        pComputeProperties: *mut ze_device_compute_properties_t,
    ) -> ze_result_t {
        (self.zeDeviceGetComputeProperties.as_ref().expect("Expected function, got error."))(
            hDevice,
            pComputeProperties,
        )
    }
    pub unsafe fn zeDeviceGetModuleProperties(
        &self,
        hDevice: ze_device_handle_t,
        pModuleProperties: *mut ze_device_module_properties_t,
    ) -> ze_result_t {
        (self.zeDeviceGetModuleProperties.as_ref().expect("Expected function, got error."))(
            hDevice,
            pModuleProperties,
        )
    }
    pub unsafe fn zeDeviceGetCommandQueueGroupProperties(
        &self,
        hDevice: ze_device_handle_t,
        pCount: *mut u32,
        pCommandQueueGroupProperties: *mut ze_command_queue_group_properties_t,
    ) -> ze_result_t {
        (self
            .zeDeviceGetCommandQueueGroupProperties
            .as_ref()
            .expect("Expected function, got error."))(
            hDevice, pCount, pCommandQueueGroupProperties
        )
    }
    pub unsafe fn zeDeviceGetMemoryProperties(
        &self,
        hDevice: ze_device_handle_t,
        pCount: *mut u32,
        pMemProperties: *mut ze_device_memory_properties_t,
    ) -> ze_result_t {
        (self.zeDeviceGetMemoryProperties.as_ref().expect("Expected function, got error."))(
            hDevice,
            pCount,
            pMemProperties,
        )
    }
    pub unsafe fn zeDeviceGetMemoryAccessProperties(
        &self,
        hDevice: ze_device_handle_t,
        pMemAccessProperties: *mut ze_device_memory_access_properties_t,
    ) -> ze_result_t {
        (self.zeDeviceGetMemoryAccessProperties.as_ref().expect("Expected function, got error."))(
            hDevice,
            pMemAccessProperties,
        )
    }
    pub unsafe fn zeContextCreate(
        &self,
        hDriver: ze_driver_handle_t,
        desc: *const ze_context_desc_t,
        phContext: *mut ze_context_handle_t,
    ) -> ze_result_t {
        (self.zeContextCreate.as_ref().expect("Expected function, got error."))(
            hDriver, desc, phContext,
        )
    }
    pub unsafe fn zeContextDestroy(&self, hContext: ze_context_handle_t) -> ze_result_t {
        (self.zeContextDestroy.as_ref().expect("Expected function, got error."))(hContext)
    }
    pub unsafe fn zeCommandListCreate(
        &self,
        hContext: ze_context_handle_t,
        hDevice: ze_device_handle_t,
        desc: *const ze_command_list_desc_t,
        phCommandList: *mut ze_command_list_handle_t,
    ) -> ze_result_t {
        (self.zeCommandListCreate.as_ref().expect("Expected function, got error."))(
            hContext,
            hDevice,
            desc,
            phCommandList,
        )
    }
    pub unsafe fn zeCommandListCreateImmediate(
        &self,
        hContext: ze_context_handle_t,
        hDevice: ze_device_handle_t,
        altdesc: *const ze_command_queue_desc_t,
        phCommandList: *mut ze_command_list_handle_t,
    ) -> ze_result_t {
        (self.zeCommandListCreateImmediate.as_ref().expect("Expected function, got error."))(
            hContext,
            hDevice,
            altdesc,
            phCommandList,
        )
    }
    pub unsafe fn zeCommandListDestroy(
        &self,
        hCommandList: ze_command_list_handle_t,
    ) -> ze_result_t {
        (self.zeCommandListDestroy.as_ref().expect("Expected function, got error."))(hCommandList)
    }
    pub unsafe fn zeCommandListClose(&self, hCommandList: ze_command_list_handle_t) -> ze_result_t {
        (self.zeCommandListClose.as_ref().expect("Expected function, got error."))(hCommandList)
    }
    pub unsafe fn zeCommandListReset(&self, hCommandList: ze_command_list_handle_t) -> ze_result_t {
        (self.zeCommandListReset.as_ref().expect("Expected function, got error."))(hCommandList)
    }
    pub unsafe fn zeCommandListHostSynchronize(
        &self,
        hCommandList: ze_command_list_handle_t,
        timeout: u64,
    ) -> ze_result_t {
        (self.zeCommandListHostSynchronize.as_ref().expect("Expected function, got error."))(
            hCommandList,
            timeout,
        )
    }
    pub unsafe fn zeCommandListAppendBarrier(
        &self,
        hCommandList: ze_command_list_handle_t,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t {
        (self.zeCommandListAppendBarrier.as_ref().expect("Expected function, got error."))(
            hCommandList,
            hSignalEvent,
            numWaitEvents,
            phWaitEvents,
        )
    }
    pub unsafe fn zeCommandListAppendMemoryCopy(
        &self,
        hCommandList: ze_command_list_handle_t,
        dstptr: *mut ::std::os::raw::c_void,
        srcptr: *const ::std::os::raw::c_void,
        size: usize,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t {
        (self.zeCommandListAppendMemoryCopy.as_ref().expect("Expected function, got error."))(
            hCommandList,
            dstptr,
            srcptr,
            size,
            hSignalEvent,
            numWaitEvents,
            phWaitEvents,
        )
    }
    pub unsafe fn zeCommandListAppendMemoryFill(
        &self,
        hCommandList: ze_command_list_handle_t,
        ptr: *mut ::std::os::raw::c_void,
        pattern: *const ::std::os::raw::c_void,
        pattern_size: usize,
        size: usize,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t {
        (self.zeCommandListAppendMemoryFill.as_ref().expect("Expected function, got error."))(
            hCommandList,
            ptr,
            pattern,
            pattern_size,
            size,
            hSignalEvent,
            numWaitEvents,
            phWaitEvents,
        )
    }
    pub unsafe fn zeCommandListAppendMemoryCopyRegion(
        &self,
        hCommandList: ze_command_list_handle_t,
        dstptr: *mut ::std::os::raw::c_void,
        dstRegion: *const ze_copy_region_t,
        dstPitch: u32,
        dstSlicePitch: u32,
        srcptr: *const ::std::os::raw::c_void,
        srcRegion: *const ze_copy_region_t,
        srcPitch: u32,
        srcSlicePitch: u32,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t {
        (self.zeCommandListAppendMemoryCopyRegion.as_ref().expect("Expected function, got error."))(
            hCommandList,
            dstptr,
            dstRegion,
            dstPitch,
            dstSlicePitch,
            srcptr,
            srcRegion,
            srcPitch,
            srcSlicePitch,
            hSignalEvent,
            numWaitEvents,
            phWaitEvents,
        )
    }
    pub unsafe fn zeEventPoolCreate(
        &self,
        hContext: ze_context_handle_t,
        desc: *const ze_event_pool_desc_t,
        numDevices: u32,
        phDevices: *mut ze_device_handle_t,
        phEventPool: *mut ze_event_pool_handle_t,
    ) -> ze_result_t {
        (self.zeEventPoolCreate.as_ref().expect("Expected function, got error."))(
            hContext,
            desc,
            numDevices,
            phDevices,
            phEventPool,
        )
    }
    pub unsafe fn zeEventPoolDestroy(&self, hEventPool: ze_event_pool_handle_t) -> ze_result_t {
        (self.zeEventPoolDestroy.as_ref().expect("Expected function, got error."))(hEventPool)
    }
    pub unsafe fn zeEventCreate(
        &self,
        hEventPool: ze_event_pool_handle_t,
        desc: *const ze_event_desc_t,
        phEvent: *mut ze_event_handle_t,
    ) -> ze_result_t {
        (self.zeEventCreate.as_ref().expect("Expected function, got error."))(
            hEventPool, desc, phEvent,
        )
    }
    pub unsafe fn zeEventDestroy(&self, hEvent: ze_event_handle_t) -> ze_result_t {
        (self.zeEventDestroy.as_ref().expect("Expected function, got error."))(hEvent)
    }
    pub unsafe fn zeCommandListAppendWaitOnEvents(
        &self,
        hCommandList: ze_command_list_handle_t,
        numEvents: u32,
        phEvents: *mut ze_event_handle_t,
    ) -> ze_result_t {
        (self.zeCommandListAppendWaitOnEvents.as_ref().expect("Expected function, got error."))(
            hCommandList,
            numEvents,
            phEvents,
        )
    }
    pub unsafe fn zeEventHostSynchronize(
        &self,
        hEvent: ze_event_handle_t,
        timeout: u64,
    ) -> ze_result_t {
        (self.zeEventHostSynchronize.as_ref().expect("Expected function, got error."))(
            hEvent, timeout,
        )
    }
    pub unsafe fn zeEventQueryStatus(&self, hEvent: ze_event_handle_t) -> ze_result_t {
        (self.zeEventQueryStatus.as_ref().expect("Expected function, got error."))(hEvent)
    }
    pub unsafe fn zeEventHostReset(&self, hEvent: ze_event_handle_t) -> ze_result_t {
        (self.zeEventHostReset.as_ref().expect("Expected function, got error."))(hEvent)
    }
    pub unsafe fn zeEventQueryKernelTimestamp(
        &self,
        hEvent: ze_event_handle_t,
        dstptr: *mut ze_kernel_timestamp_result_t,
    ) -> ze_result_t {
        (self.zeEventQueryKernelTimestamp.as_ref().expect("Expected function, got error."))(
            hEvent, dstptr,
        )
    }
    pub unsafe fn zeMemAllocShared(
        &self,
        hContext: ze_context_handle_t,
        device_desc: *const ze_device_mem_alloc_desc_t,
        host_desc: *const ze_host_mem_alloc_desc_t,
        size: usize,
        alignment: usize,
        hDevice: ze_device_handle_t,
        pptr: *mut *mut ::std::os::raw::c_void,
    ) -> ze_result_t {
        (self.zeMemAllocShared.as_ref().expect("Expected function, got error."))(
            hContext,
            device_desc,
            host_desc,
            size,
            alignment,
            hDevice,
            pptr,
        )
    }
    pub unsafe fn zeMemAllocDevice(
        &self,
        hContext: ze_context_handle_t,
        device_desc: *const ze_device_mem_alloc_desc_t,
        size: usize,
        alignment: usize,
        hDevice: ze_device_handle_t,
        pptr: *mut *mut ::std::os::raw::c_void,
    ) -> ze_result_t {
        (self.zeMemAllocDevice.as_ref().expect("Expected function, got error."))(
            hContext,
            device_desc,
            size,
            alignment,
            hDevice,
            pptr,
        )
    }
    pub unsafe fn zeMemAllocHost(
        &self,
        hContext: ze_context_handle_t,
        host_desc: *const ze_host_mem_alloc_desc_t,
        size: usize,
        alignment: usize,
        pptr: *mut *mut ::std::os::raw::c_void,
    ) -> ze_result_t {
        (self.zeMemAllocHost.as_ref().expect("Expected function, got error."))(
            hContext, host_desc, size, alignment, pptr,
        )
    }
    pub unsafe fn zeMemFree(
        &self,
        hContext: ze_context_handle_t,
        ptr: *mut ::std::os::raw::c_void,
    ) -> ze_result_t {
        (self.zeMemFree.as_ref().expect("Expected function, got error."))(hContext, ptr)
    }
    pub unsafe fn zeModuleCreate(
        &self,
        hContext: ze_context_handle_t,
        hDevice: ze_device_handle_t,
        desc: *const ze_module_desc_t,
        phModule: *mut ze_module_handle_t,
        phBuildLog: *mut ze_module_build_log_handle_t,
    ) -> ze_result_t {
        (self.zeModuleCreate.as_ref().expect("Expected function, got error."))(
            hContext, hDevice, desc, phModule, phBuildLog,
        )
    }
    pub unsafe fn zeModuleDestroy(&self, hModule: ze_module_handle_t) -> ze_result_t {
        (self.zeModuleDestroy.as_ref().expect("Expected function, got error."))(hModule)
    }
    pub unsafe fn zeModuleBuildLogDestroy(
        &self,
        hModuleBuildLog: ze_module_build_log_handle_t,
    ) -> ze_result_t {
        (self.zeModuleBuildLogDestroy.as_ref().expect("Expected function, got error."))(
            hModuleBuildLog,
        )
    }
    pub unsafe fn zeModuleBuildLogGetString(
        &self,
        hModuleBuildLog: ze_module_build_log_handle_t,
        pSize: *mut usize,
        pBuildLog: *mut ::std::os::raw::c_char,
    ) -> ze_result_t {
        (self.zeModuleBuildLogGetString.as_ref().expect("Expected function, got error."))(
            hModuleBuildLog,
            pSize,
            pBuildLog,
        )
    }
    pub unsafe fn zeModuleGetGlobalPointer(
        &self,
        hModule: ze_module_handle_t,
        pGlobalName: *const ::std::os::raw::c_char,
        pSize: *mut usize,
        pptr: *mut *mut ::std::os::raw::c_void,
    ) -> ze_result_t {
        (self.zeModuleGetGlobalPointer.as_ref().expect("Expected function, got error."))(
            hModule,
            pGlobalName,
            pSize,
            pptr,
        )
    }
    pub unsafe fn zeKernelCreate(
        &self,
        hModule: ze_module_handle_t,
        desc: *const ze_kernel_desc_t,
        phKernel: *mut ze_kernel_handle_t,
    ) -> ze_result_t {
        (self.zeKernelCreate.as_ref().expect("Expected function, got error."))(
            hModule, desc, phKernel,
        )
    }
    pub unsafe fn zeKernelDestroy(&self, hKernel: ze_kernel_handle_t) -> ze_result_t {
        (self.zeKernelDestroy.as_ref().expect("Expected function, got error."))(hKernel)
    }
    pub unsafe fn zeKernelSetGroupSize(
        &self,
        hKernel: ze_kernel_handle_t,
        groupSizeX: u32,
        groupSizeY: u32,
        groupSizeZ: u32,
    ) -> ze_result_t {
        (self.zeKernelSetGroupSize.as_ref().expect("Expected function, got error."))(
            hKernel, groupSizeX, groupSizeY, groupSizeZ,
        )
    }
    pub unsafe fn zeKernelSetArgumentValue(
        &self,
        hKernel: ze_kernel_handle_t,
        argIndex: u32,
        argSize: usize,
        pArgValue: *const ::std::os::raw::c_void,
    ) -> ze_result_t {
        (self.zeKernelSetArgumentValue.as_ref().expect("Expected function, got error."))(
            hKernel, argIndex, argSize, pArgValue,
        )
    }
    pub unsafe fn zeKernelSetIndirectAccess(
        &self,
        hKernel: ze_kernel_handle_t,
        flags: ze_kernel_indirect_access_flags_t,
    ) -> ze_result_t {
        (self.zeKernelSetIndirectAccess.as_ref().expect("Expected function, got error."))(
            hKernel, flags,
        )
    }
    pub unsafe fn zeKernelGetProperties(
        &self,
        hKernel: ze_kernel_handle_t,
        pKernelProperties: *mut ze_kernel_properties_t,
    ) -> ze_result_t {
        (self.zeKernelGetProperties.as_ref().expect("Expected function, got error."))(
            hKernel,
            pKernelProperties,
        )
    }
    pub unsafe fn zeCommandListAppendLaunchKernel(
        &self,
        hCommandList: ze_command_list_handle_t,
        hKernel: ze_kernel_handle_t,
        pLaunchFuncArgs: *const ze_group_count_t,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t {
        (self.zeCommandListAppendLaunchKernel.as_ref().expect("Expected function, got error."))(
            hCommandList,
            hKernel,
            pLaunchFuncArgs,
            hSignalEvent,
            numWaitEvents,
            phWaitEvents,
        )
    }
    pub unsafe fn zeVirtualMemReserve(
        &self,
        hContext: ze_context_handle_t,
        pStart: *const ::std::os::raw::c_void,
        size: usize,
        pptr: *mut *mut ::std::os::raw::c_void,
    ) -> ze_result_t {
        (self.zeVirtualMemReserve.as_ref().expect("Expected function, got error."))(
            hContext, pStart, size, pptr,
        )
    }
    pub unsafe fn zeVirtualMemFree(
        &self,
        hContext: ze_context_handle_t,
        ptr: *const ::std::os::raw::c_void,
        size: usize,
    ) -> ze_result_t {
        (self.zeVirtualMemFree.as_ref().expect("Expected function, got error."))(
            hContext, ptr, size,
        )
    }
    pub unsafe fn zeVirtualMemQueryPageSize(
        &self,
        hContext: ze_context_handle_t,
        hDevice: ze_device_handle_t,
        size: usize,
        pagesize: *mut usize,
    ) -> ze_result_t {
        (self.zeVirtualMemQueryPageSize.as_ref().expect("Expected function, got error."))(
            hContext, hDevice, size, pagesize,
        )
    }
    pub unsafe fn zePhysicalMemCreate(
        &self,
        hContext: ze_context_handle_t,
        hDevice: ze_device_handle_t,
        desc: *mut ze_physical_mem_desc_t,
        phPhysicalMemory: *mut ze_physical_mem_handle_t,
    ) -> ze_result_t {
        (self.zePhysicalMemCreate.as_ref().expect("Expected function, got error."))(
            hContext,
            hDevice,
            desc,
            phPhysicalMemory,
        )
    }
    pub unsafe fn zePhysicalMemDestroy(
        &self,
        hContext: ze_context_handle_t,
        hPhysicalMemory: ze_physical_mem_handle_t,
    ) -> ze_result_t {
        (self.zePhysicalMemDestroy.as_ref().expect("Expected function, got error."))(
            hContext,
            hPhysicalMemory,
        )
    }
    pub unsafe fn zeVirtualMemMap(
        &self,
        hContext: ze_context_handle_t,
        ptr: *const ::std::os::raw::c_void,
        size: usize,
        hPhysicalMemory: ze_physical_mem_handle_t,
        offset: usize,
        access: ze_memory_access_attribute_t,
    ) -> ze_result_t {
        (self.zeVirtualMemMap.as_ref().expect("Expected function, got error."))(
            hContext,
            ptr,
            size,
            hPhysicalMemory,
            offset,
            access,
        )
    }
    pub unsafe fn zeVirtualMemUnmap(
        &self,
        hContext: ze_context_handle_t,
        ptr: *const ::std::os::raw::c_void,
        size: usize,
    ) -> ze_result_t {
        (self.zeVirtualMemUnmap.as_ref().expect("Expected function, got error."))(
            hContext, ptr, size,
        )
    }
    pub unsafe fn zeCommandListImmediateAppendCommandListsExp(
        &self,
        hCommandListImmediate: ze_command_list_handle_t,
        numCommandLists: u32,
        phCommandLists: *mut ze_command_list_handle_t,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t {
        (self
            .zeCommandListImmediateAppendCommandListsExp
            .as_ref()
            .expect("Expected function, got error."))(
            hCommandListImmediate,
            numCommandLists,
            phCommandLists,
            hSignalEvent,
            numWaitEvents,
            phWaitEvents,
        )
    }
}
