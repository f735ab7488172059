//! The features that a device must have, and those that kernels may use if it does.

use ash::vk;
use offload_hal::FloatModes;
use spirv::Capability;

/// Only what is enabled: the rest, such as robust buffer access, would slow kernels down.
#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    core: vk::PhysicalDeviceFeatures,
    v1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    v1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    subgroup_operations: vk::SubgroupFeatureFlags,
    /// For 32 and 64 bits.
    pub(crate) float_modes: [FloatModes; 2],
}

/// For 32 and 64 bits. A mode that the device ties to both widths counts only if both have it.
pub(crate) fn float_modes(offered: &vk::PhysicalDeviceVulkan12Properties<'_>) -> [FloatModes; 2] {
    let usable = |independence, [single, double]: [vk::Bool32; 2]| {
        let is_tied = independence == vk::ShaderFloatControlsIndependence::NONE;
        let offers = if is_tied { [single & double; 2] } else { [single, double] };
        offers.map(|offer| offer == vk::TRUE)
    };
    let special_values = [
        offered.shader_signed_zero_inf_nan_preserve_float32,
        offered.shader_signed_zero_inf_nan_preserve_float64,
    ];
    let subnormals = usable(
        offered.denorm_behavior_independence,
        [offered.shader_denorm_preserve_float32, offered.shader_denorm_preserve_float64],
    );
    let rounding = usable(
        offered.rounding_mode_independence,
        [offered.shader_rounding_mode_rte_float32, offered.shader_rounding_mode_rte_float64],
    );
    std::array::from_fn(|width| {
        let mut modes = FloatModes::default();
        modes.keeps_special_values = special_values[width] == vk::TRUE;
        modes.keeps_subnormals = subnormals[width];
        modes.rounds_to_even = rounding[width];
        modes
    })
}

/// Copies each optional feature, and answers for the SPIR-V capability that it allows.
macro_rules! optional_features {
    ($($group:ident.$feature:ident $(=> $capability:ident)?,)*) => {
        fn keep_optional(&mut self, offered: &Self) {
            $(self.$group.$feature = offered.$group.$feature;)*
        }

        /// Makes it like a device that lacks the features of these names.
        pub(crate) fn hide(&mut self, names: &[&str]) {
            $(if names.contains(&stringify!($feature)) {
                self.$group.$feature = vk::FALSE;
            })*
        }

        fn allows_optional(&self, capability: Capability) -> bool {
            $($(capability == Capability::$capability && self.$group.$feature == vk::TRUE ||)?)* false
        }
    };
}

impl Features {
    optional_features! {
        core.shader_float64 => Float64,
        core.shader_int64 => Int64,
        core.shader_int16 => Int16,
        v1_1.storage_buffer16_bit_access => StorageBuffer16BitAccess,
        v1_1.uniform_and_storage_buffer16_bit_access => UniformAndStorageBuffer16BitAccess,
        v1_1.storage_push_constant16 => StoragePushConstant16,
        v1_1.variable_pointers_storage_buffer => VariablePointersStorageBuffer,
        v1_1.variable_pointers => VariablePointers,
        v1_2.shader_float16 => Float16,
        v1_2.shader_buffer_int64_atomics,
        v1_2.shader_int8 => Int8,
        v1_2.storage_buffer8_bit_access => StorageBuffer8BitAccess,
        v1_2.uniform_and_storage_buffer8_bit_access => UniformAndStorageBuffer8BitAccess,
        v1_2.storage_push_constant8 => StoragePushConstant8,
        v1_2.vulkan_memory_model => VulkanMemoryModel,
        v1_2.vulkan_memory_model_device_scope => VulkanMemoryModelDeviceScope,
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

    pub(crate) fn has_long_atomics_in_buffers(&self) -> bool {
        self.v1_2.shader_buffer_int64_atomics == vk::TRUE
    }

    pub(crate) fn has_long_atomics_in_blocks(&self) -> bool {
        self.v1_2.shader_shared_int64_atomics == vk::TRUE
    }

    pub(crate) fn allows(&self, capability: Capability) -> bool {
        let mut float_modes = self.float_modes.iter();
        match capability {
            Capability::SignedZeroInfNanPreserve => float_modes.any(|it| it.keeps_special_values),
            Capability::DenormPreserve => float_modes.any(|it| it.keeps_subnormals),
            Capability::RoundingModeRTE => float_modes.any(|it| it.rounds_to_even),
            Capability::Int64Atomics => {
                self.has_long_atomics_in_buffers() || self.has_long_atomics_in_blocks()
            }
            Capability::Matrix
            | Capability::Shader
            | Capability::PhysicalStorageBufferAddresses => true,
            // The subgroup capabilities are numbered like the bits of their flags.
            _ if (Capability::GroupNonUniform..=Capability::GroupNonUniformQuad)
                .contains(&capability) =>
            {
                let bit = capability as u32 - Capability::GroupNonUniform as u32;
                self.subgroup_operations.as_raw() >> bit & 1 == 1
            }
            _ => self.allows_optional(capability),
        }
    }

    pub(crate) fn enable<'a>(
        &'a mut self,
        device: vk::DeviceCreateInfo<'a>,
    ) -> vk::DeviceCreateInfo<'a> {
        device.enabled_features(&self.core).push_next(&mut self.v1_1).push_next(&mut self.v1_2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_mode_that_is_tied_to_both_widths_needs_both() {
        let kept = |independence| {
            let offered = vk::PhysicalDeviceVulkan12Properties::default()
                .denorm_behavior_independence(independence)
                .shader_denorm_preserve_float64(true);
            float_modes(&offered).map(|modes| modes.keeps_subnormals)
        };
        assert_eq!(kept(vk::ShaderFloatControlsIndependence::ALL), [false, true]);
        assert_eq!(kept(vk::ShaderFloatControlsIndependence::NONE), [false, false]);
    }
}
