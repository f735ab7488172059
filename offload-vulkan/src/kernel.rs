//! A kernel's pipelines: one for each block shape that it has been launched with.

use crate::error::Named;
use crate::gpu::Gpu;
use crate::spirv::{self, BlockSize, EntryPoint, Spirv};
use ash::vk;
use offload_hal::{Error, ErrorKind, KernelHandle, Result, lock};
use std::ffi::CString;
use std::sync::{Arc, Mutex};

/// The specialization constant that holds the dynamic block memory, in 32-bit words.
const BLOCK_MEMORY_CONSTANT: u32 = 3;

pub(crate) struct Kernel {
    pub(crate) module: Arc<Spirv>,
    pub(crate) entry: EntryPoint,
    pipelines: Mutex<Vec<(Variant, vk::Pipeline)>>,
}

/// What is compiled into a pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Variant {
    pub(crate) block: [u32; 3],
    pub(crate) block_memory_words: u32,
    pub(crate) is_split: bool,
}

impl Kernel {
    pub(crate) fn new(module: &Arc<Spirv>, entry: EntryPoint) -> Self {
        Self { module: Arc::clone(module), entry, pipelines: Mutex::default() }
    }

    /// Its address, so the kernel must stay in place while the handle is in use.
    pub(crate) fn handle(&self) -> KernelHandle {
        KernelHandle(std::ptr::from_ref(self).expose_provenance() as u64)
    }

    /// # Safety
    /// `handle` came from [`handle`](Self::handle), and that kernel lives for `'a`.
    #[inline]
    pub(crate) unsafe fn from_handle<'a>(handle: KernelHandle) -> &'a Self {
        // SAFETY: the caller guarantees that this is the address of a live kernel.
        unsafe { &*std::ptr::with_exposed_provenance(handle.0 as usize) }
    }

    /// Whether its arguments are too large for push constants, and go in scratch memory.
    #[inline]
    pub(crate) fn spills(&self, gpu: &Gpu) -> bool {
        self.entry.argument_bytes > gpu.adapter.limits.max_push_constants_size as usize
    }

    #[inline]
    pub(crate) fn pipeline(&self, gpu: &Gpu, variant: Variant) -> Result<vk::Pipeline> {
        let mut pipelines = lock(&self.pipelines);
        if let Some((_, pipeline)) = pipelines.iter().find(|(known, _)| *known == variant) {
            return Ok(*pipeline);
        }
        Ok(pipelines.push_mut((variant, self.compile(gpu, variant)?)).1)
    }

    #[cold]
    fn compile(&self, gpu: &Gpu, variant: Variant) -> Result<vk::Pipeline> {
        let mut constants = vec![(BLOCK_MEMORY_CONSTANT, variant.block_memory_words.max(1))];
        for (size, threads) in self.entry.block.into_iter().zip(variant.block) {
            match size {
                BlockSize::Constant(id) if constants.iter().all(|(taken, _)| *taken != id) => {
                    constants.push((id, threads))
                }
                BlockSize::Constant(id) if constants.contains(&(id, threads)) => {}
                BlockSize::Fixed(fixed) if fixed == threads => {}
                _ => {
                    return Err(self.refuse(format!(
                        "the image does not allow the block {:?}",
                        variant.block
                    )));
                }
            }
        }
        let specialized = self.module.entry_points(&constants)?;
        let own = specialized.iter().filter(|entry| entry.name == self.entry.name);
        let most = gpu.adapter.limits.max_compute_shared_memory_size;
        if own.map(|entry| entry.block_memory).any(|bytes| bytes > most as usize) {
            return Err(self.refuse(format!(
                "its block memory is past the device's {most} bytes, or cannot be told"
            )));
        }
        let values = Vec::from_iter(constants.iter().flat_map(|(_, value)| value.to_ne_bytes()));
        let entries = Vec::from_iter((0..).zip(&constants).map(|(index, (id, _))| {
            vk::SpecializationMapEntry { constant_id: *id, offset: 4 * index, size: 4 }
        }));
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&values);
        let words = self.module.adapt(spirv::Changes {
            spill_arguments: self.spills(gpu),
            offset_grid: variant.is_split,
        })?;
        let name = CString::new(&*self.entry.name).expect("a name ends at its first NUL");

        // SAFETY: the module has been checked, and whoever loaded it vouches for the rest.
        unsafe {
            let shader = gpu
                .raw
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None);
            let shader = shader.of("vkCreateShaderModule")?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(shader)
                .name(&name)
                .specialization_info(&specialization);
            let description =
                vk::ComputePipelineCreateInfo::default().stage(stage).layout(gpu.layout);
            let created =
                gpu.raw.create_compute_pipelines(vk::PipelineCache::null(), &[description], None);
            gpu.raw.destroy_shader_module(shader, None);
            created
                .map(|pipelines| pipelines[0])
                .map_err(|(_, code)| code)
                .of("vkCreateComputePipelines")
        }
    }

    pub(crate) fn refuse(&self, why: String) -> Error {
        Error::new(
            ErrorKind::InvalidGeometry,
            "launch",
            format!("kernel {:?}: {why}", self.entry.name),
        )
    }

    /// # Safety
    /// No unfinished work uses the kernel.
    pub(crate) unsafe fn destroy(&self, gpu: &Gpu) {
        for (_, pipeline) in lock(&self.pipelines).drain(..) {
            // SAFETY: the caller guarantees that no unfinished work uses the pipeline.
            unsafe { gpu.raw.destroy_pipeline(pipeline, None) };
        }
    }
}
