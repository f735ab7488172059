//! What a physical device offers, and whether that is enough.

use crate::features::{Features, float_modes};
use crate::memory_types::MemoryTypes;
use crate::restrictions::Restrictions;
use crate::spirv::MAX_ARGUMENT_BYTES;
use ash::vk;
use offload_hal::{DeviceClass, ImageFormat, MemoryKind, Properties};

#[derive(Clone)]
pub(crate) struct Adapter {
    pub(crate) physical: vk::PhysicalDevice,
    pub(crate) properties: Properties,
    pub(crate) limits: vk::PhysicalDeviceLimits,
    pub(crate) features: Features,
    pub(crate) memory_types: MemoryTypes,
    pub(crate) family_index: u32,
    pub(crate) family: vk::QueueFamilyProperties,
    pub(crate) restrictions: Restrictions,
}

fn why_unusable(version: u32, features: &Features, has_compute_queue: bool) -> Option<String> {
    let (major, minor) = (vk::api_version_major(version), vk::api_version_minor(version));
    match features.missing() {
        _ if version < vk::API_VERSION_1_2 => {
            Some(format!("it has Vulkan {major}.{minor}, and 1.2 is needed"))
        }
        missing if !missing.is_empty() => Some(format!("it lacks {}", missing.join(" and "))),
        _ => (!has_compute_queue).then(|| "it has no compute queue".into()),
    }
}

/// A buffer may have a lower limit than the memory behind it. Only newer drivers state one.
///
/// # Safety
/// `physical` is a device of `instance`.
unsafe fn largest_buffer(instance: &ash::Instance, physical: vk::PhysicalDevice) -> u64 {
    let is_wanted = |it: &vk::ExtensionProperties| {
        it.extension_name_as_c_str() == Ok(ash::khr::maintenance4::NAME)
    };
    let mut stated = vk::PhysicalDeviceMaintenance4Properties::default().max_buffer_size(u64::MAX);
    // SAFETY: the device is the instance's, and is asked only if it has the extension.
    unsafe {
        if instance.enumerate_device_extension_properties(physical).iter().flatten().any(is_wanted)
        {
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut stated);
            instance.get_physical_device_properties2(physical, &mut all);
        }
    }
    stated.max_buffer_size
}

impl Adapter {
    /// # Safety
    /// `physical` is a device of `instance`.
    pub(crate) unsafe fn inspect(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        restrictions: &Restrictions,
    ) -> Self {
        let (mut v1_1, mut features) =
            (vk::PhysicalDeviceVulkan11Properties::default(), Features::default());
        // SAFETY: the caller guarantees that the device is the instance's. Newer structures are asked
        // only of a device that has them.
        let (core, memory, families) = unsafe {
            let core = instance.get_physical_device_properties(physical);
            if core.api_version >= vk::API_VERSION_1_2 {
                let mut v1_2 = vk::PhysicalDeviceVulkan12Properties::default();
                let mut all = vk::PhysicalDeviceProperties2::default()
                    .push_next(&mut v1_1)
                    .push_next(&mut v1_2);
                instance.get_physical_device_properties2(physical, &mut all);
                features = Features::of(instance, physical, v1_1.subgroup_supported_operations);
                features.float_modes = float_modes(&v1_2);
            }
            let families = instance.get_physical_device_queue_family_properties(physical);
            (core, instance.get_physical_device_memory_properties(physical), families)
        };
        if restrictions.no_byte_access {
            features.remove_byte_access();
        }
        features.hide(restrictions.hidden_features);
        // A family without graphics is not held up by a desktop's drawing.
        let computing =
            (0..).zip(families).filter(|(_, it)| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let family =
            computing.min_by_key(|(_, it)| it.queue_flags.contains(vk::QueueFlags::GRAPHICS));
        let class = match core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU | vk::PhysicalDeviceType::VIRTUAL_GPU => {
                DeviceClass::DiscreteGpu
            }
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceClass::IntegratedGpu,
            _ => DeviceClass::Emulated,
        };
        let shares_host_memory = class != DeviceClass::DiscreteGpu && !restrictions.discrete_memory;
        let memory_types = MemoryTypes::new(&memory, shares_host_memory);
        let (_, heap) = memory_types.choose(MemoryKind::Device, u32::MAX).unwrap_or_default();

        let largest_heap =
            memory.memory_heaps_as_slice().iter().map(|heap| heap.size).max().unwrap_or(0);

        let mut limits = core.limits;
        limits.max_push_constants_size =
            limits.max_push_constants_size.min(restrictions.push_constant_bytes);
        limits.max_memory_allocation_count =
            limits.max_memory_allocation_count.min(restrictions.allocations);
        limits.max_compute_work_group_count = [0, 1, 2]
            .map(|axis| limits.max_compute_work_group_count[axis].min(restrictions.groups[axis]));

        let name = core.device_name_as_c_str().unwrap_or_default().to_string_lossy();
        let mut properties = Properties::new(name, class, heap);
        properties.unusable = why_unusable(core.api_version, &features, family.is_some());
        (properties.vendor_id, properties.uuid) = (core.vendor_id, Some(v1_1.device_uuid));
        properties.driver_version = core.driver_version.to_string();
        properties.subgroup_threads = v1_1.subgroup_size;
        properties.architecture = "vulkan1.2".into();
        properties.image_formats = vec![ImageFormat::VulkanSpirv];
        // SAFETY: the caller guarantees that the device is the instance's.
        let largest =
            unsafe { largest_buffer(instance, physical) }.min(v1_1.max_memory_allocation_size);
        properties.max_allocation_bytes =
            largest_heap.min(largest).min(restrictions.allocation_bytes);
        // A kernel multiplies an index by its stride in 32 bits, even behind a device address.
        properties.max_indexed_bytes = restrictions.indexed_bytes.min(1 << 32);
        // Larger grids than the device's are split.
        properties.max_grid = [i32::MAX as u32, 65_535, 65_535];
        properties.max_block = limits.max_compute_work_group_size;
        properties.max_block_threads = limits.max_compute_work_group_invocations;
        properties.max_block_memory = limits.max_compute_shared_memory_size;
        properties.max_argument_bytes = MAX_ARGUMENT_BYTES;
        [properties.f32_modes, properties.f64_modes] = features.float_modes;
        properties.unified_memory = memory_types.unified;
        let (family_index, family) = family.unwrap_or_default();
        properties.timing = family.timestamp_valid_bits > 0;
        Self {
            physical,
            properties,
            limits,
            features,
            memory_types,
            family_index,
            family,
            restrictions: *restrictions,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_that_falls_short_says_how() {
        let why = |version| why_unusable(version, &Features::default(), true).unwrap();
        assert_eq!(why(vk::API_VERSION_1_1), "it has Vulkan 1.1, and 1.2 is needed");
        assert_eq!(why(vk::API_VERSION_1_3), "it lacks bufferDeviceAddress and timelineSemaphore");
    }
}
