//! One command buffer, and the scratch pages that it reads. Both are recycled together.

use super::error::Named;
use super::gpu::Gpu;
use super::scratch::{Page, Written};
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use offload_hal::Result;

pub(super) struct Batch {
    pool: vk::CommandPool,
    pub(super) commands: vk::CommandBuffer,
    pages: Vec<Page>,
    /// Pages before this one are full.
    current_page: usize,
    pub(super) operations: u32,
    pub(super) bound_pipeline: vk::Pipeline,
}

const WORK: Stage = Stage::from_raw(Stage::COMPUTE_SHADER.as_raw() | Stage::TRANSFER.as_raw());
const WRITES: Access =
    Access::from_raw(Access::SHADER_WRITE.as_raw() | Access::TRANSFER_WRITE.as_raw());
const USES: Access = Access::from_raw(
    WRITES.as_raw() | Access::SHADER_READ.as_raw() | Access::TRANSFER_READ.as_raw(),
);

impl Batch {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let description = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(gpu.adapter.family_index);
        // SAFETY: the descriptions are complete, and nothing else knows of the pool.
        unsafe {
            let pool = gpu.raw.create_command_pool(&description, None).of("vkCreateCommandPool")?;
            let request =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let allocated =
                gpu.raw.allocate_command_buffers(&request).of("vkAllocateCommandBuffers");
            let commands = allocated.inspect_err(|_| gpu.raw.destroy_command_pool(pool, None))?[0];
            Ok(Self {
                pool,
                commands,
                pages: Vec::new(),
                current_page: 0,
                operations: 0,
                bound_pipeline: vk::Pipeline::null(),
            })
        }
    }

    /// # Safety
    /// Its earlier work is over.
    pub(super) unsafe fn begin(&mut self, gpu: &Gpu) -> Result<()> {
        self.pages.iter_mut().for_each(Page::clear);
        (self.current_page, self.operations, self.bound_pipeline) = (0, 0, vk::Pipeline::null());
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the caller's contract, and `&mut self` is the pool's lock.
        unsafe {
            gpu.raw
                .reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())
                .of("vkResetCommandPool")?;
            gpu.raw.begin_command_buffer(self.commands, &once).of("vkBeginCommandBuffer")
        }
    }

    /// Orders the commands that follow after all earlier ones. Nothing may fail after this.
    #[inline]
    pub(super) fn next_operation(&mut self, gpu: &Gpu) -> vk::CommandBuffer {
        // The first needs no barrier: the batch before it ended with one.
        if self.operations > 0 {
            self.barrier(gpu, WORK, USES);
        }
        self.operations += 1;
        self.commands
    }

    /// Ends with a barrier that serves later batches and the host.
    pub(super) fn end(&mut self, gpu: &Gpu) -> Result<()> {
        self.barrier(gpu, WORK | Stage::HOST, USES | Access::HOST_READ | Access::HOST_WRITE);
        // SAFETY: the buffer is recording.
        unsafe { gpu.raw.end_command_buffer(self.commands) }.of("vkEndCommandBuffer")
    }

    #[inline]
    fn barrier(&mut self, gpu: &Gpu, stages: Stage, access: Access) {
        let memory = [vk::MemoryBarrier::default().src_access_mask(WRITES).dst_access_mask(access)];
        // SAFETY: the buffer is recording.
        unsafe {
            gpu.raw.cmd_pipeline_barrier(
                self.commands,
                WORK,
                stages,
                vk::DependencyFlags::empty(),
                &memory,
                &[],
                &[],
            )
        };
    }

    /// Puts up to a page of `bytes` where this batch's commands can read them.
    pub(super) fn write(&mut self, gpu: &Gpu, bytes: &[u8]) -> Result<Written> {
        let align = gpu.adapter.limits.min_storage_buffer_offset_alignment.max(16) as usize;
        loop {
            if self.current_page == self.pages.len() {
                self.pages.push(Page::new(gpu)?);
            }
            match self.pages[self.current_page].write(bytes, align) {
                Some(written) => return Ok(written),
                None => self.current_page += 1,
            }
        }
    }

    /// Each page is an allocation, of which devices allow few.
    pub(super) fn has_filled_a_page(&self) -> bool {
        self.current_page > 0
    }

    /// # Safety
    /// Its work is over.
    pub(super) unsafe fn destroy(self, gpu: &Gpu) {
        // SAFETY: the caller's contract.
        unsafe {
            gpu.raw.destroy_command_pool(self.pool, None);
            self.pages.iter().for_each(|page| page.destroy(gpu));
        }
    }
}
