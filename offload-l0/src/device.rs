//! The HAL's device.

use crate::adapter::Adapter;
use crate::gpu::Gpu;
use crate::graph::LevelZeroGraph;
use crate::list::List;
use crate::module::LevelZeroModule;
use offload_hal::{
    self as hal, CommandList, Error, EventKind, Image, Memory, MemoryKind, Result, VirtualMemory,
};
use offload_stream::{StagingPool, StreamEvent, StreamQueue};
use std::sync::Arc;

pub(crate) struct LevelZeroDevice {
    pub(crate) gpu: Arc<Gpu>,
    staging: Arc<StagingPool<Gpu>>,
    has_virtual_memory: bool,
}

impl LevelZeroDevice {
    pub(crate) fn open(adapter: &Arc<Adapter>) -> Result<Self> {
        let gpu = Gpu::open(adapter)?;
        Ok(Self { staging: StagingPool::new(&gpu), has_virtual_memory: gpu.maps_slabs(), gpu })
    }
}

// SAFETY: each allocation is one of the driver's, and events flush results to the host.
unsafe impl hal::Device for LevelZeroDevice {
    fn allocate(&self, kind: MemoryKind, size: u64, _align: u64) -> Result<Memory> {
        self.gpu.allocate(kind, size)
    }

    unsafe fn free(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller guarantees that `memory` is this device's, and idle.
        unsafe { self.gpu.free(memory) }
    }

    fn create_queue(&self) -> Result<Box<dyn hal::Queue>> {
        // SAFETY: the list and the pool are this device's.
        List::immediate(&self.gpu).map(|list| unsafe { StreamQueue::on(&self.staging, list) })
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn hal::Module>> {
        Ok(Box::new(LevelZeroModule::build(&self.gpu, offload_stream::gpu_code(image)?)?))
    }

    fn create_event(&self, kind: EventKind) -> Result<Box<dyn hal::Event>> {
        StreamEvent::create(&self.gpu, kind)
    }

    fn virtual_memory(&self, kind: MemoryKind) -> Option<&dyn VirtualMemory> {
        (kind == MemoryKind::Device && self.has_virtual_memory).then_some(&*self.gpu)
    }

    fn accepts(&self, image: &[u8]) -> bool {
        const EM_INTELGT: [u8; 2] = 205u16.to_le_bytes();
        let is_foreign = image.starts_with(b"\x7fELF") && image.get(18..20) != Some(&EM_INTELGT);
        !is_foreign && crate::module::inspect(image).is_ok()
    }

    unsafe fn compile(&self, commands: &CommandList) -> Result<Option<Box<dyn hal::Graph>>> {
        if !self.gpu.adapter.features.appends_lists {
            return Ok(None);
        }
        // SAFETY: the caller guarantees that the commands are valid copies, fills and launches.
        Ok(Some(unsafe { LevelZeroGraph::compile(&self.gpu, &self.staging, commands) }?))
    }

    unsafe fn destroy(&self) -> Result<()> {
        // SAFETY: the caller guarantees that the queues, graphs, modules and memory are gone.
        unsafe { Error::collect([self.staging.destroy(), self.gpu.close()]) }
    }
}
