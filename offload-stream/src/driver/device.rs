//! The HAL's device.

use super::calls::{Handle, LimitCalls};
use super::gpu::{DriverDevice, Gpu, bound};
use super::graph::DriverGraph;
use super::module::DriverModule;
use super::numbers::NON_BLOCKING_STREAM;
use super::stream::Stream;
use super::vendor::{Description, Vendor};
use crate::errors::{gpu_code, released};
use crate::{StagingPool, StreamEvent, StreamQueue, Streams, call};
use offload_hal::{
    CommandList, Device, Error, Event, EventKind, Graph, HostRegistration, Image, Limit, Memory,
    MemoryKind, Module, Queue, Result, VirtualMemory,
};
use std::ffi::{c_int, c_uint};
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

/// The driver's functions for a limit, and its number, which CUDA and HIP share.
fn find_limit<V: Vendor>(vendor: &V, limit: Limit) -> Result<(&LimitCalls, c_uint)> {
    let number = match limit {
        Limit::ThreadStack => Some(0),
        Limit::KernelHeap => Some(2),
        _ => None,
    };
    vendor.limit_calls().zip(number).ok_or_else(|| limit.unsupported())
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

    fn limit(&self, limit: Limit) -> Result<u64> {
        let ((calls, number), mut bytes) = (find_limit(&*self.gpu.vendor, limit)?, 0);
        // SAFETY: `bytes` is writable.
        let get = |vendor: &V| unsafe { call!(vendor, calls.get, &raw mut bytes, number) };
        self.gpu.with_context(get)?;
        Ok(bytes as u64)
    }

    fn set_limit(&self, limit: Limit, bytes: u64) -> Result<()> {
        let (calls, number) = find_limit(&*self.gpu.vendor, limit)?;
        // SAFETY: the driver checks the size.
        self.gpu.with_context(|vendor| unsafe { call!(vendor, calls.set, number, bytes as usize) })
    }

    unsafe fn compile(&self, commands: &CommandList) -> Result<Option<Box<dyn Graph>>> {
        // SAFETY: the caller guarantees that the commands are valid copies, fills and launches.
        let graph = unsafe { DriverGraph::compile(self, commands) }?;
        Ok(graph.map(|graph| Box::new(graph) as _))
    }
}
