//! Hand-written ash: one command buffer, one fence, mapped memory, and no checks.

use super::workload::{BATCH, LARGE_BYTES, PAGE, Rival, SAXPY, SMALL};
use anyhow::{Context, Result};
use offload_rt::raw::Allocation;
use offload_rt::vulkan::NativeDevice;
use offload_rt::vulkan::ash::vk::{self, AccessFlags, Handle, PipelineStageFlags};
use offload_rt::{Device, MemoryKind};

const PAGE_BYTES: usize = 4 * PAGE;

/// The runtime lends it a device and memory, and takes no part in what is timed.
pub struct ByHand<'a> {
    native: NativeDevice<'a>,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    /// `y`, `x`, and then a page for each temporary.
    pages: Allocation,
    staging: Allocation,
    large: Allocation,
}

impl<'a> ByHand<'a> {
    pub fn new(device: &'a Device) -> Result<Self> {
        let allocate = |kind, bytes: usize| {
            device.raw().lookup(device.raw().allocate(kind, bytes as u64, 256)?)
        };
        let (pages, staging) = (
            allocate(MemoryKind::Shared, (BATCH + 2) * PAGE_BYTES)?,
            allocate(MemoryKind::Host, LARGE_BYTES)?,
        );
        let large = allocate(MemoryKind::Device, LARGE_BYTES)?;
        // SAFETY: the descriptions are complete, and `drop` destroys what is made here.
        unsafe {
            pages.host.context("unmapped")?.as_ptr().write_bytes(0, 2 * PAGE_BYTES);
            let native = NativeDevice::of(device.raw().hal()).context("not Vulkan")?;
            let ash = native.device();
            let push = [vk::PushConstantRange {
                stage_flags: vk::ShaderStageFlags::COMPUTE,
                offset: 0,
                size: 32,
            }];
            let layout = ash.create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&push),
                None,
            )?;
            let words = bytemuck::pod_collect_to_vec(SAXPY);
            let shader = ash
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
            let (entry, threads) = (
                [vk::SpecializationMapEntry { constant_id: 0, offset: 0, size: 4 }],
                (SMALL as u32).to_ne_bytes(),
            );
            let constants = vk::SpecializationInfo::default().map_entries(&entry).data(&threads);
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(shader)
                .name(c"saxpy");
            let description = vk::ComputePipelineCreateInfo::default()
                .stage(stage.specialization_info(&constants))
                .layout(layout);
            let pipeline = ash
                .create_compute_pipelines(vk::PipelineCache::null(), &[description], None)
                .map_err(|(_, code)| code)?[0];
            ash.destroy_shader_module(shader, None);
            let pool = ash.create_command_pool(
                &vk::CommandPoolCreateInfo::default().queue_family_index(native.queue_family()),
                None,
            )?;
            let commands = ash.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(1),
            )?[0];
            let fence = ash.create_fence(&Default::default(), None)?;
            Ok(Self { native, layout, pipeline, pool, commands, fence, pages, staging, large })
        }
    }

    /// Records, submits and waits.
    fn execute(&self, record: impl FnOnce()) {
        self.record(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT, record);
        self.submit_and_wait();
    }

    fn record(&self, flags: vk::CommandBufferUsageFlags, record: impl FnOnce()) {
        let (ash, begin) =
            (self.native.device(), vk::CommandBufferBeginInfo::default().flags(flags));
        // SAFETY: the last submit has been waited for.
        unsafe {
            ash.reset_command_pool(self.pool, Default::default()).unwrap();
            ash.begin_command_buffer(self.commands, &begin).unwrap();
            ash.cmd_bind_pipeline(self.commands, vk::PipelineBindPoint::COMPUTE, self.pipeline);
            record();
            ash.end_command_buffer(self.commands).unwrap();
        }
    }

    fn submit_and_wait(&self) {
        let (ash, commands) = (self.native.device(), [self.commands]);
        let submit = [vk::SubmitInfo::default().command_buffers(&commands)];
        // SAFETY: the buffer has been recorded, and is not pending.
        unsafe {
            self.native.with_queue(|queue| ash.queue_submit(queue, &submit, self.fence)).unwrap();
            ash.wait_for_fences(&[self.fence], true, u64::MAX).unwrap();
            ash.reset_fences(&[self.fence]).unwrap();
        }
    }

    /// Records `count` dispatches once, with `a` and `x` of one.
    pub fn record_launches(self, count: usize) -> Recorded<'a> {
        self.store(1, &[1.0; PAGE]);
        self.record(Default::default(), || (0..count).for_each(|_| self.saxpy(1.0, 1)));
        Recorded(self)
    }

    fn barrier(&self) {
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(AccessFlags::MEMORY_WRITE)
            .dst_access_mask(AccessFlags::MEMORY_READ | AccessFlags::MEMORY_WRITE)];
        let work = PipelineStageFlags::COMPUTE_SHADER | PipelineStageFlags::TRANSFER;
        // SAFETY: the buffer is recording.
        unsafe {
            self.native.device().cmd_pipeline_barrier(
                self.commands,
                work,
                work | PipelineStageFlags::HOST,
                Default::default(),
                &memory,
                &[],
                &[],
            )
        };
    }

    fn saxpy(&self, a: f32, x_page: usize) {
        let (ash, y) = (self.native.device(), self.pages.base.0);
        let arguments = [a.to_bits().into(), y + (x_page * PAGE_BYTES) as u64, y, SMALL as u64];
        // SAFETY: the buffer is recording, and both pages are allocated.
        unsafe {
            ash.cmd_push_constants(
                self.commands,
                self.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                bytemuck::cast_slice(&arguments),
            );
            ash.cmd_dispatch(self.commands, 1, 1, 1);
        }
        self.barrier();
    }

    fn page(&self, index: usize) -> *mut [f32; PAGE] {
        self.pages.host.unwrap().offset((index * PAGE_BYTES) as u64).as_ptr().cast()
    }

    fn store(&self, index: usize, floats: &[f32; PAGE]) {
        // SAFETY: the page is mapped, and no submitted work is using it.
        unsafe { self.page(index).copy_from_nonoverlapping(floats, 1) };
    }

    fn copy(&self, to: &Allocation, from: &Allocation) {
        let region =
            vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: to.size };
        let [to, from] = [to, from].map(|block| vk::Buffer::from_raw(block.handle));
        self.execute(|| {
            // SAFETY: the buffer is recording, and both blocks are equally long.
            unsafe { self.native.device().cmd_copy_buffer(self.commands, from, to, &[region]) };
            self.barrier();
        });
    }
}

/// A command buffer that is submitted again and again.
pub struct Recorded<'a>(ByHand<'a>);

impl Recorded<'_> {
    pub fn replay(&self) {
        self.0.submit_and_wait();
    }

    /// Replays it, and gives the first `y`.
    pub fn first_result(&self) -> f32 {
        self.replay();
        // SAFETY: the page is mapped, and the dispatches are over.
        unsafe { (*self.0.page(0))[0] }
    }
}

impl Rival for ByHand<'_> {
    fn dispatch(&mut self) {
        self.execute(|| self.saxpy(1.0, 1));
    }

    fn round_trip(&mut self, x: &[f32; PAGE], y: &mut [f32; PAGE]) {
        self.store(1, x);
        self.dispatch();
        // SAFETY: the page is mapped, and the dispatch is over.
        *y = unsafe { *self.page(0) };
    }

    fn launches(&mut self) {
        self.execute(|| (0..BATCH).for_each(|step| self.saxpy(step as f32, 1)));
    }

    fn temporaries(&mut self, x: &[f32; PAGE]) {
        self.execute(|| {
            for page in 2..BATCH + 2 {
                self.store(page, x);
                self.saxpy(1.0, page);
            }
        });
    }

    fn up_and_down(&mut self, from: &[u8], to: &mut [u8]) {
        let mapped =
            std::ptr::slice_from_raw_parts_mut(self.staging.host.unwrap().as_ptr(), LARGE_BYTES);
        // SAFETY: the memory is mapped, and each copy is waited for.
        unsafe {
            (*mapped).copy_from_slice(from);
            self.copy(&self.large, &self.staging);
            self.copy(&self.staging, &self.large);
            to.copy_from_slice(&*mapped);
        }
    }
}

impl Drop for ByHand<'_> {
    fn drop(&mut self) {
        let ash = self.native.device();
        // SAFETY: every submit has been waited for.
        unsafe {
            ash.destroy_fence(self.fence, None);
            ash.destroy_command_pool(self.pool, None);
            ash.destroy_pipeline(self.pipeline, None);
            ash.destroy_pipeline_layout(self.layout, None);
        }
    }
}
