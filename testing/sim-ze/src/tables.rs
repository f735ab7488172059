//! The tables through which Intel's loader finds a driver's functions.

use crate::code::{INVALID_NULL_POINTER, UNSUPPORTED_VERSION};
use crate::driver::version_one;
use crate::exports;
use offload_sim::Out;

/// A function's index in its table, its address, and the minor version that brought it.
struct Slot(usize, *const (), u32);

/// Leaves alone the slots that the face has nothing for, which a loader has set to null.
///
/// # Safety
/// The table is as long as that version's.
unsafe fn fill(version: u32, table: Out<*const ()>, slots: &[Slot]) -> u32 {
    if table.is_null() {
        return INVALID_NULL_POINTER;
    }
    if version >> 16 != 1 {
        return UNSUPPORTED_VERSION;
    }
    for &Slot(index, function, _) in slots.iter().filter(|slot| version >= version_one(slot.2)) {
        // SAFETY: the caller guarantees that the table has every slot of its version.
        unsafe { table.at(index) }.offer(function);
    }
    0
}

macro_rules! tables {
    ($($name:ident { $($index:literal = $function:ident $(since $minor:literal)?),* })*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(version: u32, table: Out<*const ()>) -> u32 {
            let slots = [$(Slot($index, exports::$function as *const (), 0 $(+ $minor)?)),*];
            // SAFETY: the loader passes a table that is as long as that of `version`.
            unsafe { fill(version, table, &slots) }
        }
    )*};
}

tables! {
    zeGetGlobalProcAddrTable { 0 = zeInit, 1 = zeInitDrivers since 10 }
    zeGetDriverProcAddrTable {
        0 = zeDriverGet, 1 = zeDriverGetApiVersion, 2 = zeDriverGetProperties,
        4 = zeDriverGetExtensionProperties
    }
    zeGetDeviceProcAddrTable {
        0 = zeDeviceGet, 2 = zeDeviceGetProperties, 3 = zeDeviceGetComputeProperties,
        4 = zeDeviceGetModuleProperties, 5 = zeDeviceGetCommandQueueGroupProperties,
        6 = zeDeviceGetMemoryProperties, 7 = zeDeviceGetMemoryAccessProperties,
        12 = zeDeviceCanAccessPeer, 13 = zeDeviceGetStatus
    }
    zeGetContextProcAddrTable { 0 = zeContextCreate, 1 = zeContextDestroy, 2 = zeContextGetStatus }
    zeGetCommandListProcAddrTable {
        0 = zeCommandListCreate, 1 = zeCommandListCreateImmediate, 2 = zeCommandListDestroy,
        3 = zeCommandListClose, 4 = zeCommandListReset, 6 = zeCommandListAppendBarrier,
        8 = zeCommandListAppendMemoryCopy, 9 = zeCommandListAppendMemoryFill,
        10 = zeCommandListAppendMemoryCopyRegion, 18 = zeCommandListAppendSignalEvent,
        19 = zeCommandListAppendWaitOnEvents, 20 = zeCommandListAppendEventReset,
        22 = zeCommandListAppendLaunchKernel, 28 = zeCommandListHostSynchronize since 6
    }
    zeGetCommandListExpProcAddrTable { 1 = zeCommandListImmediateAppendCommandListsExp since 9 }
    zeGetMemProcAddrTable {
        0 = zeMemAllocShared, 1 = zeMemAllocDevice, 2 = zeMemAllocHost, 3 = zeMemFree
    }
    zeGetEventPoolProcAddrTable { 0 = zeEventPoolCreate, 1 = zeEventPoolDestroy }
    zeGetEventProcAddrTable {
        0 = zeEventCreate, 1 = zeEventDestroy, 2 = zeEventHostSignal, 3 = zeEventHostSynchronize,
        4 = zeEventQueryStatus, 5 = zeEventHostReset, 6 = zeEventQueryKernelTimestamp
    }
    zeGetModuleProcAddrTable {
        0 = zeModuleCreate, 1 = zeModuleDestroy, 3 = zeModuleGetNativeBinary,
        4 = zeModuleGetGlobalPointer
    }
    zeGetModuleBuildLogProcAddrTable { 0 = zeModuleBuildLogDestroy, 1 = zeModuleBuildLogGetString }
    zeGetKernelProcAddrTable {
        0 = zeKernelCreate, 1 = zeKernelDestroy, 3 = zeKernelSetGroupSize,
        4 = zeKernelSuggestGroupSize, 6 = zeKernelSetArgumentValue, 7 = zeKernelSetIndirectAccess,
        10 = zeKernelGetProperties
    }
    zeGetPhysicalMemProcAddrTable { 0 = zePhysicalMemCreate, 1 = zePhysicalMemDestroy }
    zeGetVirtualMemProcAddrTable {
        0 = zeVirtualMemReserve, 1 = zeVirtualMemFree, 2 = zeVirtualMemQueryPageSize,
        3 = zeVirtualMemMap, 4 = zeVirtualMemUnmap
    }
}

// A loader turns down a driver that lacks any of the tables that it knows.
tables! {
    zeGetRTASBuilderExpProcAddrTable {} zeGetRTASParallelOperationExpProcAddrTable {}
    zeGetDriverExpProcAddrTable {} zeGetDeviceExpProcAddrTable {} zeGetCommandQueueProcAddrTable {}
    zeGetImageProcAddrTable {} zeGetImageExpProcAddrTable {}
    zeGetMemExpProcAddrTable {} zeGetFenceProcAddrTable {} zeGetEventExpProcAddrTable {}
    zeGetKernelExpProcAddrTable {} zeGetSamplerProcAddrTable {} zeGetFabricVertexExpProcAddrTable {}
    zeGetFabricEdgeExpProcAddrTable {} zetGetMetricProgrammableExpProcAddrTable {}
    zetGetMetricTracerExpProcAddrTable {} zetGetMetricDecoderExpProcAddrTable {}
    zetGetDeviceProcAddrTable {} zetGetDeviceExpProcAddrTable {} zetGetContextProcAddrTable {}
    zetGetCommandListProcAddrTable {} zetGetModuleProcAddrTable {} zetGetKernelProcAddrTable {}
    zetGetMetricProcAddrTable {} zetGetMetricExpProcAddrTable {} zetGetMetricGroupProcAddrTable {}
    zetGetMetricGroupExpProcAddrTable {} zetGetMetricStreamerProcAddrTable {}
    zetGetMetricQueryPoolProcAddrTable {} zetGetMetricQueryProcAddrTable {}
    zetGetTracerExpProcAddrTable {} zetGetDebugProcAddrTable {} zesGetGlobalProcAddrTable {}
    zesGetDeviceProcAddrTable {} zesGetDeviceExpProcAddrTable {} zesGetDriverProcAddrTable {}
    zesGetDriverExpProcAddrTable {} zesGetOverclockProcAddrTable {} zesGetSchedulerProcAddrTable {}
    zesGetPerformanceFactorProcAddrTable {} zesGetPowerProcAddrTable {}
    zesGetFrequencyProcAddrTable {} zesGetEngineProcAddrTable {} zesGetStandbyProcAddrTable {}
    zesGetFirmwareProcAddrTable {} zesGetFirmwareExpProcAddrTable {} zesGetMemoryProcAddrTable {}
    zesGetFabricPortProcAddrTable {} zesGetTemperatureProcAddrTable {} zesGetPsuProcAddrTable {}
    zesGetFanProcAddrTable {} zesGetLedProcAddrTable {} zesGetRasProcAddrTable {}
    zesGetRasExpProcAddrTable {} zesGetDiagnosticsProcAddrTable {}
    zesGetVFManagementExpProcAddrTable {}
}
