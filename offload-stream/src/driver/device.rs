//! The HAL's device.

use super::gpu::{Gpu, bound};
use super::module::DriverModule;
use super::numbers::NON_BLOCKING_STREAM;
use super::stream::Stream;
use super::{Handle, Vendor};
use crate::{StreamEvent, StreamQueue, Streams};
use offload_hal::{
    Device, Event, EventKind, HostRegistration, Image, Memory, MemoryKind, Module, Queue, Result,
    VirtualMemory,
};
use std::sync::Arc;

pub(super) struct DriverDevice<V: Vendor>(pub(super) Arc<Gpu<V>>);

// SAFETY: see `memory`.
unsafe impl<V: Vendor> Device for DriverDevice<V> {
    fn allocate(&self, kind: MemoryKind, size: u64, _align: u64) -> Result<Memory> {
        self.0.allocate(kind, size)
    }

    unsafe fn free(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.0.free(memory) }
    }

    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        let mut handle = Handle::default();
        // SAFETY: `handle` is writable, and then a stream of this device.
        unsafe {
            bound!(self.0, create_stream, &raw mut handle, NON_BLOCKING_STREAM)?;
            Ok(StreamQueue::on(&self.0, Stream { handle, owner: None }))
        }
    }

    fn create_event(&self, kind: EventKind) -> Result<Box<dyn Event>> {
        StreamEvent::create(&self.0, kind)
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>> {
        Ok(Box::new(DriverModule::load(&self.0, crate::gpu_code(image)?)?))
    }

    fn accepts(&self, image: &[u8]) -> bool {
        V::accepts(image, &self.0.description.properties.architecture)
    }

    unsafe fn destroy(&self) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.0.close() }
    }

    fn virtual_memory(&self, kind: MemoryKind) -> Option<&dyn VirtualMemory> {
        (kind == MemoryKind::Device && self.0.description.virtual_memory).then_some(&*self.0)
    }

    fn host_registration(&self) -> Option<&dyn HostRegistration> {
        Some(&*self.0)
    }

    fn can_copy_from(&self, peer: &dyn Device) -> bool {
        let peer = Gpu::<V>::of(peer).filter(|peer| self.0.can_wait_for(peer));
        peer.inspect(|peer| self.0.try_direct_access(peer)).is_some()
    }
}
