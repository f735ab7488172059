//! Mapped pages for what commands read: fill patterns, spilled arguments, grid offsets.

use crate::error::Named;
use crate::gpu::Gpu;
use crate::spirv::MAX_ARGUMENT_BYTES;
use ash::vk::{self, Handle};
use offload_hal::{Memory, MemoryKind, Result};

/// The most that one slice holds.
pub(crate) const PAGE_BYTES: usize = 128 << 10;

/// The pages of one command buffer. It has none until a command needs one.
#[derive(Default)]
pub(crate) struct Scratch {
    pages: Vec<Page>,
    /// Pages before this one are full.
    current_page: usize,
    /// How many bytes of the current page are taken.
    used: usize,
}

/// Where some bytes lie in a page.
#[derive(Clone, Copy)]
pub(crate) struct ScratchSlice {
    pub(crate) buffer: vk::Buffer,
    /// Both of its bindings are windows on the page, which `offset` can position.
    pub(crate) set: vk::DescriptorSet,
    pub(crate) offset: u32,
}

struct Page {
    memory: Memory,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
}

impl Scratch {
    /// Gives `size` bytes, at an offset that a descriptor can be bound to.
    pub(crate) fn allocate(&mut self, gpu: &Gpu, size: usize) -> Result<(ScratchSlice, &mut [u8])> {
        assert!(size <= PAGE_BYTES);
        let align = gpu.adapter.limits.min_storage_buffer_offset_alignment.max(16) as usize;
        let (mut index, mut offset) = (self.current_page, self.used.next_multiple_of(align));
        if offset + size > PAGE_BYTES {
            (index, offset) = (index + 1, 0);
        }
        if index == self.pages.len() {
            self.pages.push(Page::new(gpu)?);
        }
        (self.current_page, self.used) = (index, offset + size);
        let page = &self.pages[index];
        let start = page.memory.host.expect("host memory is mapped").offset(offset as u64);
        // SAFETY: the range is inside the mapping, and no command has been given it.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start.as_ptr(), size) };
        Ok((ScratchSlice { buffer: page.buffer(), set: page.set, offset: offset as u32 }, bytes))
    }

    /// Each page is an allocation, of which devices allow few.
    #[inline]
    pub(crate) fn has_filled_a_page(&self) -> bool {
        self.current_page > 0
    }

    /// # Safety
    /// No unfinished work reads the pages.
    pub(crate) unsafe fn clear(&mut self) {
        (self.current_page, self.used) = (0, 0);
    }

    /// # Safety
    /// No unfinished work reads the pages.
    pub(crate) unsafe fn destroy(&mut self, gpu: &Gpu) {
        for page in std::mem::take(self).pages {
            // SAFETY: the caller guarantees that no unfinished work reads it.
            unsafe { page.destroy(gpu) };
        }
    }
}

impl Page {
    fn new(gpu: &Gpu) -> Result<Self> {
        // A window that starts at the page's last byte must still lie in the buffer.
        let memory = gpu.allocate(MemoryKind::Host, (PAGE_BYTES + MAX_ARGUMENT_BYTES) as u64)?;
        let mut page = Self { memory, pool: Default::default(), set: Default::default() };
        if let Err(error) = page.create_set(gpu) {
            // SAFETY: no work knows of the page.
            unsafe { page.destroy(gpu) };
            return Err(error);
        }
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

    /// # Safety
    /// No unfinished work reads the page.
    unsafe fn destroy(self, gpu: &Gpu) {
        // SAFETY: the caller guarantees that no unfinished work uses the set or the memory.
        unsafe {
            gpu.raw.destroy_descriptor_pool(self.pool, None);
            gpu.free(self.memory);
        }
    }
}
