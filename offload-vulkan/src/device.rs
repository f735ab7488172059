//! One open device.

use crate::event::VulkanEvent;
use crate::flusher::Flusher;
use crate::gpu::Gpu;
use crate::lane::Lane;
use crate::module::VulkanModule;
use crate::queue::VulkanQueue;
use offload_hal::{
    Device, Event, EventKind, Image, Memory, MemoryKind, Module, Queue, Result, lock,
};
use std::sync::{Arc, Mutex};

pub(crate) struct VulkanDevice {
    pub(crate) gpu: Arc<Gpu>,
    flusher: Arc<Flusher>,
    lanes: Arc<Mutex<Lanes>>,
}

#[derive(Default)]
pub(crate) struct Lanes {
    /// Those whose queue has been destroyed.
    pub(crate) spare: Vec<Arc<Lane>>,
    made: usize,
}

impl VulkanDevice {
    pub(crate) fn new(gpu: Arc<Gpu>) -> Self {
        let flusher = Flusher::new(gpu.adapter.restrictions.flush_interval);
        Self { gpu, flusher, lanes: Arc::default() }
    }
}

// SAFETY: mappings are coherent, and every batch ends with a barrier for the host.
unsafe impl Device for VulkanDevice {
    fn allocate(&self, kind: MemoryKind, size: u64, _align: u64) -> Result<Memory> {
        self.gpu.allocate(kind, size)
    }

    unsafe fn free(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { self.gpu.free(memory) };
        Ok(())
    }

    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        let mut lanes = lock(&self.lanes);
        let lane = match lanes.spare.pop() {
            Some(lane) => lane,
            None => Lane::new(&self.gpu, lanes.made).inspect(|_| lanes.made += 1)?,
        };
        Ok(Box::new(VulkanQueue::new(lane, &self.flusher, &self.lanes)))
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

    unsafe fn destroy(&self) -> Result<()> {
        self.flusher.stop();
        // SAFETY: every queue has been destroyed, so every lane is spare and idle.
        unsafe {
            // A loss has been reported already.
            let _ = self.gpu.raw.device_wait_idle();
            for lane in lock(&self.lanes).spare.drain(..) {
                lane.destroy_oldest_batches(usize::MAX);
                self.gpu.raw.destroy_semaphore(lane.semaphore, None);
            }
            self.gpu.destroy();
        }
        Ok(())
    }
}
