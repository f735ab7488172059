//! The three kinds of memory, and virtual memory.

use crate::calls::{Handle, typed, ze};
use crate::gpu::Gpu;
use level_zero_sys::*;
use offload_hal::{DevicePtr, Error, HostPtr, Memory, MemoryKind, Result, VirtualMemory};
use offload_stream::released;
use std::ffi::c_void;
use std::ptr::{null, null_mut, with_exposed_provenance_mut};

const SLAB_BYTES: usize = 2 << 20;
/// Every driver allows this, and the pool aligns its blocks itself.
const ALIGNMENT: usize = 4096;

pub(crate) fn pointer(address: DevicePtr) -> *mut c_void {
    with_exposed_provenance_mut(address.0 as usize)
}

pub(crate) fn described(start: *mut c_void, size: u64, kind: MemoryKind) -> Memory {
    let host = HostPtr::new(start.cast()).filter(|_| kind != MemoryKind::Device);
    Memory::new(DevicePtr(start.expose_provenance() as u64), size, kind).with_host(host)
}

impl Gpu {
    pub(crate) fn allocate(&self, kind: MemoryKind, size: u64) -> Result<Memory> {
        let (loader, context, device) = (self.loader(), self.context.0, self.adapter.device.0);
        let relaxed = typed!(
            ze_relaxed_allocation_limits_exp_desc_t,
            ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
            flags: ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
        );
        let is_plain = size <= self.adapter.features.plain_allocation_bytes;
        let next = if is_plain { null() } else { (&raw const relaxed).cast() };
        let there = typed!(ze_device_mem_alloc_desc_t, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, pNext: next);
        let here =
            typed!(ze_host_mem_alloc_desc_t, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, pNext: next);
        let (there, here, bytes) = (&raw const there, &raw const here, size as usize);
        // SAFETY: the descriptions are whole, and `new` is writable.
        let start = Handle::create(|new| unsafe {
            match kind {
                MemoryKind::Device => {
                    ze!(loader, zeMemAllocDevice, context, there, bytes, ALIGNMENT, device, new)
                }
                MemoryKind::Shared if self.adapter.features.has_shared_memory => {
                    ze!(
                        loader,
                        zeMemAllocShared,
                        context,
                        there,
                        here,
                        bytes,
                        ALIGNMENT,
                        device,
                        new
                    )
                }
                _ => ze!(loader, zeMemAllocHost, context, here, bytes, ALIGNMENT, new),
            }
        })?;
        Ok(described(start.0, size, kind))
    }

    /// # Safety
    /// `memory` came from [`allocate`](Self::allocate), and no unfinished work touches it.
    pub(crate) unsafe fn free(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller guarantees that the memory is this context's, and idle.
        released(unsafe { ze!(self.loader(), zeMemFree, self.context.0, pointer(memory.address)) })
    }

    /// Whether the device has virtual memory, in pages that divide a slab however large the extent.
    pub(crate) fn maps_slabs(&self) -> bool {
        let (mut page, context, device) = (0, self.context.0, self.adapter.device.0);
        let largest = self.adapter.properties.memory_bytes as usize;
        // SAFETY: `page` is writable.
        let asked = unsafe {
            ze!(self.loader(), zeVirtualMemQueryPageSize, context, device, largest, &raw mut page)
        };
        asked.is_ok() && SLAB_BYTES.is_multiple_of(page)
    }
}

// SAFETY: each extent is one physical allocation, mapped whole. Modules are built to reach across them.
unsafe impl VirtualMemory for Gpu {
    /// The driver aligns only to its pages, so this takes a slab more. The handle is the true start.
    fn reserve(&self, kind: MemoryKind, size: u64) -> Result<Memory> {
        let (mut start, padded) = (null_mut(), size as usize + SLAB_BYTES);
        // SAFETY: `start` is writable.
        unsafe {
            ze!(self.loader(), zeVirtualMemReserve, self.context.0, null(), padded, &raw mut start)
        }?;
        let aligned = start.map_addr(|address| address.next_multiple_of(SLAB_BYTES));
        Ok(described(aligned, size, kind).with_handle(start.expose_provenance() as u64))
    }

    unsafe fn map(&self, address: DevicePtr, size: u64) -> Result<u64> {
        let (loader, context, size) = (self.loader(), self.context.0, size as usize);
        let mut desc = typed!(ze_physical_mem_desc_t, ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, size);
        let (device, access) = (self.adapter.device.0, ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
        // SAFETY: the caller guarantees that the extent is reserved and not mapped. The memory goes
        // again if it cannot be mapped.
        unsafe {
            let Handle(pages) = Handle::create(|new| {
                ze!(loader, zePhysicalMemCreate, context, device, &raw mut desc, new)
            })?;
            match ze!(loader, zeVirtualMemMap, context, pointer(address), size, pages, 0, access) {
                Ok(()) => Ok(pages.expose_provenance() as u64),
                Err(error) => {
                    Err(error.with_cleanup(ze!(loader, zePhysicalMemDestroy, context, pages)))
                }
            }
        }
    }

    unsafe fn unmap(&self, address: DevicePtr, size: u64, handle: u64) -> Result<()> {
        let (loader, context, pages) = (self.loader(), self.context.0, pointer(DevicePtr(handle)));
        // SAFETY: the caller guarantees that the extent is one idle mapping of `handle`.
        released(Error::collect(unsafe {
            [
                ze!(loader, zeVirtualMemUnmap, context, pointer(address), size as usize),
                ze!(loader, zePhysicalMemDestroy, context, pages.cast()),
            ]
        }))
    }

    unsafe fn release(&self, range: Memory) -> Result<()> {
        let (start, padded) = (pointer(DevicePtr(range.handle)), range.size as usize + SLAB_BYTES);
        // SAFETY: the caller guarantees that the range is one reservation, with nothing mapped.
        released(unsafe { ze!(self.loader(), zeVirtualMemFree, self.context.0, start, padded) })
    }

    /// It has not been shown on hardware to pay.
    fn is_default(&self) -> bool {
        false
    }
}
