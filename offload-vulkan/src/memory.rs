//! Allocations: one buffer over one memory object, named by the buffer.

use crate::adapter::Adapter;
use crate::error::Named;
use ash::vk::{self, Handle};
use offload_hal::{
    DevicePtr, Endpoint, Error, ErrorKind, HostPtr, Memory, MemoryKind, Place, Result, lock,
};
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

impl Allocations {
    pub(crate) fn allocate(
        &self,
        device: &ash::Device,
        adapter: &Adapter,
        kind: MemoryKind,
        size: u64,
    ) -> Result<Memory> {
        if size == 0 {
            return Err(Error::new(ErrorKind::InvalidArgument, "allocate", "the size is zero"));
        }
        let most = adapter.properties.max_allocation_bytes;
        if size > most {
            return Err(no_room(format!(
                "{size} bytes are past the device's {most} for one allocation"
            )));
        }
        let limit = adapter.limits.max_memory_allocation_count;
        let counted =
            self.count.fetch_update(Relaxed, Relaxed, |now| (now < limit).then(|| now + 1));
        counted.map_err(|_| no_room(format!("the device allows only {limit} allocations")))?;

        let (mut buffer, mut memory) = Default::default();
        let result = Self::create_buffer(device, adapter, kind, size, &mut buffer, &mut memory);
        match result {
            Ok(_) => drop(lock(&self.by_buffer).insert(buffer, memory)),
            // SAFETY: nothing has used them.
            Err(_) => unsafe { self.release(device, buffer, memory) },
        }
        result
    }

    /// Leaves what it has made in `buffer` and `memory`, also when it fails.
    fn create_buffer(
        device: &ash::Device,
        adapter: &Adapter,
        kind: MemoryKind,
        size: u64,
        buffer: &mut vk::Buffer,
        memory: &mut vk::DeviceMemory,
    ) -> Result<Memory> {
        let types = &adapter.memory_types;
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
            Ok(describe(device, *buffer, size, kind)
                .with_host(mapping.and_then(|start| HostPtr::new(start.cast()))))
        }
    }

    /// # Safety
    /// `memory` came from `allocate` on `device`, and no unfinished work touches it.
    pub(crate) unsafe fn free(&self, device: &ash::Device, memory: Memory) {
        let entry = lock(&self.by_buffer).remove_entry(&vk::Buffer::from_raw(memory.handle));
        if let Some((buffer, memory)) = entry {
            // SAFETY: the caller guarantees that no unfinished work touches the memory.
            unsafe { self.release(device, buffer, memory) };
        }
    }

    /// # Safety
    /// Each handle is null, or is `device`'s and unused.
    unsafe fn release(&self, device: &ash::Device, buffer: vk::Buffer, memory: vk::DeviceMemory) {
        // SAFETY: the caller guarantees that each handle is null or unused.
        unsafe {
            device.destroy_buffer(buffer, None);
            device.free_memory(memory, None);
        }
        self.count.fetch_sub(1, Relaxed);
    }
}

/// # Safety
/// `buffer` is `device`'s, is bound, and has a device address.
pub(crate) unsafe fn describe(
    device: &ash::Device,
    buffer: vk::Buffer,
    size: u64,
    kind: MemoryKind,
) -> Memory {
    let request = vk::BufferDeviceAddressInfo::default().buffer(buffer);
    // SAFETY: the caller guarantees that the buffer is bound and has a device address.
    let address = unsafe { device.get_buffer_device_address(&request) };
    Memory::new(DevicePtr(address), size, kind).with_handle(buffer.as_raw())
}

/// The buffer that `place` lies in, at [`Place::offset`].
#[inline]
pub(crate) fn buffer_of(place: Place) -> vk::Buffer {
    vk::Buffer::from_raw(place.handle)
}

/// The target and the source of a copy.
#[inline]
pub(crate) fn places(to: Endpoint, from: Endpoint) -> Result<(Place, Place)> {
    match (to, from) {
        (Endpoint::Place(to), Endpoint::Place(from)) => Ok((to, from)),
        _ => Err(Error::new(ErrorKind::Unsupported, "copy", "Vulkan copies only between buffers")),
    }
}
