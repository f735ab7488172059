//! A device as the backing of a pool.

use super::claims::Claims;
use super::driver_allocations::{DriverAllocations, PieceKind};
use super::shutdown_guard::ShutdownGuards;
use crate::diagnostics::{Collector, Recorder};
use offload_hal::{
    Device, DevicePtr, Error, ErrorKind, HostPtr, Memory, MemoryKind, Result, VirtualMemory,
};
use offload_mem::{Address, BackingError, Chunk, ChunkBacking, VirtualBacking};
use offload_queue::QueueDevice;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct DeviceBacking {
    pub(super) device: Arc<QueueDevice>,
    pub(super) guards: Arc<ShutdownGuards>,
    pub(super) allocations: Arc<DriverAllocations>,
    pub(super) kind: MemoryKind,
    pub(super) max_chunk: u64,
    pub(super) claims: Option<Arc<Claims>>,
    pub(super) diagnostics: Option<Arc<Collector>>,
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
        self.diagnostics.as_ref().filter(|it| it.is_active())?.recorder.as_ref()
    }

    fn acquire(
        &self,
        piece_kind: PieceKind,
        call: impl FnOnce(&dyn Device) -> Result<Chunk>,
    ) -> Result<Chunk, BackingError> {
        let piece = self.guards.acquire.enter("allocate").and_then(|_active| {
            let piece = call(self.device.hal())?;
            self.allocations.add(piece_kind, piece);
            Ok(piece)
        });
        piece.map_err(|error| match error.kind() {
            ErrorKind::OutOfMemory => BackingError::OutOfMemory,
            _ => self.failure(error),
        })
    }

    /// Gets a chunk or a range.
    fn obtain(
        &self,
        piece_kind: PieceKind,
        size: u64,
        obtain: impl Fn(&dyn Device, u64) -> Result<Memory>,
        give_back: impl Fn(&dyn Device, Memory) -> Result<()>,
    ) -> Result<Chunk, BackingError> {
        self.acquire(piece_kind, |device| match &self.claims {
            Some(claims) => claims.obtain(device, size, obtain, give_back).map(to_chunk),
            None => obtain(device, size).map(to_chunk),
        })
    }

    /// Once the guard has closed, it leaves the piece to [`release_remaining`](Self::release_remaining).
    ///
    /// # Safety
    /// The piece is held, and nothing uses it.
    unsafe fn give_back(&self, piece_kind: PieceKind, piece: Chunk) -> Result<(), BackingError> {
        let Ok(_active) = self.guards.release.enter("free") else { return Ok(()) };
        // Removed first, since the driver may hand the address to another thread at once.
        self.allocations.remove(piece_kind, piece);
        // SAFETY: the caller guarantees that the piece is held, and that nothing uses it.
        unsafe { self.return_to_driver(piece_kind, piece) }.map_err(|error| self.failure(error))
    }

    /// Gives back whatever the pool has not, going on past errors.
    ///
    /// # Safety
    /// Both guards are closed, the device exists, and nothing uses the pool's memory.
    pub(super) unsafe fn release_remaining(&self) -> Result<()> {
        // SAFETY: the pieces are the device's, and the caller guarantees that nothing uses them.
        let give_back = |(piece_kind, piece)| unsafe { self.return_to_driver(piece_kind, piece) };
        Error::collect(self.allocations.take_all().map(give_back))
    }

    /// # Safety
    /// The piece is the device's, and nothing uses it.
    unsafe fn return_to_driver(&self, piece_kind: PieceKind, piece: Chunk) -> Result<()> {
        let _no_recording_reads = self.recorder().map(|recorder| recorder.unmap_lock.read());
        let (device, Chunk { address: Address(address), size, handle, .. }) =
            (self.device.hal(), piece);
        // SAFETY: the caller guarantees that the piece is this device's, and idle.
        unsafe {
            match piece_kind {
                PieceKind::Chunk => device.free(self.disclaim(piece)),
                PieceKind::Extent => {
                    self.virtual_memory(device)?.unmap(DevicePtr(address), size, handle)
                }
                PieceKind::Range => self.virtual_memory(device)?.release(self.disclaim(piece)),
            }
        }
    }

    fn disclaim(&self, chunk: Chunk) -> Memory {
        let memory = to_memory(chunk, self.kind);
        if let Some(claims) = &self.claims {
            claims.release(memory);
        }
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
        self.obtain(
            PieceKind::Chunk,
            size,
            |device, size| device.allocate(self.kind, size, align),
            free,
        )
    }

    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        // SAFETY: the pool gives back only chunks with no live or pending block.
        unsafe { self.give_back(PieceKind::Chunk, chunk) }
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
        self.obtain(PieceKind::Range, size, reserve, release)
    }

    fn map(&self, address: Address, size: u64) -> Result<u64, BackingError> {
        let extent = self.acquire(PieceKind::Extent, |device| {
            // SAFETY: the pool maps only holes of its own ranges.
            let handle = unsafe { self.virtual_memory(device)?.map(DevicePtr(address.0), size) }?;
            Ok(Chunk { address, size, handle, mapping: 0 })
        });
        extent.map(|extent| extent.handle)
    }

    fn unmap(&self, address: Address, size: u64, handle: u64) -> Result<(), BackingError> {
        // SAFETY: the pool unmaps only whole extents with no live or pending block.
        unsafe { self.give_back(PieceKind::Extent, Chunk { address, size, handle, mapping: 0 }) }
    }

    fn release(&self, range: Chunk) -> Result<(), BackingError> {
        // SAFETY: the pool releases only ranges in which nothing is mapped.
        unsafe { self.give_back(PieceKind::Range, range) }
    }
}
