//! Mapped pages for what a batch's commands read: fill patterns, spilled arguments, grid offsets.

use crate::error::Named;
use crate::gpu::Gpu;
use ash::vk::{self, Handle};
use offload_hal::{Memory, MemoryKind, Result};

pub(crate) const MAX_ARGUMENT_BYTES: usize = 4096;
/// The most that one write holds.
pub(crate) const PAGE_BYTES: usize = 128 << 10;

pub(crate) struct Page {
    memory: Memory,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    used: usize,
}

/// Some bytes in a page.
#[derive(Clone, Copy)]
pub(crate) struct Written {
    pub(crate) buffer: vk::Buffer,
    /// Both of its bindings are windows on the page, which `offset` can position.
    pub(crate) set: vk::DescriptorSet,
    pub(crate) offset: u32,
}

impl Page {
    pub(crate) fn new(gpu: &Gpu) -> Result<Self> {
        // A window that starts at the page's last byte must still lie in the buffer.
        let memory = gpu.allocate(MemoryKind::Host, (PAGE_BYTES + MAX_ARGUMENT_BYTES) as u64)?;
        let mut page = Self { memory, pool: Default::default(), set: Default::default(), used: 0 };
        // SAFETY: no work knows of the page.
        page.create_set(gpu).inspect_err(|_| unsafe { page.destroy(gpu) })?;
        Ok(page)
    }

    fn create_set(&mut self, gpu: &Gpu) -> Result<()> {
        let kind = vk::DescriptorType::STORAGE_BUFFER_DYNAMIC;
        let (sizes, layouts) =
            ([vk::DescriptorPoolSize { ty: kind, descriptor_count: 2 }], [gpu.set_layout]);
        let window = [vk::DescriptorBufferInfo {
            buffer: self.buffer(),
            offset: 0,
            range: MAX_ARGUMENT_BYTES as u64,
        }];
        // SAFETY: the pool has room for exactly this set, which nothing uses yet.
        unsafe {
            let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            self.pool = gpu.raw.create_descriptor_pool(&pool, None).of("vkCreateDescriptorPool")?;
            let request = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.pool)
                .set_layouts(&layouts);
            self.set =
                gpu.raw.allocate_descriptor_sets(&request).of("vkAllocateDescriptorSets")?[0];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(self.set)
                .descriptor_type(kind)
                .buffer_info(&window);
            gpu.raw.update_descriptor_sets(&[0, 1].map(|binding| write.dst_binding(binding)), &[]);
        }
        Ok(())
    }

    fn buffer(&self) -> vk::Buffer {
        vk::Buffer::from_raw(self.memory.handle)
    }

    /// Copies `bytes` to a multiple of `align`, if they fit.
    pub(crate) fn write(&mut self, bytes: &[u8], align: usize) -> Option<Written> {
        let offset = self.used.next_multiple_of(align);
        let to =
            self.memory.host.filter(|_| offset + bytes.len() <= PAGE_BYTES)?.offset(offset as u64);
        // SAFETY: the range is inside the mapping, and no command has been given it.
        unsafe { to.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.used = offset + bytes.len();
        Some(Written { buffer: self.buffer(), set: self.set, offset: offset as u32 })
    }

    /// Only once the work that reads it is over.
    pub(crate) fn clear(&mut self) {
        self.used = 0;
    }

    /// # Safety
    /// No unfinished work reads the page, and it is not used again.
    pub(crate) unsafe fn destroy(&self, gpu: &Gpu) {
        // SAFETY: the caller's contract.
        unsafe {
            gpu.raw.destroy_descriptor_pool(self.pool, None);
            gpu.free(self.memory);
        }
    }
}
