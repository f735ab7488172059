//! A Vulkan command buffer with a pool of its own, so that recording needs no lock.

use crate::error::Named;
use crate::gpu::Gpu;
use crate::scratch::ScratchSlice;
use ash::vk::{self, AccessFlags, PipelineBindPoint, PipelineStageFlags};
use offload_hal::Result;
use std::sync::Arc;

const WORK: PipelineStageFlags = PipelineStageFlags::from_raw(
    PipelineStageFlags::COMPUTE_SHADER.as_raw() | PipelineStageFlags::TRANSFER.as_raw(),
);
const WRITES: AccessFlags = AccessFlags::from_raw(
    AccessFlags::SHADER_WRITE.as_raw() | AccessFlags::TRANSFER_WRITE.as_raw(),
);
const USES: AccessFlags = AccessFlags::from_raw(
    WRITES.as_raw() | AccessFlags::SHADER_READ.as_raw() | AccessFlags::TRANSFER_READ.as_raw(),
);

/// How often a recording is submitted.
#[derive(Clone, Copy)]
pub(crate) enum Usage {
    Once,
    /// Any number of times, even while an earlier submission is pending.
    Repeated,
}

/// Each `unsafe` method that adds a command requires that the buffer is recording, that the
/// arguments are valid for the Vulkan call, and that what they name outlives the work.
pub(crate) struct CommandBuffer {
    pub(crate) gpu: Arc<Gpu>,
    pool: vk::CommandPool,
    pub(crate) raw: vk::CommandBuffer,
    flags: vk::CommandBufferUsageFlags,
    is_recording: bool,
    has_operations: bool,
    bound_pipeline: vk::Pipeline,
}

impl CommandBuffer {
    pub(crate) fn new(gpu: &Arc<Gpu>, usage: Usage) -> Result<Self> {
        let (pool_flags, flags) = match usage {
            Usage::Once => (
                vk::CommandPoolCreateFlags::TRANSIENT,
                vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT,
            ),
            Usage::Repeated => {
                (vk::CommandPoolCreateFlags::empty(), vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
            }
        };
        let description = vk::CommandPoolCreateInfo::default()
            .flags(pool_flags)
            .queue_family_index(gpu.adapter.family_index);
        // SAFETY: the descriptions are complete, and nothing else knows of the pool.
        let (pool, raw) = unsafe {
            let pool = gpu.raw.create_command_pool(&description, None).of("vkCreateCommandPool")?;
            let request =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let allocated = gpu.raw.allocate_command_buffers(&request);
            if allocated.is_err() {
                gpu.raw.destroy_command_pool(pool, None);
            }
            (pool, allocated.of("vkAllocateCommandBuffers")?[0])
        };
        Ok(Self {
            gpu: Arc::clone(gpu),
            pool,
            raw,
            flags,
            is_recording: false,
            has_operations: false,
            bound_pipeline: vk::Pipeline::null(),
        })
    }

    /// Starts a new recording, unless one is under way.
    ///
    /// # Safety
    /// No submission of the buffer is pending.
    pub(crate) unsafe fn begin(&mut self) -> Result<()> {
        if self.is_recording {
            return Ok(());
        }
        let (device, description) =
            (&self.gpu.raw, vk::CommandBufferBeginInfo::default().flags(self.flags));
        // SAFETY: the caller guarantees that the buffer is not pending, and it is the pool's only one.
        unsafe {
            device
                .reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())
                .of("vkResetCommandPool")?;
            device.begin_command_buffer(self.raw, &description).of("vkBeginCommandBuffer")?;
        }
        (self.is_recording, self.has_operations) = (true, false);
        self.forget_pipeline();
        Ok(())
    }

    /// Ends the recording with a barrier that serves later command buffers and the host.
    pub(crate) unsafe fn end(&mut self) -> Result<vk::CommandBuffer> {
        let host = AccessFlags::HOST_READ | AccessFlags::HOST_WRITE;
        self.is_recording = false;
        // SAFETY: the caller guarantees that the buffer is recording.
        unsafe {
            self.barrier(WORK | PipelineStageFlags::HOST, USES | host);
            self.gpu.raw.end_command_buffer(self.raw).of("vkEndCommandBuffer")?;
        }
        Ok(self.raw)
    }

    /// Orders the commands that follow after all earlier ones.
    pub(crate) unsafe fn next_operation(&mut self) {
        // The first needs no barrier: the command buffer before this one ended with one.
        if std::mem::replace(&mut self.has_operations, true) {
            // SAFETY: the caller guarantees that the buffer is recording.
            unsafe { self.barrier(WORK, USES) };
        }
    }

    unsafe fn barrier(&mut self, stages: PipelineStageFlags, access: AccessFlags) {
        let memory = [vk::MemoryBarrier::default().src_access_mask(WRITES).dst_access_mask(access)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the caller guarantees that the buffer is recording.
        unsafe {
            self.gpu.raw.cmd_pipeline_barrier(self.raw, WORK, stages, flags, &memory, &[], &[])
        };
    }

    pub(crate) unsafe fn bind_pipeline(&mut self, pipeline: vk::Pipeline) {
        if std::mem::replace(&mut self.bound_pipeline, pipeline) != pipeline {
            // SAFETY: the caller guarantees that the buffer is recording and the pipeline stays alive.
            unsafe {
                self.gpu.raw.cmd_bind_pipeline(self.raw, PipelineBindPoint::COMPUTE, pipeline)
            };
        }
    }

    /// Makes the next launch bind its pipeline, since someone else may have bound another.
    pub(crate) fn forget_pipeline(&mut self) {
        self.bound_pipeline = vk::Pipeline::null();
    }

    /// Points binding 0 at the start of `slice`, and binding 1 at its byte `second_at`.
    pub(crate) unsafe fn bind_scratch(&mut self, slice: ScratchSlice, second_at: u32) {
        let Gpu { raw: device, layout, .. } = &*self.gpu;
        let (compute, offsets) =
            (PipelineBindPoint::COMPUTE, [slice.offset, slice.offset + second_at]);
        // SAFETY: the caller guarantees that the buffer is recording and both offsets are aligned.
        unsafe {
            device.cmd_bind_descriptor_sets(self.raw, compute, *layout, 0, &[slice.set], &offsets)
        };
    }

    pub(crate) unsafe fn push_constants(&mut self, bytes: &[u8]) {
        let compute = vk::ShaderStageFlags::COMPUTE;
        // SAFETY: the caller guarantees that the buffer is recording and the bytes fit the layout.
        unsafe { self.gpu.raw.cmd_push_constants(self.raw, self.gpu.layout, compute, 0, bytes) };
    }

    pub(crate) unsafe fn dispatch(&mut self, [x, y, z]: [u32; 3]) {
        // SAFETY: the caller guarantees that the buffer is recording, with all that the kernel needs.
        unsafe { self.gpu.raw.cmd_dispatch(self.raw, x, y, z) };
    }

    pub(crate) unsafe fn copy(
        &mut self,
        to: vk::Buffer,
        from: vk::Buffer,
        regions: &[vk::BufferCopy],
    ) {
        // SAFETY: the caller guarantees that the buffer is recording and no target overlaps a source.
        unsafe { self.gpu.raw.cmd_copy_buffer(self.raw, from, to, regions) };
    }

    pub(crate) unsafe fn fill(&mut self, to: vk::Buffer, offset: u64, size: u64, word: u32) {
        // SAFETY: the caller guarantees that the buffer is recording and the range is whole words.
        unsafe { self.gpu.raw.cmd_fill_buffer(self.raw, to, offset, size, word) };
    }

    pub(crate) unsafe fn write_timestamp(&mut self, query: vk::QueryPool) {
        let device = &self.gpu.raw;
        // SAFETY: the caller guarantees that the buffer is recording and the query is not in use.
        unsafe {
            device.cmd_reset_query_pool(self.raw, query, 0, 1);
            device.cmd_write_timestamp(self.raw, PipelineStageFlags::BOTTOM_OF_PIPE, query, 0);
        }
    }

    /// # Safety
    /// No submission of the buffer is pending, and it is not used again.
    pub(crate) unsafe fn destroy(&mut self) {
        // SAFETY: the caller guarantees that the pool's only buffer is not pending.
        unsafe { self.gpu.raw.destroy_command_pool(self.pool, None) };
    }
}
