//! Allocations: one buffer over one memory object, named by the buffer.

use crate::error::Named;
use crate::gpu::Gpu;
use ash::vk::{self, Handle};
use offload_hal::{DevicePtr, Error, ErrorKind, HostPtr, Memory, MemoryKind, Result, lock};
use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub(crate) const USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::TRANSFER_SRC.as_raw()
        | vk::BufferUsageFlags::TRANSFER_DST.as_raw()
        | vk::BufferUsageFlags::STORAGE_BUFFER.as_raw()
        | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS.as_raw(),
);

#[derive(Default)]
pub(crate) struct Allocations {
    by_buffer: Mutex<HashMap<vk::Buffer, vk::DeviceMemory>>,
    /// Passing the device's limit is undefined, so it is kept here. Only a count, hence Relaxed.
    count: AtomicU32,
}

fn no_room(why: String) -> Error {
    Error::new(ErrorKind::OutOfMemory, "vkAllocateMemory", why)
}

impl Gpu {
    pub(crate) fn allocate(&self, kind: MemoryKind, size: u64) -> Result<Memory> {
        if size == 0 {
            return Err(Error::new(ErrorKind::InvalidArgument, "allocate", "the size is zero"));
        }
        let most = self.adapter.properties.max_allocation_bytes;
        if size > most {
            return Err(no_room(format!(
                "{size} bytes are past the device's {most} for one allocation"
            )));
        }
        let limit = self.adapter.limits.max_memory_allocation_count;
        let counted = self
            .allocations
            .count
            .fetch_update(Relaxed, Relaxed, |now| (now < limit).then(|| now + 1));
        counted.map_err(|_| no_room(format!("the device allows only {limit} allocations")))?;

        let (mut buffer, mut memory) = Default::default();
        let result = self.create_buffer(kind, size, &mut buffer, &mut memory);
        match result {
            Ok(_) => drop(lock(&self.allocations.by_buffer).insert(buffer, memory)),
            // SAFETY: nothing has used them.
            Err(_) => unsafe { self.release(buffer, memory) },
        }
        result.map_err(|error| self.observe(error))
    }

    /// Leaves what it has made in `buffer` and `memory`, also when it fails.
    fn create_buffer(
        &self,
        kind: MemoryKind,
        size: u64,
        buffer: &mut vk::Buffer,
        memory: &mut vk::DeviceMemory,
    ) -> Result<Memory> {
        let (device, types) = (&self.raw, &self.adapter.memory_types);
        // SAFETY: the size is within limits, and the memory meets the buffer's requirements.
        unsafe {
            *buffer = device
                .create_buffer(&vk::BufferCreateInfo::default().size(size).usage(USAGE), None)
                .of("vkCreateBuffer")?;
            let needs = device.get_buffer_memory_requirements(*buffer);
            let chosen =
                types.choose(kind, needs.memory_type_bits).filter(|(_, heap)| needs.size <= *heap);
            let (index, _) = chosen
                .ok_or_else(|| no_room(format!("no heap has {size} bytes of {kind:?} memory")))?;
            let mut addressable = vk::MemoryAllocateFlagsInfo::default()
                .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let request = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            *memory = device
                .allocate_memory(&request.push_next(&mut addressable), None)
                .of("vkAllocateMemory")?;
            device.bind_buffer_memory(*buffer, *memory, 0).of("vkBindBufferMemory")?;
            let map = || device.map_memory(*memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
            let mapping = types.is_mapped(kind).then(map).transpose().of("vkMapMemory")?;
            Ok(self
                .describe(*buffer, size, kind)
                .with_host(mapping.and_then(|start| HostPtr::new(start.cast()))))
        }
    }

    /// # Safety
    /// `buffer` is this device's, is bound, and has a device address.
    pub(crate) unsafe fn describe(
        &self,
        buffer: vk::Buffer,
        size: u64,
        kind: MemoryKind,
    ) -> Memory {
        // SAFETY: the caller's contract.
        let address = unsafe {
            self.raw
                .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer))
        };
        Memory::new(DevicePtr(address), size, kind).with_handle(buffer.as_raw())
    }

    /// # Safety
    /// `memory` came from `allocate`, and no unfinished work touches it.
    pub(crate) unsafe fn free(&self, memory: Memory) {
        let entry =
            lock(&self.allocations.by_buffer).remove_entry(&vk::Buffer::from_raw(memory.handle));
        // SAFETY: the caller's contract.
        entry.into_iter().for_each(|(buffer, memory)| unsafe { self.release(buffer, memory) });
    }

    /// # Safety
    /// Each handle is null, or ours and unused.
    unsafe fn release(&self, buffer: vk::Buffer, memory: vk::DeviceMemory) {
        // SAFETY: the caller's contract.
        unsafe {
            self.raw.destroy_buffer(buffer, None);
            self.raw.free_memory(memory, None);
        }
        self.allocations.count.fetch_sub(1, Relaxed);
    }
}
