//! The back ends that the suite knows how to run.

use crate::cases::{self, Case};
use offload_hal::Backend;
use offload_rt::HostBackend;
use offload_rt::vulkan::{Restrictions, VulkanBackend};
use std::sync::Arc;

type Create = fn() -> Arc<dyn Backend>;

/// A back end, with its build of the suite's kernels and its list of unsupported cases.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub(crate) name: &'static str,
    pub(crate) create: Create,
    /// Other settings of the back end that the suite also runs on.
    pub(crate) variants: &'static [(&'static str, Create)],
    /// The image that holds a kernel of this name.
    pub(crate) image: fn(&str) -> &'static [u8],
    pub(crate) unsupported: &'static str,
    /// Cases for this back end alone.
    pub(crate) own_cases: &'static [Case],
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
    variants: &[("strict", strict_vulkan)],
    own_cases: cases::vulkan::CASES,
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
    unsupported: include_str!("../unsupported/host.txt"),
    variants: &[],
    own_cases: &[],
};

const SUBJECTS: &[Subject] = &[HOST, VULKAN];

impl Subject {
    /// The back end of this name, or why it cannot be tested here.
    pub fn named(name: &str) -> Result<Self, String> {
        let Some(subject) = SUBJECTS.iter().find(|subject| subject.name == name) else {
            let names: Vec<_> = SUBJECTS.iter().map(|subject| subject.name).collect();
            return Err(format!("no back end is named {name:?}; there are: {}", names.join(", ")));
        };
        let options = offload_rt::Options::new().backend((subject.create)());
        let device = offload_rt::Context::with_options(options).device(name);
        device.map(|_| *subject).map_err(|error| error.to_string())
    }
}
