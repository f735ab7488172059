//! An open device. Each has a context of its own, since a hang loses a whole context.

use crate::adapter::Adapter;
use crate::calls::{Handle, typed, ze};
use crate::event::Events;
use crate::list::List;
use crate::module::LevelZeroModule;
use level_zero_sys::*;
use offload_hal::{
    self as hal, Error, EventKind, Image, Memory, MemoryKind, Result, VirtualMemory,
};
use offload_stream::{Stages, StreamEvent, StreamQueue, released};
use std::sync::Arc;

pub(crate) struct LevelZeroDevice(pub(crate) Arc<Gpu>);

/// What the device's queues, events and modules share.
pub(crate) struct Gpu {
    pub(crate) adapter: Arc<Adapter>,
    pub(crate) context: Handle<_ze_context_handle_t>,
    pub(crate) events: Events,
    pub(crate) stages: Stages<Self>,
    has_virtual_memory: bool,
}

impl Gpu {
    pub(crate) fn open(adapter: &Arc<Adapter>) -> Result<Arc<Self>> {
        let wish = typed!(ze_context_desc_t, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
        // SAFETY: the description is whole, and `new` is writable.
        let context = Handle::create(|new| unsafe {
            ze!(adapter.loader, zeContextCreate, adapter.driver.0, &raw const wish, new)
        })?;
        let (adapter, events, stages) = (Arc::clone(adapter), Events::default(), Stages::default());
        let gpu = Self { adapter, context, events, stages, has_virtual_memory: false };
        Ok(Arc::new(Self { has_virtual_memory: gpu.maps_slabs(), ..gpu }))
    }

    #[inline]
    pub(crate) fn loader(&self) -> &Loader {
        &self.adapter.loader
    }
}

// SAFETY: see `memory`.
unsafe impl hal::Device for LevelZeroDevice {
    fn allocate(&self, kind: MemoryKind, size: u64, _align: u64) -> Result<Memory> {
        self.0.allocate(kind, size)
    }

    unsafe fn free(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.0.free(memory) }
    }

    fn create_queue(&self) -> Result<Box<dyn hal::Queue>> {
        // SAFETY: the list is this device's.
        List::create(&self.0).map(|list| unsafe { StreamQueue::on(&self.0, list) })
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn hal::Module>> {
        Ok(Box::new(LevelZeroModule::build(&self.0, offload_stream::gpu_code(image)?)?))
    }

    fn create_event(&self, kind: EventKind) -> Result<Box<dyn hal::Event>> {
        StreamEvent::create(&self.0, kind)
    }

    fn virtual_memory(&self, kind: MemoryKind) -> Option<&dyn VirtualMemory> {
        (kind == MemoryKind::Device && self.0.has_virtual_memory).then_some(&*self.0)
    }

    fn accepts(&self, image: &[u8]) -> bool {
        const EM_INTELGT: [u8; 2] = 205u16.to_le_bytes();
        let is_foreign = image.starts_with(b"\x7fELF") && image.get(18..20) != Some(&EM_INTELGT);
        !is_foreign && crate::module::inspect(image).is_ok()
    }

    unsafe fn destroy(&self) -> Result<()> {
        let gpu = &*self.0;
        // SAFETY: the caller's contract. Children go first.
        unsafe {
            Error::collect([
                gpu.stages.destroy(gpu),
                gpu.events.destroy(gpu),
                released(ze!(gpu.loader(), zeContextDestroy, gpu.context.0)),
            ])
        }
    }
}
