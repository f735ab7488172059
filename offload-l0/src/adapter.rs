//! What a device is, and which ways of working its driver has.

use crate::calls::{Handle, list, text, typed, ze};
use level_zero_sys::*;
use offload_hal::{DeviceClass, ImageFormat, Properties, Result};
use offload_stream::{Limits, PlanePitch};
use std::{ffi::CStr, fmt, sync::Arc};

const INTEL: u32 = 0x8086;
/// Release 23.43, or 1.3.27642. It has in-order lists, though it reports an API that lacks them.
const INTEL_WITH_IN_ORDER_LISTS: u32 = 0x0103_0000 + 27_642;

const MODULE_FLAG_FP64: ze_device_module_flags_t = 1 << 1;
const MODULE_FLAG_INT64_ATOMICS: ze_device_module_flags_t = 1 << 2;

pub(crate) struct Adapter {
    pub(crate) loader: Arc<Loader>,
    pub(crate) driver: Handle<_ze_driver_handle_t>,
    pub(crate) device: Handle<_ze_device_handle_t>,
    pub(crate) properties: Properties,
    pub(crate) features: Features,
}

#[derive(Debug, Default)]
pub(crate) struct Features {
    /// The group of queues that runs kernels.
    pub(crate) compute_group: u32,
    pub(crate) limits: Limits,
    /// Otherwise commands only start in order, and are chained by events.
    pub(crate) in_order_lists: bool,
    /// An immediate list can execute a regular one, which graphs need.
    pub(crate) appends_lists: bool,
    /// Anything larger needs the relaxed limits.
    pub(crate) plain_allocation_bytes: u64,
    /// The shared kind is the driver's shared memory. Otherwise it is host memory.
    pub(crate) has_shared_memory: bool,
    pub(crate) has_doubles: bool,
    pub(crate) has_long_atomics: bool,
    pub(crate) nanoseconds_per_tick: f64,
    pub(crate) timestamp_bits: u32,
}

impl Adapter {
    /// One that cannot be described is listed with the reason.
    ///
    /// # Safety
    /// The handles are the loader's.
    pub(crate) unsafe fn new(
        loader: &Arc<Loader>,
        driver: ze_driver_handle_t,
        device: ze_device_handle_t,
    ) -> Arc<Self> {
        let mut adapter = Self {
            loader: Arc::clone(loader),
            driver: Handle(driver),
            device: Handle(device),
            properties: Properties::new("unknown", DeviceClass::IntegratedGpu, 0),
            features: Features::default(),
        };
        let described = adapter.describe().and_then(|()| adapter.describe_memory_and_extensions());
        if let Err(why) = described.and_then(|()| adapter.describe_launches()) {
            adapter.properties.unusable = Some(why.to_string());
        }
        Arc::new(adapter)
    }

    fn describe(&mut self) -> Result<()> {
        let Self { loader, properties, features, .. } = self;
        let mut version = 0;
        let mut driver = typed!(ze_driver_properties_t, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
        // SAFETY: both are writable.
        unsafe {
            ze!(loader, zeDriverGetApiVersion, self.driver.0, &raw mut version)?;
            ze!(loader, zeDriverGetProperties, self.driver.0, &raw mut driver)?;
        }
        // The newer type gives the timer in ticks a second, and the older in whole nanoseconds a tick.
        let is_exact = version >= ZE_API_VERSION_1_2;
        let stype = match is_exact {
            true => ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2,
            false => ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES,
        };
        let mut found = typed!(ze_device_properties_t, stype);
        // SAFETY: `found` is writable.
        unsafe { ze!(loader, zeDeviceGetProperties, self.device.0, &raw mut found) }?;

        properties.name = text(&found.name);
        if found.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED == 0 {
            properties.class = DeviceClass::DiscreteGpu;
        }
        (properties.vendor_id, properties.uuid) = (found.vendorId, Some(found.uuid.id));
        properties.vendor = if found.vendorId == INTEL { "Intel".into() } else { String::new() };
        properties.driver_version = format!("{}.{}", version >> 16, version & 0xffff);
        (properties.subgroup_threads, properties.clock_mhz) =
            (found.physicalEUSimdWidth, found.coreClockRate);
        properties.architecture = format!("{:#06x}", found.deviceId);
        properties.image_formats = vec![ImageFormat::LevelZero];
        properties.compute_units = found.numSlices.saturating_mul(found.numSubslicesPerSlice);
        properties.copies_by_address = true;
        properties.timing = found.timerResolution > 0 && found.kernelTimestampValidBits > 0;
        let resolution = found.timerResolution as f64;
        features.nanoseconds_per_tick = if is_exact { 1e9 / resolution } else { resolution };
        features.timestamp_bits = found.kernelTimestampValidBits;
        features.plain_allocation_bytes = found.maxMemAllocSize;
        // Kernels are compiled for up to 32 lanes a hardware thread.
        let factors = [found.numEUsPerSubslice, found.numThreadsPerEU, 32];
        properties.resident_threads =
            factors.into_iter().fold(properties.compute_units, u32::saturating_mul);
        let is_ahead = found.vendorId == INTEL && driver.driverVersion >= INTEL_WITH_IN_ORDER_LISTS;
        features.in_order_lists = (version >= ZE_API_VERSION_1_7 || is_ahead)
            && loader.zeCommandListHostSynchronize.is_ok();
        Ok(())
    }

    fn describe_memory_and_extensions(&mut self) -> Result<()> {
        let (loader, driver, device) = (&self.loader, self.driver.0, self.device.0);
        let bank =
            typed!(ze_device_memory_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
        let mut access = typed!(
            ze_device_memory_access_properties_t,
            ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES
        );
        // SAFETY: `access` is writable, and `list` passes room for the count.
        let (banks, extensions) = unsafe {
            ze!(loader, zeDeviceGetMemoryAccessProperties, device, &raw mut access)?;
            (
                list(bank, |count, all| {
                    ze!(loader, zeDeviceGetMemoryProperties, device, count, all)
                })?,
                list(ze_driver_extension_properties_t::default(), |count, all| {
                    ze!(loader, zeDriverGetExtensionProperties, driver, count, all)
                })?,
            )
        };
        let total = banks.iter().map(|bank| bank.totalSize).fold(0, u64::saturating_add);
        let has =
            |name: &CStr| extensions.iter().any(|it| text(&it.name) == name.to_string_lossy());
        self.features.appends_lists = has(ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME)
            && loader.zeCommandListImmediateAppendCommandListsExp.is_ok()
            && self.features.in_order_lists;
        self.properties.memory_bytes = total;
        self.properties.max_allocation_bytes = match has(ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME) {
            true => total,
            false => self.features.plain_allocation_bytes,
        };
        let shared = access.sharedSingleDeviceAllocCapabilities;
        let is_concurrent = shared & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT != 0;
        // Host memory never migrates, so it serves better than shared memory that moves as a whole.
        // But an atomic on it ends the process where the device has none.
        let host_serves = access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC != 0;
        self.features.has_shared_memory = is_concurrent || !host_serves && shared != 0;
        self.properties.shared_memory_moves_whole =
            self.features.has_shared_memory && !is_concurrent;
        Ok(())
    }

    fn describe_launches(&mut self) -> Result<()> {
        let Self { loader, properties, features, device: Handle(device), .. } = self;
        let mut limits =
            typed!(ze_device_compute_properties_t, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
        let mut modules =
            typed!(ze_device_module_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
        let group = typed!(
            ze_command_queue_group_properties_t,
            ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES
        );
        // SAFETY: both are writable, and `list` passes room for the count.
        let groups = unsafe {
            ze!(loader, zeDeviceGetComputeProperties, *device, &raw mut limits)?;
            ze!(loader, zeDeviceGetModuleProperties, *device, &raw mut modules)?;
            list(group, |count, all| {
                ze!(loader, zeDeviceGetCommandQueueGroupProperties, *device, count, all)
            })?
        };
        let counts = [limits.maxGroupCountX, limits.maxGroupCountY, limits.maxGroupCountZ];
        properties.max_grid = counts.map(|count| count.min(i32::MAX as u32));
        properties.max_block = [limits.maxGroupSizeX, limits.maxGroupSizeY, limits.maxGroupSizeZ];
        properties.max_block_threads = limits.maxTotalGroupSize;
        // Intel's driver computes global sizes in 32 bits.
        properties.max_axis_threads = u32::MAX.into();
        properties.max_block_memory = limits.maxSharedLocalMemory;
        properties.max_argument_bytes = modules.maxArgumentsSize as usize;
        features.has_doubles = modules.flags & MODULE_FLAG_FP64 != 0;
        features.has_long_atomics = modules.flags & MODULE_FLAG_INT64_ATOMICS != 0;
        let computes = |flags| flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE != 0;
        match (0..).zip(groups).find(|(_, group)| computes(group.flags)) {
            Some((ordinal, group)) => {
                features.compute_group = ordinal;
                features.limits = transfer_limits(&group, features.in_order_lists);
            }
            None => properties.unusable = Some("it has no queue that runs kernels".into()),
        }
        Ok(())
    }
}

fn transfer_limits(group: &ze_command_queue_group_properties_t, in_order_lists: bool) -> Limits {
    // For each fill of a longer pattern, Intel's driver of 2022 keeps about 9 KiB for good.
    let longest = if in_order_lists { 128 } else { 1 };
    Limits {
        longest_pattern: group.maxMemoryFillPatternSize.min(longest),
        longest_pitched_pattern: 0,
        max_pitch: u32::MAX.into(),
        // A region's sizes and pitches have 32 bits, so a driver may compute its offsets in as many.
        max_span: u32::MAX.into(),
        planes: PlanePitch::Bytes,
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adapter").field(&self.properties.name).field(&self.features).finish()
    }
}
