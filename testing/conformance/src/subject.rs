//! The back ends that the suite knows how to run.

use crate::Profile;
use offload_hal::Backend;
use offload_rt::amdgpu::AmdgpuBackend;
use offload_rt::cuda::CudaBackend;
use offload_rt::l0::LevelZeroBackend;
use offload_rt::vulkan::{Restrictions, VulkanBackend};
use offload_rt::{Context, Device, HostBackend, Options};
use std::sync::{Arc, LazyLock};

type Create = fn() -> Arc<dyn Backend>;

/// A back end, with its build of the suite's kernels and its list of unsupported cases.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub(crate) name: &'static str,
    pub(crate) create: Create,
    /// Other settings of the back end that the suite also runs on.
    pub(crate) variants: &'static [(&'static str, Create, Profile)],
    /// The image that holds a kernel of this name.
    pub(crate) image: fn(&str) -> &'static [u8],
    pub(crate) unsupported: &'static str,
}

pub(crate) const VULKAN: Subject = Subject {
    name: "vulkan",
    create: || Arc::new(VulkanBackend::new()),
    image: |kernel| match kernel {
        "coordinates" => include_bytes!("../kernels/vulkan/coordinates.spv"),
        "reverse_blocks" => include_bytes!("../kernels/vulkan/reverse_blocks.spv"),
        "wide" => include_bytes!("../kernels/vulkan/wide.spv"),
        _ => include_bytes!("../kernels/vulkan/saxpy.spv"),
    },
    unsupported: include_str!("../unsupported/vulkan.txt"),
    variants: &[("strict", strict_vulkan, Profile::Native)],
};

/// Spills every argument, splits most grids, stages every transfer, and shares one hardware queue.
fn strict_vulkan() -> Arc<dyn Backend> {
    Arc::new(VulkanBackend::restricted(Restrictions {
        push_constant_bytes: 4,
        groups: [32, 2, 1],
        hardware_queues: 1,
        operations_per_submit: 7,
        discrete_memory: true,
        ..Restrictions::default()
    }))
}

const HOST: Subject = Subject {
    name: "host",
    create: || Arc::new(HostBackend::new()),
    image: |_| include_bytes!(concat!(env!("OUT_DIR"), "/host.so")),
    unsupported: "",
    variants: &[],
};

/// PTX, or the cubin or fatbin of it that `CONFORMANCE_IMAGE` names.
static CUDA_IMAGE: LazyLock<Vec<u8>> =
    LazyLock::new(|| match std::env::var_os("CONFORMANCE_IMAGE") {
        Some(path) => std::fs::read(path).expect("CONFORMANCE_IMAGE names a file"),
        None => include_bytes!("../kernels/gpu.ptx").into(),
    });

const CUDA: Subject = Subject {
    name: "cuda",
    create: || Arc::new(CudaBackend::new()),
    image: |_| &CUDA_IMAGE,
    unsupported: "",
    variants: &[("virtual", || Arc::new(CudaBackend::new()), Profile::Virtual)],
};

const AMDGPU: Subject = Subject {
    name: "amdgpu",
    create: || Arc::new(AmdgpuBackend::new()),
    image: |_| include_bytes!("../kernels/gpu.hsaco"),
    variants: &[("virtual", || Arc::new(AmdgpuBackend::new()), Profile::Virtual)],
    ..HOST
};

const LEVEL_ZERO: Subject = Subject {
    name: "l0",
    create: || Arc::new(LevelZeroBackend::new()),
    image: |_| include_bytes!("../kernels/gpu.l0.spv"),
    unsupported: include_str!("../unsupported/l0.txt"),
    variants: &[("virtual", || Arc::new(LevelZeroBackend::new()), Profile::Virtual)],
};

const SUBJECTS: &[Subject] = &[HOST, VULKAN, CUDA, AMDGPU, LEVEL_ZERO];

impl Subject {
    /// The back end of this name, or why it cannot be tested here. Keep the device open for the run:
    /// a driver that has no user left starts afresh for each case, which takes up to a second.
    pub fn named(name: &str) -> Result<(Self, Device), String> {
        let Some(subject) = SUBJECTS.iter().find(|subject| subject.name == name) else {
            let names: Vec<_> = SUBJECTS.iter().map(|subject| subject.name).collect();
            return Err(format!("no back end is named {name:?}; there are: {}", names.join(", ")));
        };
        let device = Context::with_options(Options::new().backend((subject.create)())).device(name);
        device.map(|device| (*subject, device)).map_err(|error| error.to_string())
    }
}
