//! One open device.

use crate::event::VulkanEvent;
use crate::flusher::Flusher;
use crate::gpu::Gpu;
use crate::graph::VulkanGraph;
use crate::module::VulkanModule;
use crate::pitched::RowKernels;
use crate::queue::VulkanQueue;
use crate::virtual_queue::VirtualQueuePool;
use offload_hal::{
    CommandList, Device, Event, EventKind, Graph, Image, Memory, MemoryKind, Module, Queue, Result,
};
use std::sync::Arc;

pub(crate) struct VulkanDevice {
    pub(crate) gpu: Arc<Gpu>,
    flusher: Arc<Flusher>,
    virtual_queues: Arc<VirtualQueuePool>,
    row_kernels: Arc<RowKernels>,
}

impl VulkanDevice {
    pub(crate) fn new(gpu: Arc<Gpu>) -> Self {
        let flusher = Flusher::new(gpu.adapter.restrictions.flush_interval);
        Self {
            gpu,
            flusher,
            virtual_queues: Arc::default(),
            row_kernels: Arc::new(RowKernels::new()),
        }
    }
}

// SAFETY: mappings are coherent, and every command buffer ends with a barrier for the host.
unsafe impl Device for VulkanDevice {
    fn allocate(&self, kind: MemoryKind, size: u64, _align: u64) -> Result<Memory> {
        self.gpu.allocate(kind, size)
    }

    unsafe fn free(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller guarantees that the memory is this device's, and idle.
        unsafe { self.gpu.free(memory) };
        Ok(())
    }

    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        let Self { gpu, row_kernels, flusher, virtual_queues } = self;
        Ok(Box::new(VulkanQueue::new(gpu, row_kernels, flusher, virtual_queues)?))
    }

    fn create_event(&self, kind: EventKind) -> Result<Box<dyn Event>> {
        Ok(Box::new(VulkanEvent::new(&self.gpu, kind)?))
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>> {
        Ok(Box::new(VulkanModule::load(&self.gpu, image)?))
    }

    fn accepts(&self, image: &[u8]) -> bool {
        VulkanModule::load(&self.gpu, Image::Binary(image)).is_ok()
    }

    unsafe fn compile(&self, commands: &CommandList) -> Result<Option<Box<dyn Graph>>> {
        // SAFETY: the caller guarantees that the commands are valid for this device.
        let graph = unsafe { VulkanGraph::compile(&self.gpu, &self.row_kernels, commands) }?;
        Ok(graph.map(|graph| Box::new(graph) as _))
    }

    unsafe fn destroy(&self) -> Result<()> {
        self.flusher.stop();
        // SAFETY: the caller guarantees that the device's other objects have been destroyed, so no
        // work is left and every virtual queue is back in the pool.
        unsafe {
            // A loss has been reported already.
            let _ = self.gpu.raw.device_wait_idle();
            self.virtual_queues.destroy();
            self.row_kernels.destroy(&self.gpu);
            self.gpu.destroy();
        }
        Ok(())
    }
}
