//! Allocating, freeing and finding a device's blocks.

use super::Device;
use crate::diagnostics::event;
use crate::raw::memory::{FoundBlock, NewBlock, unknown_pointer};
use offload_hal::{DevicePtr, HostPtr, Memory, MemoryKind, Place, Result};
use offload_mem::{Address, Holder, Stats};
use offload_queue::{Fences, Timeline};
use std::sync::Arc;

/// What a pointer points into.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Allocation {
    /// The device that it belongs to.
    pub device: Device,
    /// Its first byte.
    pub base: DevicePtr,
    /// The size that was asked for.
    pub size: u64,
    /// Its kind.
    pub kind: MemoryKind,
    /// Its first byte as the CPU sees it, if the CPU can.
    pub host: Option<HostPtr>,
    /// The back end's handle for the memory around it, such as a `VkBuffer`.
    pub handle: u64,
    /// Where it starts in that memory.
    pub offset: u64,
    /// It was imported or is a module's global, so it cannot be freed.
    pub imported: bool,
}

impl Device {
    /// Allocates uninitialised memory that no work touches. Zero bytes give null.
    #[inline(always)]
    pub fn allocate(&self, kind: MemoryKind, size: u64, align: u64) -> Result<DevicePtr> {
        self.allocate_as(Holder::User, kind, size, align)
    }

    /// Like [`allocate`](Self::allocate), for a block that only `holder` can free. A runtime that is
    /// built on this one thereby keeps its users' frees away from its own blocks.
    #[inline(always)]
    pub fn allocate_as(
        &self,
        holder: Holder,
        kind: MemoryKind,
        size: u64,
        align: u64,
    ) -> Result<DevicePtr> {
        match self.try_allocate(holder, kind, size, align) {
            Some(address) => Ok(address),
            None => self.allocate_slowly(holder, kind, size, align),
        }
    }

    /// Like [`allocate_as`](Self::allocate_as) if that is quick. It never makes the pool grow.
    #[doc(hidden)]
    #[inline(always)]
    pub fn try_allocate(
        &self,
        holder: Holder,
        kind: MemoryKind,
        size: u64,
        align: u64,
    ) -> Option<DevicePtr> {
        if !self.backend().guards.acquire.is_open() || self.state.shared.check().is_err() {
            return None;
        }
        self.state.memory.allocate_at_once(holder, kind, size, align)
    }

    #[inline(never)]
    fn allocate_slowly(
        &self,
        holder: Holder,
        kind: MemoryKind,
        size: u64,
        align: u64,
    ) -> Result<DevicePtr> {
        self.allocate_for(holder, None, kind, size, align).map(|block| block.address)
    }

    /// Frees an allocation of any kind, once the work submitted so far to any queue of the back end
    /// is over. It does not wait. Null is accepted.
    ///
    /// A foreign or interior pointer is an error that changes nothing. So is a second free, until
    /// the address is handed out again, and a free of a block that the runtime holds.
    ///
    /// # Safety
    /// No buffer of the safe API owns the memory.
    #[inline]
    pub unsafe fn free(&self, pointer: DevicePtr) -> Result<()> {
        // SAFETY: the caller guarantees that no buffer owns the memory.
        unsafe { self.free_as(Holder::User, pointer) }
    }

    /// Like [`free`](Self::free), for a block of `holder`'s.
    ///
    /// # Safety
    /// No buffer of the safe API owns the memory. As the runtime, the caller has allocated it.
    #[inline(always)]
    pub unsafe fn free_as(&self, holder: Holder, pointer: DevicePtr) -> Result<()> {
        if pointer == DevicePtr::NULL {
            return Ok(());
        }
        let backend = self.backend();
        backend.guards.acquire.check("free")?;
        let freed = self.state.memory.free(holder, pointer, &backend.timelines);
        freed.map_err(|error| match &self.state.watch {
            Some(watch) => watch.collector.explain_free(error, pointer),
            None => error,
        })
    }

    /// Like [`free`](Self::free) if that is quick, for a caller who tries each device. `None` means
    /// that nothing was done, whether or not the block is this device's.
    ///
    /// # Safety
    /// As [`free`](Self::free).
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn try_free(&self, pointer: DevicePtr) -> Option<Result<()>> {
        let backend = self.backend();
        if !backend.guards.acquire.is_open() {
            return None;
        }
        self.state.memory.free_at_once(Holder::User, pointer, &backend.timelines)
    }

    /// Whether [`pooled_block`](Self::pooled_block) would find one. It is quicker.
    #[doc(hidden)]
    #[inline(always)]
    pub fn holds(&self, pointer: DevicePtr) -> bool {
        self.state.memory.holds(pointer)
    }

    /// Names the block around `pointer` in diagnostics, if they are on and there is such a block.
    pub fn set_label(&self, pointer: DevicePtr, label: &str) {
        if self.is_watched()
            && let Some(block) = self.pooled_block(pointer)
            && let Some(watch) = self.state.memory.watch(block.kind)
        {
            watch.set_label(block.address, label);
        }
    }

    /// The allocation around `pointer` on this device.
    pub fn lookup(&self, pointer: DevicePtr) -> Result<Allocation> {
        self.check_not_inherited("lookup")?;
        let found = self.state.memory.find(pointer);
        let found = found.ok_or_else(|| unknown_pointer("lookup", pointer))?;
        let Place { address: base, host, kind, handle, offset, .. } = found.start;
        let (device, size, imported) = (self.clone(), found.size, !found.pooled);
        Ok(Allocation { device, base, size, kind, host, handle, offset, imported })
    }

    /// The block of a pool around `pointer`. Unlike [`lookup`](Self::lookup) it takes no lock, and
    /// leaves imports out.
    #[inline]
    pub fn pooled_block(&self, pointer: DevicePtr) -> Option<Memory> {
        let FoundBlock { start, size, .. } = self.state.memory.find_in_pools(pointer)?;
        let Place { address, host, handle, kind, .. } = start;
        Some(Memory::new(address, size, kind).with_host(host).with_handle(handle))
    }

    /// Reclaims what finished work held, gives all idle memory back, and says how many bytes.
    pub fn trim(&self) -> Result<u64> {
        self.check_not_inherited("trim")?;
        self.backend().timelines.reclaim();
        self.state.memory.trim()
    }

    /// Reclaims what finished work held, and gives back the memory that has been idle since
    /// `patience` sweeps ago. It says whether a later sweep may give more back.
    pub fn sweep(&self, patience: u32) -> Result<bool> {
        self.check_not_inherited("sweep")?;
        self.backend().timelines.reclaim();
        self.state.memory.sweep(patience)
    }

    /// The counts of one kind's pool. They are zero in a forked child.
    pub fn stats(&self, kind: MemoryKind) -> Stats {
        if self.backend().is_inherited() {
            return Stats::default();
        }
        self.state.memory.pool(kind).pool().stats()
    }

    pub(crate) fn pending_limit(&self) -> u64 {
        self.state.memory.pool(MemoryKind::Host).pending_limit()
    }

    #[inline]
    pub(crate) fn allocate_for(
        &self,
        holder: Holder,
        queue: Option<&Arc<Timeline>>,
        kind: MemoryKind,
        size: u64,
        align: u64,
    ) -> Result<NewBlock> {
        self.backend().guards.acquire.check("allocate")?;
        self.state.shared.check()?;
        let neighbours = || self.backend().open_devices().flat_map(|device| device.memory.pools());
        self.state.memory.allocate(holder, kind, size, align, queue, neighbours)
    }

    /// Allocates for a caller who tracks the block's uses. The flag says that earlier work of
    /// `queue` may still touch it.
    #[inline]
    pub(crate) fn allocate_tracked(
        &self,
        holder: Holder,
        queue: Option<&Arc<Timeline>>,
        kind: MemoryKind,
        size: u64,
        align: u64,
    ) -> Result<(Place, bool)> {
        let NewBlock { address, in_queue_order } =
            self.allocate_for(holder, queue, kind, size, align)?;
        let place = match self.state.memory.find_pooled(kind, address) {
            Some(found) if size > 0 => found.start,
            _ if size == 0 => Memory::new(address, 0, kind).start(),
            _ => return Err(unknown_pointer("allocate", address)),
        };
        Ok((place, in_queue_order))
    }

    /// Frees a block of one byte or more from `allocate_tracked`. It never calls the driver.
    #[inline]
    pub(crate) fn free_tracked(&self, holder: Holder, place: &Place, fences: Fences) {
        if !self.backend().is_inherited() {
            event!(address = place.address.0, "free");
            // It fails only if a raw free or a shutdown has taken the block already.
            let _ = self.state.memory.pool(place.kind).free_after_as(
                holder,
                Address(place.address.0),
                fences,
            );
        }
    }
}
