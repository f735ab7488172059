//! Launches, including those whose arguments or grid are past the device's limits.

use crate::command_buffer::CommandBuffer;
use crate::gpu::Gpu;
use crate::kernel::{Kernel, Variant};
use crate::resources::Resources;
use crate::spirv::{self, GRID_OFFSET_BYTES};
use offload_hal::{Arguments, Geometry, Result};
use smallvec::{SmallVec, smallvec};

/// A launch is split into this many dispatches at most.
const MAX_DISPATCHES: u64 = 1 << 16;
/// No device asks for a larger alignment of a descriptor's offset.
const BINDING_ALIGN: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) geometry: &'a Geometry,
    pub(crate) arguments: Arguments<'a>,
}

/// The part of a grid that one `vkCmdDispatch` runs.
struct Dispatch {
    first_group: [u32; 3],
    groups: [u32; 3],
}

impl Launch<'_> {
    /// Adds the pipeline. If the launch spills or is split, it also adds a slice for each dispatch.
    #[inline]
    pub(crate) fn prepare(&self, gpu: &Gpu, resources: &mut Resources) -> Result<()> {
        let variant = Variant {
            block: self.geometry.block,
            block_memory_words: self.geometry.block_memory.div_ceil(4),
            is_split: self.is_split(gpu),
        };
        resources.add_pipeline(self.kernel.pipeline(gpu, variant)?);
        if variant.is_split || self.kernel.spills(gpu) {
            self.add_slices(gpu, resources)?;
        }
        Ok(())
    }

    /// A slice holds the spilled arguments and then the grid offsets, so that both lie in one page.
    #[inline(never)]
    fn add_slices(&self, gpu: &Gpu, resources: &mut Resources) -> Result<()> {
        let Geometry { grid, block, .. } = *self.geometry;
        let most = gpu.adapter.limits.max_compute_work_group_count;
        let counts = Geometry::new([0, 1, 2].map(|axis| grid[axis].div_ceil(most[axis])), [1; 3]);
        if counts.blocks() > MAX_DISPATCHES {
            return Err(self.kernel.refuse(format!(
                "the grid {grid:?} is over {MAX_DISPATCHES} times the device's {most:?}"
            )));
        }
        let offsets_at = self.grid_offsets_at(gpu);
        for Dispatch { first_group, groups } in self.dispatches(most) {
            let size = match offsets_at {
                Some(at) => at + GRID_OFFSET_BYTES,
                None => self.kernel.entry.argument_bytes,
            };
            let bytes = resources.add_slice(gpu, size)?;
            if self.kernel.spills(gpu) {
                self.place_arguments(bytes);
            }
            if let Some(at) = offsets_at {
                let thread = [0, 1, 2].map(|axis| first_group[axis].wrapping_mul(block[axis]));
                let other_groups = [0, 1, 2].map(|axis| grid[axis] - groups[axis]);
                spirv::write_grid_offsets(&mut bytes[at..], [first_group, thread, other_groups]);
            }
        }
        Ok(())
    }

    /// # Safety
    /// The launch is valid and is the next that `resources` were prepared for. `buffer` is recording.
    pub(crate) unsafe fn encode(&self, buffer: &mut CommandBuffer, resources: &mut Resources) {
        let (gpu, entry) = (&*buffer.gpu, &self.kernel.entry);
        let (spills, offsets_at) = (self.kernel.spills(gpu), self.grid_offsets_at(gpu));
        let most = gpu.adapter.limits.max_compute_work_group_count;
        // SAFETY: the caller guarantees that the launch is valid and the resources are its own.
        // Only arguments that fit are pushed, and each dispatch is within the device's limits.
        unsafe {
            buffer.bind_pipeline(resources.next_pipeline());
            if !spills && entry.argument_bytes > 0 {
                let (bytes, fields) = (self.arguments.bytes(), self.arguments.fields());
                if bytes.len() == entry.argument_bytes && fields == entry.parameters {
                    buffer.push_constants(bytes);
                } else {
                    let mut block: SmallVec<[u8; 256]> = smallvec![0; entry.argument_bytes];
                    self.place_arguments(&mut block);
                    buffer.push_constants(&block);
                }
            }
            if !spills && offsets_at.is_none() {
                return buffer.dispatch(self.geometry.grid);
            }
            for Dispatch { groups, .. } in self.dispatches(most) {
                buffer.bind_scratch(resources.next_slice(), offsets_at.unwrap_or(0) as u32);
                buffer.dispatch(groups);
            }
        }
    }

    /// The module's layout may differ from a C struct's, so each argument is placed by itself.
    fn place_arguments(&self, block: &mut [u8]) {
        for (value, field) in self.arguments.values().zip(&self.kernel.entry.parameters) {
            block[field.offset..][..value.len()].copy_from_slice(value);
        }
    }

    #[inline]
    fn is_split(&self, gpu: &Gpu) -> bool {
        let most = gpu.adapter.limits.max_compute_work_group_count;
        (0..3).any(|axis| self.geometry.grid[axis] > most[axis])
    }

    /// Where the grid offsets lie in each slice. Only a split launch has any.
    fn grid_offsets_at(&self, gpu: &Gpu) -> Option<usize> {
        let spilled = if self.kernel.spills(gpu) { self.kernel.entry.argument_bytes } else { 0 };
        self.is_split(gpu).then(|| spilled.next_multiple_of(BINDING_ALIGN))
    }

    fn dispatches(&self, most: [u32; 3]) -> impl Iterator<Item = Dispatch> + use<> {
        let grid = self.geometry.grid;
        let starts = move |axis: usize| (0..grid[axis]).step_by(most[axis] as usize);
        let firsts = starts(2)
            .flat_map(move |z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
        firsts.map(move |first_group| Dispatch {
            first_group,
            groups: [0, 1, 2].map(|axis| most[axis].min(grid[axis] - first_group[axis])),
        })
    }
}
