//! The features that a device must have, and those that kernels may use if it does.

use ash::vk;

/// Only what is enabled: the rest, such as robust buffer access, would slow kernels down.
#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    core: vk::PhysicalDeviceFeatures,
    v1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    v1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    subgroup_operations: vk::SubgroupFeatureFlags,
}

/// Copies each optional feature, and answers for the SPIR-V capability that it allows.
macro_rules! optional_features {
    ($($group:ident.$feature:ident $(=> $capability:literal)?,)*) => {
        fn keep_optional(&mut self, offered: &Self) {
            $(self.$group.$feature = offered.$group.$feature;)*
        }

        fn allows_optional(&self, capability: u32) -> bool {
            $($(capability == $capability && self.$group.$feature == vk::TRUE ||)?)* false
        }
    };
}

impl Features {
    optional_features! {
        core.shader_float64 => 10,
        core.shader_int64 => 11,
        core.shader_int16 => 22,
        v1_1.storage_buffer16_bit_access => 4433,
        v1_1.uniform_and_storage_buffer16_bit_access => 4434,
        v1_1.storage_push_constant16 => 4435,
        v1_1.variable_pointers_storage_buffer => 4441,
        v1_1.variable_pointers => 4442,
        v1_2.shader_float16 => 9,
        v1_2.shader_buffer_int64_atomics => 12,
        v1_2.shader_int8 => 39,
        v1_2.storage_buffer8_bit_access => 4448,
        v1_2.uniform_and_storage_buffer8_bit_access => 4449,
        v1_2.storage_push_constant8 => 4450,
        v1_2.vulkan_memory_model => 5345,
        v1_2.vulkan_memory_model_device_scope => 5346,
        v1_2.shader_shared_int64_atomics,
        v1_2.shader_subgroup_extended_types,
        v1_2.scalar_block_layout,
        v1_2.buffer_device_address,
        v1_2.timeline_semaphore,
    }

    /// # Safety
    /// `physical` is a Vulkan 1.2 device of `instance`.
    pub(crate) unsafe fn of(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        subgroup_operations: vk::SubgroupFeatureFlags,
    ) -> Self {
        let (mut offered, mut kept) =
            (Self::default(), Self { subgroup_operations, ..Self::default() });
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut offered.v1_1)
            .push_next(&mut offered.v1_2);
        // SAFETY: the caller guarantees that the device is the instance's, and knows these structures.
        unsafe { instance.get_physical_device_features2(physical, &mut all) };
        offered.core = all.features;
        kept.keep_optional(&offered);
        kept
    }

    /// Makes it like a device whose kernels cannot store single bytes.
    pub(crate) fn remove_byte_access(&mut self) {
        self.v1_2.storage_buffer8_bit_access = vk::FALSE;
        self.v1_2.uniform_and_storage_buffer8_bit_access = vk::FALSE;
        self.v1_2.storage_push_constant8 = vk::FALSE;
    }

    /// The needed features that are absent.
    pub(crate) fn missing(&self) -> Vec<&'static str> {
        let needed = [
            ("bufferDeviceAddress", self.v1_2.buffer_device_address),
            ("timelineSemaphore", self.v1_2.timeline_semaphore),
        ];
        needed
            .into_iter()
            .filter(|(_, present)| *present != vk::TRUE)
            .map(|(name, _)| name)
            .collect()
    }

    pub(crate) fn allows(&self, capability: u32) -> bool {
        const MATRIX_SHADER_AND_POINTERS: [u32; 3] = [0, 1, 5347];
        match capability {
            // The subgroup capabilities are numbered like the bits of their flags.
            61..=68 => self.subgroup_operations.as_raw() >> (capability - 61) & 1 == 1,
            _ => {
                MATRIX_SHADER_AND_POINTERS.contains(&capability) || self.allows_optional(capability)
            }
        }
    }

    pub(crate) fn enable<'a>(
        &'a mut self,
        device: vk::DeviceCreateInfo<'a>,
    ) -> vk::DeviceCreateInfo<'a> {
        device.enabled_features(&self.core).push_next(&mut self.v1_1).push_next(&mut self.v1_2)
    }
}
