//! The choices that a module is made for.

/// Whose SPIR-V to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// SPIR-V 1.5 for Vulkan 1.2. The parameters are the members of one push-constant block, and a
    /// buffer is a device address.
    Vulkan(FloatControls),
    /// The same, with some further instructions that keep Mesa's software driver from going wrong.
    Lavapipe(FloatControls),
    /// SPIR-V 1.0 for OpenCL and Level Zero, with 64-bit pointers.
    OpenCl,
}

/// What a Vulkan kernel asks of its device's floats. The default asks nothing, which suits every
/// device but leaves the driver free to depart from IEEE 754.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatControls {
    /// For `F32`.
    pub f32: FloatModes,
    /// For `F64`.
    pub f64: FloatModes,
}

/// The execution modes for floats of one width. The device must offer each that is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatModes {
    /// `SignedZeroInfNanPreserve`.
    pub keeps_special_values: bool,
    /// `DenormPreserve`.
    pub keeps_subnormals: bool,
    /// `RoundingModeRTE`.
    pub rounds_to_even: bool,
}

impl Dialect {
    pub(super) fn is_vulkan(self) -> bool {
        self != Self::OpenCl
    }

    pub(super) fn is_lavapipe(self) -> bool {
        matches!(self, Self::Lavapipe(_))
    }
}
