//! Commands on their way to a command buffer, with the scratch pages that they read.
//!
//! Noting a command is far cheaper than a driver's encoding of it, which another thread can do.

use crate::error::Named;
use crate::gpu::Gpu;
use crate::scratch::{Page, Written};
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use offload_hal::Result;
use std::ops::Range;

pub(crate) enum Command {
    Barrier,
    BindPipeline(vk::Pipeline),
    BindWindows(vk::DescriptorSet, [u32; 2]),
    /// A range of the batch's constants.
    Push(Range<usize>),
    Dispatch([u32; 3]),
    Copy {
        from: vk::Buffer,
        to: vk::Buffer,
        region: vk::BufferCopy,
    },
    Fill {
        to: vk::Buffer,
        offset: u64,
        size: u64,
        word: u32,
    },
    Timestamp(vk::QueryPool),
}

/// It is recycled whole, so a steady loop allocates nothing.
pub(crate) struct Batch {
    pool: vk::CommandPool,
    buffer: vk::CommandBuffer,
    is_recording: bool,
    unencoded: Vec<Command>,
    constants: Vec<u8>,
    pages: Vec<Page>,
    /// Pages before this one are full.
    current_page: usize,
    pub(crate) operations: u32,
    bound_pipeline: vk::Pipeline,
}

const WORK: Stage = Stage::from_raw(Stage::COMPUTE_SHADER.as_raw() | Stage::TRANSFER.as_raw());
const WRITES: Access =
    Access::from_raw(Access::SHADER_WRITE.as_raw() | Access::TRANSFER_WRITE.as_raw());
const USES: Access = Access::from_raw(
    WRITES.as_raw() | Access::SHADER_READ.as_raw() | Access::TRANSFER_READ.as_raw(),
);

impl Batch {
    pub(crate) fn new(gpu: &Gpu) -> Result<Box<Self>> {
        let description = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(gpu.adapter.family_index);
        // SAFETY: the descriptions are complete, and nothing else knows of the pool.
        let (pool, buffer) = unsafe {
            let pool = gpu.raw.create_command_pool(&description, None).of("vkCreateCommandPool")?;
            let request =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let allocated =
                gpu.raw.allocate_command_buffers(&request).of("vkAllocateCommandBuffers");
            (pool, allocated.inspect_err(|_| gpu.raw.destroy_command_pool(pool, None))?[0])
        };
        Ok(Box::new(Self {
            pool,
            buffer,
            is_recording: false,
            unencoded: Vec::new(),
            constants: Vec::new(),
            pages: Vec::new(),
            current_page: 0,
            operations: 0,
            bound_pipeline: vk::Pipeline::null(),
        }))
    }

    /// # Safety
    /// Its earlier work is over.
    pub(crate) unsafe fn clear(&mut self) {
        self.pages.iter_mut().for_each(Page::clear);
        self.unencoded.clear();
        self.constants.clear();
        (self.current_page, self.operations, self.bound_pipeline) = (0, 0, vk::Pipeline::null());
    }

    /// Orders the commands that follow after all earlier ones. Nothing may fail after this.
    #[inline]
    pub(crate) fn next_operation(&mut self) -> &mut Self {
        // The first needs no barrier: the batch before it ended with one.
        if self.operations > 0 {
            self.unencoded.push(Command::Barrier);
        }
        self.operations += 1;
        self
    }

    /// # Safety
    /// The command is valid, and what it names outlives the batch's work.
    #[inline]
    pub(crate) unsafe fn add(&mut self, command: Command) {
        if let Command::BindPipeline(pipeline) = command
            && std::mem::replace(&mut self.bound_pipeline, pipeline) == pipeline
        {
            return;
        }
        self.unencoded.push(command);
    }

    /// Keeps `bytes` for a [`Command::Push`].
    #[inline]
    pub(crate) fn constants(&mut self, bytes: &[u8]) -> Range<usize> {
        self.constants.extend_from_slice(bytes);
        self.constants.len() - bytes.len()..self.constants.len()
    }

    /// Puts up to a page of `bytes` where this batch's commands can read them.
    pub(crate) fn write(&mut self, gpu: &Gpu, bytes: &[u8]) -> Result<Written> {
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
    pub(crate) fn has_filled_a_page(&self) -> bool {
        self.current_page > 0
    }

    /// Starts an operation whose commands the caller encodes.
    pub(crate) fn native_operation(&mut self, gpu: &Gpu) -> Result<vk::CommandBuffer> {
        self.begin(gpu)?;
        self.next_operation().encode(gpu);
        self.bound_pipeline = vk::Pipeline::null();
        Ok(self.buffer)
    }

    /// Encodes the rest, and ends with a barrier that serves later batches and the host.
    pub(crate) fn finish(&mut self, gpu: &Gpu) -> Result<vk::CommandBuffer> {
        self.begin(gpu)?;
        self.encode(gpu);
        self.barrier(gpu, WORK | Stage::HOST, USES | Access::HOST_READ | Access::HOST_WRITE);
        self.is_recording = false;
        // SAFETY: the buffer is recording.
        unsafe { gpu.raw.end_command_buffer(self.buffer) }
            .of("vkEndCommandBuffer")
            .map(|()| self.buffer)
    }

    fn begin(&mut self, gpu: &Gpu) -> Result<()> {
        if !self.is_recording {
            let once = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: a batch is used again only once cleared, and `&mut self` is the pool's lock.
            unsafe {
                gpu.raw
                    .reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())
                    .of("vkResetCommandPool")?;
                gpu.raw.begin_command_buffer(self.buffer, &once).of("vkBeginCommandBuffer")?;
            }
            self.is_recording = true;
        }
        Ok(())
    }

    fn encode(&mut self, gpu: &Gpu) {
        let (device, buffer, compute) = (&gpu.raw, self.buffer, vk::PipelineBindPoint::COMPUTE);
        for command in &self.unencoded {
            // SAFETY: the buffer is recording, and whoever added the command vouched for it.
            unsafe {
                match *command {
                    Command::Barrier => self.barrier(gpu, WORK, USES),
                    Command::BindPipeline(pipeline) => {
                        device.cmd_bind_pipeline(buffer, compute, pipeline)
                    }
                    Command::BindWindows(set, offsets) => device.cmd_bind_descriptor_sets(
                        buffer,
                        compute,
                        gpu.layout,
                        0,
                        &[set],
                        &offsets,
                    ),
                    Command::Push(ref range) => {
                        device.cmd_push_constants(
                            buffer,
                            gpu.layout,
                            vk::ShaderStageFlags::COMPUTE,
                            0,
                            &self.constants[range.clone()],
                        );
                    }
                    Command::Dispatch([x, y, z]) => device.cmd_dispatch(buffer, x, y, z),
                    Command::Copy { from, to, region } => {
                        device.cmd_copy_buffer(buffer, from, to, &[region])
                    }
                    Command::Fill { to, offset, size, word } => {
                        device.cmd_fill_buffer(buffer, to, offset, size, word)
                    }
                    Command::Timestamp(query) => {
                        device.cmd_reset_query_pool(buffer, query, 0, 1);
                        device.cmd_write_timestamp(buffer, Stage::BOTTOM_OF_PIPE, query, 0);
                    }
                }
            }
        }
        self.unencoded.clear();
    }

    fn barrier(&self, gpu: &Gpu, stages: Stage, access: Access) {
        let memory = [vk::MemoryBarrier::default().src_access_mask(WRITES).dst_access_mask(access)];
        // SAFETY: the buffer is recording, for a caller who holds the batch exclusively.
        unsafe {
            gpu.raw.cmd_pipeline_barrier(
                self.buffer,
                WORK,
                stages,
                vk::DependencyFlags::empty(),
                &memory,
                &[],
                &[],
            )
        };
    }

    /// # Safety
    /// Its work is over.
    pub(crate) unsafe fn destroy(self, gpu: &Gpu) {
        // SAFETY: the caller's contract.
        unsafe {
            gpu.raw.destroy_command_pool(self.pool, None);
            self.pages.iter().for_each(|page| page.destroy(gpu));
        }
    }
}
