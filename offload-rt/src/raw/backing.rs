//! A device as the backing of a pool.

use super::claims::Claims;
use super::gate::Gates;
use crate::diagnostics::{Observatory, Recorder};
use offload_hal::{
    Device, DevicePtr, Error, ErrorKind, HostPtr, Memory, MemoryKind, Result, VirtualMemory,
};
use offload_mem::{Address, BackingError, Chunk, ChunkBacking, VirtualBacking};
use offload_queue::QueueDevice;
use std::sync::Arc;

pub(super) struct DeviceBacking {
    pub(super) device: Arc<QueueDevice>,
    pub(super) gates: Arc<Gates>,
    pub(super) kind: MemoryKind,
    pub(super) max_chunk: u64,
    pub(super) claims: Option<Arc<Claims>>,
    pub(super) diagnostics: Option<Arc<Observatory>>,
}

fn to_chunk(memory: Memory) -> Chunk {
    let mapping = memory.host.map_or(0, |host| host.as_ptr().expose_provenance() as u64);
    Chunk { address: Address(memory.address.0), size: memory.size, handle: memory.handle, mapping }
}

#[inline]
pub(super) fn to_memory(chunk: Chunk, kind: MemoryKind) -> Memory {
    let host = HostPtr::new(std::ptr::with_exposed_provenance_mut(chunk.mapping as usize));
    let Chunk { address, size, handle, .. } = chunk;
    Memory::new(DevicePtr(address.0), size, kind).with_host(host).with_handle(handle)
}

impl DeviceBacking {
    pub(super) fn recorder(&self) -> Option<&Recorder> {
        self.diagnostics.as_ref().filter(|all| all.is_active())?.recorder.as_ref()
    }

    fn acquire<T>(&self, call: impl FnOnce(&dyn Device) -> Result<T>) -> Result<T, BackingError> {
        let pass = self.gates.acquire.enter("allocate");
        pass.and_then(|_pass| call(self.device.hal())).map_err(|error| match error.kind() {
            ErrorKind::OutOfMemory => BackingError::OutOfMemory,
            _ => self.failure(error),
        })
    }

    /// Does nothing once the device is gone.
    fn give_back(&self, call: impl FnOnce(&dyn Device) -> Result<()>) -> Result<(), BackingError> {
        let Ok(_pass) = self.gates.release.enter("free") else { return Ok(()) };
        let _nobody_reads = self.recorder().map(|recorder| recorder.memory_stays.read());
        call(self.device.hal()).map_err(|error| self.failure(error))
    }

    /// Gets a chunk or a range.
    fn obtain(
        &self,
        size: u64,
        obtain: impl Fn(&dyn Device, u64) -> Result<Memory>,
        give_back: impl Fn(&dyn Device, Memory) -> Result<()>,
    ) -> Result<Chunk, BackingError> {
        let memory = self.acquire(|device| match &self.claims {
            Some(claims) => claims.obtain(device, size, obtain, give_back),
            None => obtain(device, size),
        });
        memory.map(to_chunk)
    }

    fn disclaim(&self, chunk: Chunk) -> Memory {
        let memory = to_memory(chunk, self.kind);
        self.claims.iter().for_each(|claims| claims.release(memory));
        memory
    }

    fn failure(&self, error: Error) -> BackingError {
        // SAFETY: the error is the device's own.
        BackingError::Failed(Box::new(unsafe { self.device.observe(error) }))
    }

    fn virtual_memory<'a>(&self, device: &'a dyn Device) -> Result<&'a dyn VirtualMemory> {
        let gone = || Error::new(ErrorKind::Unsupported, "map", "the device has no virtual memory");
        device.virtual_memory(self.kind).ok_or_else(gone)
    }
}

impl ChunkBacking for DeviceBacking {
    fn allocate(&self, size: u64, align: u64) -> Result<Chunk, BackingError> {
        if size > self.max_chunk {
            return Err(BackingError::OutOfMemory);
        }
        // SAFETY: only memory that was just allocated is freed.
        let free = |device: &dyn Device, memory| unsafe { device.free(memory) };
        self.obtain(size, |device, size| device.allocate(self.kind, size, align), free)
    }

    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        // SAFETY: the pool gives back only chunks with no live or pending block.
        self.give_back(|device| unsafe { device.free(self.disclaim(chunk)) })
    }
}

impl VirtualBacking for DeviceBacking {
    fn reserve(&self, size: u64) -> Result<Chunk, BackingError> {
        // SAFETY: only a range that was just reserved is released.
        let release =
            |device: &dyn Device, range| unsafe { self.virtual_memory(device)?.release(range) };
        let reserve = |device: &dyn Device, size| match self.recorder() {
            Some(_) => Recorder::reserve(self.virtual_memory(device)?, self.kind, size),
            None => self.virtual_memory(device)?.reserve(self.kind, size),
        };
        self.obtain(size, reserve, release)
    }

    fn map(&self, Address(address): Address, size: u64) -> Result<u64, BackingError> {
        // SAFETY: the pool maps only holes of its own ranges.
        self.acquire(|device| unsafe { self.virtual_memory(device)?.map(DevicePtr(address), size) })
    }

    fn unmap(&self, Address(address): Address, size: u64, handle: u64) -> Result<(), BackingError> {
        // SAFETY: the pool unmaps only whole extents with no live or pending block.
        self.give_back(|device| unsafe {
            self.virtual_memory(device)?.unmap(DevicePtr(address), size, handle)
        })
    }

    fn release(&self, range: Chunk) -> Result<(), BackingError> {
        // SAFETY: the pool releases only ranges in which nothing is mapped.
        self.give_back(|device| unsafe {
            self.virtual_memory(device)?.release(self.disclaim(range))
        })
    }
}
