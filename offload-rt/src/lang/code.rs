//! The code that a kernel becomes for each kind of GPU.

use crate::kernel::Declaration;
use crate::{DeviceClass, Error, ErrorKind, ImageFormat, Kernel, Parameters, Properties, Result};
use offload_kernel::{Definition, Interface, Lowered, Options};
use std::fmt;

/// A kind of code. Each needs the feature of its back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// PTX, for CUDA.
    Ptx,
    /// Source for the compiler in ROCm's runtime.
    Hip,
    /// SPIR-V for Vulkan.
    Vulkan,
    /// SPIR-V in OpenCL's dialect, for Level Zero.
    LevelZero,
}

/// Generated code. It prints as text, with SPIR-V disassembled.
#[derive(Clone, Debug)]
pub struct Code {
    image: Vec<u8>,
    to_text: fn(&[u8]) -> String,
}

impl Target {
    /// What a device runs. The CPU runs the kernel's own Rust.
    pub(super) fn of(device: &Properties) -> Option<Self> {
        device.image_formats.iter().find_map(|format| match format {
            ImageFormat::Cuda => Some(Self::Ptx),
            ImageFormat::AmdCodeObject => Some(Self::Hip),
            ImageFormat::VulkanSpirv => Some(Self::Vulkan),
            ImageFormat::LevelZero => Some(Self::LevelZero),
            _ => None,
        })
    }
}

/// Lowers a kernel for a target, or else for the CPU.
pub(super) fn lower(
    describe: fn() -> Definition,
    interface: &Interface,
    target: Option<Target>,
    device: &Properties,
) -> Result<Lowered> {
    let options = Options {
        is_cpu: target.is_none(),
        // Vulkan leaves the rounding of its conversions open.
        converts_halves: matches!(target, Some(Target::Ptx | Target::Hip | Target::LevelZero)),
        adds_floats_atomically: target == Some(Target::Ptx),
        barriers_vote: target == Some(Target::Ptx),
        cuts_loops_short: target == Some(Target::Vulkan) && device.class == DeviceClass::Emulated,
    };
    let definition = describe();
    let name = definition.name();
    offload_kernel::lower(definition, interface, options).map_err(|cause| {
        let error = Error::caused_by(ErrorKind::Unsupported, "load", cause);
        error.with_note(format_args!("the kernel is {name}"))
    })
}

impl Code {
    #[cfg_attr(not(any(feature = "vulkan", feature = "l0")), allow(unused_variables))]
    pub(super) fn emit(lowered: &Lowered, target: Target, device: &Properties) -> Result<Self> {
        let code = &lowered.code;
        #[allow(unreachable_patterns, reason = "each arm has a feature of its own")]
        match target {
            #[cfg(feature = "cuda")]
            Target::Ptx => Ok(Self::text(offload_ir::ptx::emit(code))),
            #[cfg(feature = "amdgpu")]
            Target::Hip => Ok(Self::text(offload_ir::hip::emit(code))),
            #[cfg(any(feature = "vulkan", feature = "l0"))]
            Target::Vulkan | Target::LevelZero => Ok(Self::spirv(code, target, device)),
            _ => {
                let why =
                    format!("{target:?} code needs the feature of its back end, which is off");
                Err(Error::new(ErrorKind::Unsupported, "generate", why))
            }
        }
    }

    #[cfg(any(feature = "cuda", feature = "amdgpu"))]
    fn text(text: String) -> Self {
        Self { image: text.into_bytes(), to_text: |image| String::from_utf8_lossy(image).into() }
    }

    #[cfg(any(feature = "vulkan", feature = "l0"))]
    fn spirv(code: &offload_ir::Kernel, target: Target, device: &Properties) -> Self {
        use offload_ir::spirv::{Dialect, FloatControls, FloatModes, disassemble, emit};
        let [f32, f64] = [device.f32_modes, device.f64_modes].map(|offered| FloatModes {
            keeps_special_values: offered.keeps_special_values,
            keeps_subnormals: offered.keeps_subnormals,
            rounds_to_even: offered.rounds_to_even,
        });
        let dialect = match target {
            Target::Vulkan if device.class == DeviceClass::Emulated => {
                Dialect::Lavapipe(FloatControls { f32, f64 })
            }
            Target::Vulkan => Dialect::Vulkan(FloatControls { f32, f64 }),
            _ => Dialect::OpenCl,
        };
        let image = bytemuck::cast_slice(&emit(code, dialect)).into();
        Self { image, to_text: |image| disassemble(&bytemuck::pod_collect_to_vec(image)) }
    }

    /// The image, as a driver gets it.
    pub fn as_bytes(&self) -> &[u8] {
        &self.image
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&(self.to_text)(&self.image))
    }
}

/// Kernels that are written in Rust.
impl<P: Parameters> Kernel<P> {
    /// The code that was generated for its device. The CPU has none, as it runs the Rust itself.
    pub fn code(&self) -> Result<Code> {
        let Some(target) = Target::of(self.raw().device().properties()) else {
            let why = "the CPU runs a kernel's own Rust; `generate` gives the code for a GPU";
            return Err(Error::new(ErrorKind::Unsupported, "code", why));
        };
        self.generate(target)
    }

    /// The code that it would be on another kind of device, which need not be present.
    pub fn generate(&self, target: Target) -> Result<Code> {
        let Declaration::Generated(generated) = self.declaration() else {
            let why = format!("{self:?} was loaded from an image, not made by `#[kernel]`");
            return Err(Error::new(ErrorKind::Unsupported, "generate", why));
        };
        let device = self.raw().device().properties();
        let lowered = lower(generated.describe, &generated.interface, Some(target), device)?;
        Code::emit(&lowered, target, device)
    }
}
