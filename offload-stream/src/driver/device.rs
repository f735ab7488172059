//! The HAL's device.

use super::calls::Handle;
use super::gpu::{DriverDevice, Gpu, bound};
use super::graph::DriverGraph;
use super::module::DriverModule;
use super::numbers::NON_BLOCKING_STREAM;
use super::stream::Stream;
use super::vendor::{Description, Vendor};
use crate::errors::{gpu_code, released};
use crate::{StagingPool, StreamEvent, StreamQueue, Streams};
use offload_hal::{
    CommandList, Device, Error, Event, EventKind, Graph, HostRegistration, Image, Memory,
    MemoryKind, Module, Queue, Result, VirtualMemory,
};
use std::ffi::c_int;
use std::sync::Arc;

pub(super) fn open<V: Vendor>(
    vendor: &Arc<V>,
    ordinal: c_int,
    description: Description,
) -> Result<DriverDevice<V>> {
    let mut gpu = Gpu::retain(vendor, ordinal, description)?;
    match gpu.maps_slabs() {
        Ok(maps) => gpu.description.virtual_memory = maps,
        // SAFETY: the context was just retained, and has nothing of ours.
        Err(error) => return Err(error.with_cleanup(unsafe { vendor.release(ordinal) })),
    }
    let gpu = Arc::new(gpu);
    Ok(DriverDevice { staging: StagingPool::new(&gpu), gpu })
}

// SAFETY: each allocation is one of the driver's. Host and shared memory are mapped and coherent.
unsafe impl<V: Vendor> Device for DriverDevice<V> {
    fn allocate(&self, kind: MemoryKind, size: u64, _align: u64) -> Result<Memory> {
        self.gpu.allocate(kind, size)
    }

    unsafe fn free(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller guarantees that `memory` is this device's, and idle.
        unsafe { self.gpu.free(memory) }
    }

    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        let mut handle = Handle::default();
        // SAFETY: `handle` is writable, and then a stream of this device.
        unsafe {
            bound!(self.gpu, create_stream, &raw mut handle, NON_BLOCKING_STREAM)?;
            Ok(StreamQueue::on(&self.staging, Stream { handle, owner: None }))
        }
    }

    fn create_event(&self, kind: EventKind) -> Result<Box<dyn Event>> {
        StreamEvent::create(&self.gpu, kind)
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>> {
        Ok(Box::new(DriverModule::load(&self.gpu, gpu_code(image)?)?))
    }

    fn accepts(&self, image: &[u8]) -> bool {
        V::accepts(image, &self.gpu.description.properties.architecture)
    }

    unsafe fn destroy(&self) -> Result<()> {
        // SAFETY: the caller guarantees that the device's queues, graphs and memory are gone.
        unsafe {
            let freed = self.staging.destroy();
            Error::collect([freed, released(self.gpu.vendor.release(self.gpu.ordinal))])
        }
    }

    fn virtual_memory(&self, kind: MemoryKind) -> Option<&dyn VirtualMemory> {
        (kind == MemoryKind::Device && self.gpu.description.virtual_memory).then_some(&*self.gpu)
    }

    fn host_registration(&self) -> Option<&dyn HostRegistration> {
        Some(&*self.gpu)
    }

    fn can_copy_from(&self, peer: &dyn Device) -> bool {
        let Some(peer) = Self::of(peer).filter(|peer| self.gpu.can_wait_for(&peer.gpu)) else {
            return false;
        };
        self.gpu.try_direct_access(&peer.gpu);
        true
    }

    unsafe fn compile(&self, commands: &CommandList) -> Result<Option<Box<dyn Graph>>> {
        // SAFETY: the caller guarantees that the commands are valid copies, fills and launches.
        let graph = unsafe { DriverGraph::compile(self, commands) }?;
        Ok(graph.map(|graph| Box::new(graph) as _))
    }
}
