//! The ash handles behind a device and a queue.

use crate::device::VulkanDevice;
use crate::gpu::Gpu;
use crate::memory::{self, USAGE};
use crate::queue::VulkanQueue;
use ash::vk;
use offload_hal::{Device, Error, ErrorKind, Memory, MemoryKind, Queue, Result, lock};
use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

/// The Vulkan objects of an open device. They remain the back end's to destroy.
#[derive(Clone, Copy)]
pub struct NativeDevice<'a>(&'a Gpu);

impl<'a> NativeDevice<'a> {
    /// What a buffer needs to be [described](Self::describe_buffer).
    pub const BUFFER_USAGE: vk::BufferUsageFlags = USAGE;

    /// `None` for a device of another back end.
    pub fn of(device: &'a dyn Device) -> Option<Self> {
        (device as &dyn Any).downcast_ref::<VulkanDevice>().map(|device| Self(&device.gpu))
    }

    /// The loader.
    pub fn entry(&self) -> &'a ash::Entry {
        &self.0.instance.entry
    }

    /// The instance.
    pub fn instance(&self) -> &'a ash::Instance {
        &self.0.instance.raw
    }

    /// The physical device.
    pub fn physical_device(&self) -> vk::PhysicalDevice {
        self.0.adapter.physical
    }

    /// The logical device.
    pub fn device(&self) -> &'a ash::Device {
        &self.0.raw
    }

    /// The family of all its queues.
    pub fn queue_family(&self) -> u32 {
        self.0.adapter.family_index
    }

    /// Lends the first hardware queue. Submits to it wait meanwhile, so `work` must not call the runtime.
    pub fn with_queue<R>(&self, work: impl FnOnce(vk::Queue) -> R) -> R {
        work(*lock(&self.0.hardware_queues[0]))
    }

    /// How many times the back end has called `vkQueueSubmit`.
    #[doc(hidden)]
    pub fn submits(&self) -> u64 {
        self.0.submits.load(Relaxed)
    }

    /// Describes a buffer of the caller's as device memory, for the runtime to import. The CPU
    /// reaches it through staged copies, so any memory type will do.
    ///
    /// # Safety
    /// `buffer` is this device's, has [`BUFFER_USAGE`](Self::BUFFER_USAGE) and `size` bytes, and is
    /// bound to memory allocated with `DEVICE_ADDRESS`.
    pub unsafe fn describe_buffer(&self, buffer: vk::Buffer, size: u64) -> Memory {
        // SAFETY: the caller guarantees that the buffer is this device's, bound and addressable.
        unsafe { memory::describe(&self.0.raw, buffer, size, MemoryKind::Device) }
    }
}

impl fmt::Debug for NativeDevice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NativeDevice").field(&self.0.adapter.properties.name).finish()
    }
}

/// Lets `record` add compute and transfer commands to a queue, with barriers before and after them.
/// Call it from the runtime's `Queue::native`.
pub fn record_commands(
    queue: &mut dyn Queue,
    record: impl FnOnce(&ash::Device, vk::CommandBuffer),
) -> Result<()> {
    let Some(queue) = (queue as &mut dyn Any).downcast_mut::<VulkanQueue>() else {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "record_commands",
            "the queue is not Vulkan's",
        ));
    };
    queue.record_native(record)
}
