//! What an image is compiled for.

/// What an image is compiled for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The CPU that the crate is built for: an ELF shared object. On x86-64 it also carries builds
    /// for AVX2 and AVX-512, and the runtime loads the best that the machine has.
    Host,
    /// NVIDIA GPUs from this architecture on, such as `sm_70`: PTX.
    Cuda(String),
    /// Exactly these AMD GPUs, such as `gfx942`: a bundle of code objects.
    Amd(Vec<String>),
    /// Intel GPUs: SPIR-V in OpenCL's dialect.
    LevelZero,
    /// SPIR-V in Vulkan's dialect, which comes from GLSL and not from C.
    Vulkan,
}

impl Target {
    /// NVIDIA GPUs from Volta on.
    pub fn cuda() -> Self {
        Self::Cuda("sm_70".into())
    }

    /// The common AMD GPUs: MI200, MI300, and Radeon's 6800, 7900 and 9070.
    pub fn amd() -> Self {
        Self::Amd(["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"].map(String::from).into())
    }

    /// The variant of the runtime's `ImageFormat`, and the architectures.
    pub(crate) fn description(&self) -> (&'static str, Vec<String>) {
        match self {
            Self::Host => ("HostElf", std::env::var("CARGO_CFG_TARGET_ARCH").into_iter().collect()),
            Self::Cuda(architecture) => ("Cuda", vec![architecture.clone()]),
            Self::Amd(architectures) => ("AmdCodeObject", architectures.clone()),
            Self::LevelZero => ("LevelZero", Vec::new()),
            Self::Vulkan => ("VulkanSpirv", Vec::new()),
        }
    }
}
