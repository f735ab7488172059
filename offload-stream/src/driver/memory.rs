//! The three kinds of memory, virtual memory, and registration.

use super::calls::VirtualCalls;
use super::gpu::{Gpu, bound};
use super::numbers::{
    ATTACH_GLOBAL, LEAST_GRANULARITY, ON_DEVICE, PINNED, PORTABLE_AND_MAPPED, READ_AND_WRITE,
};
use super::vendor::Vendor;
use crate::call;
use offload_hal::{
    DevicePtr, Error, ErrorKind, HostPtr, HostRegistration, Memory, MemoryKind, Result,
    VirtualMemory,
};
use std::ffi::{c_int, c_uint};
use std::sync::atomic::Ordering::Relaxed;

const SLAB_BYTES: usize = 2 << 20;

/// `CUmemAllocationProp`, and `hipMemAllocationProp` from HIP 6 on.
#[repr(C)]
struct Backing {
    kind: c_uint,
    handle_types: c_uint,
    location: Location,
    windows_metadata: usize,
    flags: u64,
}

#[repr(C)]
struct Location {
    kind: c_uint,
    device: c_int,
}

#[repr(C)]
struct Access {
    location: Location,
    flags: c_uint,
}

pub(super) fn layouts() -> [(&'static str, u64); 4] {
    [
        ("sizeof(CUmemAllocationProp)", size_of::<Backing>()),
        ("offsetof(CUmemAllocationProp, location)", std::mem::offset_of!(Backing, location)),
        ("sizeof(CUmemAccessDesc)", size_of::<Access>()),
        ("sizeof(hipMemAccessDesc)", size_of::<Access>()),
    ]
    .map(|(expression, value)| (expression, value as u64))
}

pub(super) fn described(address: u64, size: u64, kind: MemoryKind) -> Memory {
    let mapped = HostPtr::new(std::ptr::with_exposed_provenance_mut(address as usize));
    let host = mapped.filter(|_| kind != MemoryKind::Device);
    Memory::new(DevicePtr(address), size, kind).with_host(host)
}

fn host_start(memory: Memory) -> *mut u8 {
    memory.host.map_or(std::ptr::null_mut(), HostPtr::as_ptr)
}

impl<V: Vendor> Gpu<V> {
    fn is_pinned(&self, kind: MemoryKind) -> bool {
        kind == MemoryKind::Host
            || kind == MemoryKind::Shared && !self.description.concurrent_managed_memory
    }

    pub(super) fn allocate(&self, kind: MemoryKind, size: u64) -> Result<Memory> {
        let (mut address, mut start, calls) = (0, std::ptr::null_mut(), self.calls());
        // SAFETY: the results are writable, and what is freed on failure was just allocated.
        self.with_context(|vendor| unsafe {
            if self.is_pinned(kind) {
                let flags = PORTABLE_AND_MAPPED | V::PINNED_FLAGS;
                call!(vendor, calls.allocate_host, &raw mut start, size as usize, flags)?;
                let undo = |error: Error| error.with_cleanup(call!(vendor, calls.free_host, start));
                return self.describe_pinned(start, size, kind).map_err(undo);
            }
            if kind == MemoryKind::Device {
                call!(vendor, calls.allocate, &raw mut address, size as usize)?;
                return Ok(described(address, size, kind));
            }
            self.admit_managed(size)?;
            let (managed, bytes) = (calls.allocate_managed, size as usize);
            if let Err(error) = call!(vendor, managed, &raw mut address, bytes, ATTACH_GLOBAL) {
                self.managed_bytes.fetch_sub(size, Relaxed);
                return Err(error);
            }
            Ok(described(address, size, kind))
        })
    }

    /// A driver grants managed memory past what the card has, and may then thrash or hang. Untouched
    /// managed memory does not show as used, so ours is also counted against the total.
    fn admit_managed(&self, size: u64) -> Result<()> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both are writable.
        unsafe { call!(&*self.vendor, self.calls().memory_info, &raw mut free, &raw mut total) }?;
        let add = |held: u64| held.checked_add(size).filter(|sum| *sum <= total as u64);
        if size <= free as u64 && self.managed_bytes.fetch_update(Relaxed, Relaxed, add).is_ok() {
            return Ok(());
        }
        let message = format!("{size} bytes of shared memory are more than the device has free");
        Err(Error::new(ErrorKind::OutOfMemory, "allocate", message))
    }

    /// # Safety
    /// The memory is pinned and mapped, and the context is current.
    unsafe fn describe_pinned(
        &self,
        start: *mut u8,
        size: u64,
        kind: MemoryKind,
    ) -> Result<Memory> {
        let (mut address, ask) = (0, self.calls().host_device_pointer);
        // SAFETY: the caller guarantees that the memory is mapped, and `address` is writable.
        unsafe { call!(&*self.vendor, ask, &raw mut address, start, 0) }?;
        Ok(described(address, size, kind).with_host(HostPtr::new(start)))
    }

    /// # Safety
    /// `memory` came from [`allocate`](Self::allocate), and no unfinished work touches it.
    pub(super) unsafe fn free(&self, memory: Memory) -> Result<()> {
        let is_pinned = self.is_pinned(memory.kind);
        if memory.kind == MemoryKind::Shared && !is_pinned {
            self.managed_bytes.fetch_sub(memory.size, Relaxed);
        }
        // SAFETY: the caller guarantees that the memory is idle. Its kind tells which call allocated it.
        self.give_back(|vendor| unsafe {
            match is_pinned {
                true => call!(vendor, vendor.calls().free_host, host_start(memory)),
                false => call!(vendor, vendor.calls().free, memory.address.0),
            }
        })
    }

    fn location(&self) -> Location {
        Location { kind: ON_DEVICE, device: self.ordinal }
    }

    fn backing(&self) -> Backing {
        let location = self.location();
        Backing { kind: PINNED, handle_types: 0, location, windows_metadata: 0, flags: 0 }
    }

    /// Whether the device has virtual memory, in units that divide a slab.
    pub(super) fn maps_slabs(&self) -> Result<bool> {
        let Some(calls) = self.vendor.virtual_calls().filter(|_| self.description.virtual_memory)
        else {
            return Ok(false);
        };
        let (mut unit, backing) = (0, self.backing());
        let backing = (&raw const backing).cast();
        // SAFETY: `unit` is writable, and the description is whole.
        let asked = self.with_context(|vendor| unsafe {
            call!(vendor, calls.granularity, &raw mut unit, backing, LEAST_GRANULARITY)
        });
        match asked {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(false),
            asked => asked.map(|()| SLAB_BYTES.is_multiple_of(unit)),
        }
    }

    /// The driver may ignore the hint.
    fn reserve_near(&self, kind: MemoryKind, hint: DevicePtr, size: u64) -> Result<Memory> {
        let (mut address, reserve) = (0, self.virtual_calls().reserve);
        // SAFETY: `address` is writable.
        self.with_context(|vendor| unsafe {
            call!(vendor, reserve, &raw mut address, size as usize, SLAB_BYTES, hint.0, 0)
        })?;
        Ok(described(address, size, kind))
    }

    fn virtual_calls(&self) -> &VirtualCalls {
        self.vendor.virtual_calls().expect("virtual memory is offered only with its functions")
    }
}

// SAFETY: each extent is one allocation of the driver, mapped whole and open to this device.
unsafe impl<V: Vendor> VirtualMemory for Gpu<V> {
    fn reserve(&self, kind: MemoryKind, size: u64) -> Result<Memory> {
        self.reserve_near(kind, DevicePtr::NULL, size)
    }

    fn reserve_at(&self, kind: MemoryKind, address: DevicePtr, size: u64) -> Result<Memory> {
        let range = self.reserve_near(kind, address, size)?;
        if range.address == address {
            return Ok(range);
        }
        let message = format!("the driver does not offer {address:?}");
        let error = Error::new(ErrorKind::Unavailable, "reserve_at", message);
        // SAFETY: the range is new.
        Err(error.with_cleanup(unsafe { self.release(range) }))
    }

    unsafe fn map(&self, DevicePtr(address): DevicePtr, size: u64) -> Result<u64> {
        let (mut handle, size, calls) = (0, size as usize, self.virtual_calls());
        let backing = self.backing();
        let access = Access { location: self.location(), flags: READ_AND_WRITE };
        // SAFETY: the caller guarantees that the extent is reserved and not mapped. Each step is
        // undone if a later one fails.
        self.with_context(|vendor| unsafe {
            call!(vendor, calls.create, &raw mut handle, size, (&raw const backing).cast(), 0)?;
            let mapped = call!(vendor, calls.map, address, size, 0, handle, 0).and_then(|()| {
                call!(vendor, calls.set_access, address, size, (&raw const access).cast(), 1)
                    .map_err(|error| error.with_cleanup(call!(vendor, calls.unmap, address, size)))
            });
            mapped.map_err(|error| error.with_cleanup(call!(vendor, calls.release, handle)))
        })?;
        Ok(handle)
    }

    unsafe fn unmap(&self, address: DevicePtr, size: u64, handle: u64) -> Result<()> {
        let calls = self.virtual_calls();
        // SAFETY: the caller guarantees that the extent is one idle mapping of `handle`. The memory
        // returns only after both calls.
        self.give_back(|vendor| unsafe {
            let unmapped = call!(vendor, calls.unmap, address.0, size as usize);
            Error::collect([unmapped, call!(vendor, calls.release, handle)])
        })
    }

    unsafe fn release(&self, range: Memory) -> Result<()> {
        let free = self.virtual_calls().free_addresses;
        // SAFETY: the caller guarantees that the range is one reservation, with nothing mapped.
        self.give_back(|vendor| unsafe {
            call!(vendor, free, range.address.0, range.size as usize)
        })
    }

    /// Neither driver's has been shown on hardware to pay, and HIP's has known faults.
    fn is_default(&self) -> bool {
        false
    }
}

// SAFETY: the driver pins and maps the caller's own pages.
unsafe impl<V: Vendor> HostRegistration for Gpu<V> {
    unsafe fn register(&self, start: HostPtr, size: u64) -> Result<Memory> {
        let (start, unregister) = (start.as_ptr(), self.calls().unregister_host);
        // SAFETY: the caller keeps the bytes allocated. What is unregistered on failure was just
        // registered.
        unsafe {
            bound!(self, register_host, start, size as usize, PORTABLE_AND_MAPPED)?;
            self.with_context(|_| self.describe_pinned(start, size, MemoryKind::Host)).map_err(
                |error| {
                    error.with_cleanup(self.give_back(|vendor| call!(vendor, unregister, start)))
                },
            )
        }
    }

    unsafe fn unregister(&self, memory: Memory) -> Result<()> {
        let unregister = self.calls().unregister_host;
        // SAFETY: the caller guarantees that the memory is registered, and idle.
        self.give_back(|vendor| unsafe { call!(vendor, unregister, host_start(memory)) })
    }
}
