//! Starting a region's kernel on a GPU, with the launch environment that it needs.

use super::arguments::Resources;
use crate::abi::{BlockMemoryFallback, CallingConvention, KernelArguments, LaunchEnvironment};
use crate::devices::{DeviceQueue, storage};
use crate::gpu::Kernel;
use crate::report::{Result, inform};
use crate::rpc::ServedLaunch;
use crate::tool::Scope;
use offload_rt::Geometry;

/// The environment and the buffers that follow it in its block each start at a multiple of this.
const ALIGNMENT: u64 = 256;

/// A region's kernel with its arguments.
pub(super) struct Launch<'a> {
    pub(super) queue: DeviceQueue<'a>,
    pub(super) convention: CallingConvention,
    pub(super) arguments: &'a KernelArguments,
    pub(super) words: &'a mut [u64],
}

impl Launch<'_> {
    /// # Safety
    /// The words are the kernel's arguments.
    #[inline(never)]
    pub(super) unsafe fn submit(
        mut self,
        kernel: &Kernel,
        resources: &mut Resources,
        scope: Option<&Scope>,
    ) -> Result<Option<ServedLaunch>> {
        let (device, gpu) = (self.queue.device, self.queue.raw.expect("a GPU has queues"));
        let mut geometry = kernel.geometry(device.family, self.arguments)?;
        self.provide_environment(kernel, &mut geometry, resources)?;
        let Geometry { grid, block, .. } = geometry;
        inform!(
            LAUNCHES,
            "device {} launches {} on {grid:?} blocks of {block:?} threads",
            device.number,
            kernel.name
        );
        // SAFETY: the caller guarantees that the words are the kernel's arguments.
        let launch = || unsafe { kernel.launch(gpu, &geometry, self.words) };
        match scope {
            Some(scope) => scope.launch(
                [self.arguments.requested_teams(), geometry.blocks() as u32],
                Some(gpu),
                launch,
            ),
            None => launch(),
        }
    }

    /// One block holds the environment, the reduction buffer, and any stand-in for block memory.
    fn provide_environment(
        &mut self,
        kernel: &Kernel,
        geometry: &mut Geometry,
        resources: &mut Resources,
    ) -> Result<()> {
        let mut environment = self.grant_block_memory(kernel, geometry)?;
        let reduction_bytes = kernel.reduction_bytes(geometry).next_multiple_of(ALIGNMENT);
        let is_needed = reduction_bytes > 0 || environment.is_some();
        let Some(argument) = self.convention.environment_in(self.words).filter(|_| is_needed)
        else {
            return Ok(());
        };
        let environment = environment.get_or_insert_default();
        let spills = environment.fallback == BlockMemoryFallback::UseDeviceMemory;
        let spilled_bytes = if spills {
            geometry.blocks().saturating_mul(environment.block_memory_bytes.into())
        } else {
            0
        };
        let block = storage::allocate_own(
            self.queue.device,
            (ALIGNMENT + reduction_bytes).saturating_add(spilled_bytes),
        )?;
        resources.blocks.push(block);
        environment.reduction_buffer = block.0 + ALIGNMENT;
        environment.fallback_memory =
            if spills { block.0 + ALIGNMENT + reduction_bytes } else { 0 };
        *argument = block.0;
        // SAFETY: the block is longer than any environment.
        unsafe { self.queue.write(block.0, &self.convention.encode(environment)) }
    }

    /// What the kernel is told of its dynamic block memory, if its environment has that. Memory that
    /// the device cannot give is taken out of the geometry, unless the launch is to fail.
    fn grant_block_memory(
        &self,
        kernel: &Kernel,
        geometry: &mut Geometry,
    ) -> Result<Option<LaunchEnvironment>> {
        let wanted = geometry.block_memory;
        let Some(mut fallback) =
            self.convention.block_memory_fallback(self.arguments).filter(|_| wanted > 0)
        else {
            return Ok(None);
        };
        if wanted <= kernel.max_block_memory()? {
            fallback = BlockMemoryFallback::Fail;
        } else if fallback != BlockMemoryFallback::Fail {
            geometry.block_memory = 0;
        }
        let block_memory_bytes =
            if fallback == BlockMemoryFallback::RunWithout { 0 } else { wanted };
        Ok(Some(LaunchEnvironment { block_memory_bytes, fallback, ..LaunchEnvironment::default() }))
    }
}
