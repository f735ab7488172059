//! A kernel's pipelines, and recording its launches.

use crate::batch::{Batch, Command};
use crate::error::Named;
use crate::gpu::Gpu;
use crate::spirv::{self, EntryPoint, Extent, Spirv};
use ash::vk;
use offload_hal::{Arguments, Error, ErrorKind, Geometry, Result, lock};
use smallvec::{SmallVec, smallvec};
use std::ffi::CString;
use std::sync::{Arc, Mutex};

/// The specialization constant that holds the dynamic block memory, in 32-bit words.
const BLOCK_MEMORY_CONSTANT: u32 = 3;
/// A launch is split into this many dispatches at most.
const MAX_DISPATCHES: u64 = 1 << 16;

pub(crate) struct Kernel {
    pub(crate) module: Arc<Spirv>,
    pub(crate) entry: EntryPoint,
    pipelines: Mutex<Vec<(Variant, vk::Pipeline)>>,
}

/// What is compiled into a pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Variant {
    block: [u32; 3],
    block_memory_words: u32,
    is_split: bool,
}

impl Kernel {
    pub(crate) fn new(module: &Arc<Spirv>, entry: EntryPoint) -> Self {
        Self { module: Arc::clone(module), entry, pipelines: Mutex::default() }
    }

    fn spills(&self, gpu: &Gpu) -> bool {
        self.entry.argument_bytes > gpu.adapter.limits.max_push_constants_size as usize
    }

    /// # Safety
    /// The conditions of the HAL's `launch` hold.
    pub(crate) unsafe fn record(
        &self,
        gpu: &Gpu,
        batch: &mut Batch,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let most = gpu.adapter.limits.max_compute_work_group_count;
        let is_split = (0..3).any(|axis| geometry.grid[axis] > most[axis]);
        let variant = Variant {
            block: geometry.block,
            block_memory_words: geometry.block_memory.div_ceil(4),
            is_split,
        };
        let pipeline = self.pipeline(gpu, variant)?;

        // The module's layout may differ from a C struct's, so each argument is placed by itself.
        let mut block: SmallVec<[u8; 256]> = smallvec![0; self.entry.argument_bytes];
        for (value, field) in arguments.values().zip(&self.entry.parameters) {
            block[field.offset..][..value.len()].copy_from_slice(value);
        }
        let spilled = if self.spills(gpu) { &block[..] } else { &[] };
        let mut dispatches = SmallVec::<[_; 1]>::new();
        if is_split {
            // One write holds both windows' bytes, so that they lie in the same page.
            let offsets_at = spilled.len().next_multiple_of(256);
            for (groups, offsets) in self.pieces(geometry, most)? {
                let bytes = [spilled, &[0; 256][..offsets_at - spilled.len()], &offsets].concat();
                dispatches.push((groups, Some((batch.write(gpu, &bytes)?, offsets_at as u32))));
            }
        } else {
            let window = (!spilled.is_empty()).then(|| batch.write(gpu, spilled)).transpose()?;
            dispatches.push((geometry.grid, window.map(|window| (window, 0))));
        }

        // SAFETY: the caller's contract. Each dispatch is within the device's limits.
        unsafe {
            batch.next_operation().add(Command::BindPipeline(pipeline));
            if spilled.is_empty() && !block.is_empty() {
                let constants = batch.constants(&block);
                batch.add(Command::Push(constants));
            }
            for &(groups, windows) in &dispatches {
                if let Some((first, second_at)) = windows {
                    batch.add(Command::BindWindows(
                        first.set,
                        [first.offset, first.offset + second_at],
                    ));
                }
                batch.add(Command::Dispatch(groups));
            }
        }
        Ok(())
    }

    /// The size of each dispatch of a split launch, and what its kernel adds to the built-in ids.
    fn pieces(&self, geometry: &Geometry, most: [u32; 3]) -> Result<Vec<([u32; 3], Vec<u8>)>> {
        let Geometry { grid, block, .. } = *geometry;
        let counts = Geometry::new([0, 1, 2].map(|axis| grid[axis].div_ceil(most[axis])), [1; 3]);
        if counts.blocks() > MAX_DISPATCHES {
            return Err(self.refuse(format!(
                "the grid {grid:?} is over {MAX_DISPATCHES} times the device's {most:?}"
            )));
        }
        let starts = |axis: usize| (0..grid[axis]).step_by(most[axis] as usize);
        let firsts =
            starts(2).flat_map(|z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
        let piece = |first: [u32; 3]| {
            let groups = [0, 1, 2].map(|axis| most[axis].min(grid[axis] - first[axis]));
            let thread = [0, 1, 2].map(|axis| first[axis].wrapping_mul(block[axis]));
            let other_groups = [0, 1, 2].map(|axis| grid[axis] - groups[axis]);
            (groups, spirv::grid_offsets(first, thread, other_groups))
        };
        Ok(firsts.map(piece).collect())
    }

    #[inline]
    fn pipeline(&self, gpu: &Gpu, variant: Variant) -> Result<vk::Pipeline> {
        let mut pipelines = lock(&self.pipelines);
        if let Some((_, pipeline)) = pipelines.iter().find(|(known, _)| *known == variant) {
            return Ok(*pipeline);
        }
        Ok(pipelines.push_mut((variant, self.compile(gpu, variant)?)).1)
    }

    #[cold]
    fn compile(&self, gpu: &Gpu, variant: Variant) -> Result<vk::Pipeline> {
        let mut constants = vec![(BLOCK_MEMORY_CONSTANT, variant.block_memory_words.max(1))];
        for (extent, threads) in self.entry.block.into_iter().zip(variant.block) {
            match extent {
                Extent::Constant(id) if constants.iter().all(|(taken, _)| *taken != id) => {
                    constants.push((id, threads))
                }
                Extent::Constant(id) if constants.contains(&(id, threads)) => {}
                Extent::Fixed(fixed) if fixed == threads => {}
                _ => {
                    return Err(self.refuse(format!(
                        "the image does not allow the block {:?}",
                        variant.block
                    )));
                }
            }
        }
        let specialized = self.module.entry_points(|_| true, &constants)?;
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

    fn refuse(&self, why: String) -> Error {
        Error::new(
            ErrorKind::InvalidGeometry,
            "launch",
            format!("kernel {:?}: {why}", self.entry.name),
        )
    }

    /// # Safety
    /// No unfinished work uses the kernel.
    pub(crate) unsafe fn destroy(&self, gpu: &Gpu) {
        // SAFETY: the caller's contract.
        lock(&self.pipelines)
            .drain(..)
            .for_each(|(_, pipeline)| unsafe { gpu.raw.destroy_pipeline(pipeline, None) });
    }
}
