//! One device's pools, and what its pointers mean.

use super::backing::{DeviceBacking, to_memory};
use super::imports::Imports;
use super::options::{Growth, PoolSettings};
use super::shutdown_guard::ShutdownGuards;
use crate::diagnostics::{PoolWatch, event};
use offload_diagnostics::Observed;
use offload_hal::{
    DevicePtr, Error, ErrorKind, HostPtr, Memory, MemoryKind, Place, Properties, Result, lock,
};
use offload_mem::{Address, Block, BlockState, FreeError, Holder, OutOfMemory, Pool, PoolOptions};
use offload_queue::{
    BlockStep, Fences, Granted, PoolWatcher, QueueDevice, QueuePool, Timeline, Timelines,
};
use std::sync::{Arc, Mutex};

pub(super) struct DeviceMemory {
    /// By kind.
    pools: [QueuePool; 3],
    backings: [DeviceBacking; 3],
    watches: Option<[Arc<PoolWatch>; 3]>,
    pub(super) imports: Arc<Imports>,
    /// What all mailboxes have asked to be set aside.
    reserve_bytes: Mutex<u64>,
    min_alignment: u64,
    max_allocation: u64,
    trim_on_free_above: u64,
    takes_foreign_pointers: bool,
}

/// A new block.
#[derive(Clone, Copy)]
pub(crate) struct NewBlock {
    pub(crate) address: DevicePtr,
    /// Earlier work of the asking queue may still touch it.
    pub(crate) in_queue_order: bool,
}

/// The allocation around a pointer.
pub(super) struct FoundBlock {
    pub(super) start: Place,
    pub(super) size: u64,
    pub(super) pooled: bool,
}

impl DeviceMemory {
    pub(super) fn new(
        device: &Arc<QueueDevice>,
        properties: &Properties,
        settings: &PoolSettings,
        guards: &Arc<ShutdownGuards>,
        timelines: &Arc<Timelines>,
    ) -> Self {
        let max_allocation = properties.max_allocation_bytes;
        let diagnostics = settings.diagnostics.as_ref().map(|it| &it.0).filter(|it| it.is_active());
        let watches = diagnostics.map(|collector| {
            MemoryKind::ALL.map(|kind| PoolWatch::new(collector, device.name(), kind))
        });
        let backings = MemoryKind::ALL.map(|kind| DeviceBacking {
            device: Arc::clone(device),
            guards: Arc::clone(guards),
            allocations: Arc::default(),
            kind,
            max_chunk: max_allocation,
            claims: settings.claims.clone(),
            diagnostics: diagnostics.cloned(),
        });
        let pools = backings.clone().map(|backing| {
            let kind = backing.kind;
            let is_virtual =
                device.hal().virtual_memory(kind).is_some_and(|offer| match settings.growth {
                    Growth::Automatic => offer.is_default() || backing.recorder().is_some(),
                    Growth::VirtualMemory => true,
                    Growth::Chunks => false,
                });
            let watch = watches.as_ref().map(|all| Arc::clone(&all[kind as usize]));
            let watcher = watch.clone().map(|watch| watch as _);
            let backing = Observed::new(backing, move |extent| {
                if let Some(watch) = &watch {
                    watch.note_extent(extent);
                }
            });
            let mut options = PoolOptions::new();
            if let Some(budget) = settings.budget {
                options = options.budget(budget);
            }
            if kind == MemoryKind::Shared && properties.shared_memory_moves_whole {
                options = options.chunk_for_each_block();
            }
            let pool = match is_virtual {
                true => Pool::with_virtual_memory(backing, options),
                false => Pool::with_chunks(backing, options),
            };
            QueuePool::watched(pool, timelines, settings.pending_limit, watcher)
        });
        let min_alignment = properties.min_alignment;
        Self {
            pools,
            backings,
            watches,
            imports: Arc::default(),
            reserve_bytes: Mutex::new(0),
            min_alignment,
            max_allocation,
            trim_on_free_above: settings.trim_on_free_above,
            takes_foreign_pointers: settings.foreign_pointers && properties.copies_by_address,
        }
    }

    #[inline]
    pub(super) fn pool(&self, kind: MemoryKind) -> &QueuePool {
        &self.pools[kind as usize]
    }

    pub(super) fn watch(&self, kind: MemoryKind) -> Option<&PoolWatch> {
        Some(&self.watches.as_ref()?[kind as usize])
    }

    pub(super) fn pools(&self) -> &[QueuePool] {
        &self.pools
    }

    #[inline(always)]
    pub(super) fn allocate_at_once(
        &self,
        holder: Holder,
        kind: MemoryKind,
        size: u64,
        align: u64,
    ) -> Option<DevicePtr> {
        if !align.is_power_of_two() || !(1..=self.max_allocation).contains(&size) {
            return None;
        }
        let Address(address) =
            self.pool(kind).try_allocate_as(holder, size, align.max(self.min_alignment))?;
        event!(%kind, size, address, "allocate");
        Some(DevicePtr(address))
    }

    /// `neighbours` are all the pools of the back end.
    #[inline]
    pub(super) fn allocate<'a, Pools: Iterator<Item = &'a QueuePool>>(
        &self,
        holder: Holder,
        kind: MemoryKind,
        size: u64,
        align: u64,
        queue: Option<&Arc<Timeline>>,
        neighbours: impl Fn() -> Pools,
    ) -> Result<NewBlock> {
        if !align.is_power_of_two() {
            let message = format!("alignment {align} is not a power of two");
            return Err(Error::new(ErrorKind::InvalidArgument, "allocate", message));
        }
        if size == 0 {
            return Ok(NewBlock { address: DevicePtr::NULL, in_queue_order: false });
        }
        if size > self.max_allocation {
            let report = self.pool(kind).pool().shortage(size);
            let note = format!("the device's largest allocation is {}", self.max_allocation);
            return Err(
                Error::caused_by(ErrorKind::OutOfMemory, "allocate", report).with_note(note)
            );
        }
        // The CPU cannot be put in a queue's order, so what it touches must be idle.
        let queue = queue.filter(|_| kind == MemoryKind::Device);
        let attempt =
            || self.pool(kind).allocate_as(holder, size, align.max(self.min_alignment), queue);
        let others = || neighbours().filter(|pool| !std::ptr::eq(*pool, self.pool(kind)));
        let granted =
            attempt().or_else(|error| Self::retry_after_trimming(others, error, attempt))?;
        let Address(address) = granted.address();
        event!(%kind, size, address, "allocate");
        let in_queue_order = matches!(granted, Granted::InQueueOrder(_));
        Ok(NewBlock { address: DevicePtr(address), in_queue_order })
    }

    /// Other kinds and devices may draw on the same memory, so their pools give theirs back.
    #[cold]
    fn retry_after_trimming<'a, Pools: Iterator<Item = &'a QueuePool>>(
        others: impl Fn() -> Pools,
        mut error: Error,
        attempt: impl Fn() -> Result<Granted>,
    ) -> Result<Granted> {
        for waits_for_pending in [false, true] {
            let by_budget = error.cause::<OutOfMemory>().is_some_and(OutOfMemory::is_over_budget);
            if error.kind() != ErrorKind::OutOfMemory || by_budget {
                break;
            }
            let drained = others().filter(|_| waits_for_pending).try_for_each(QueuePool::drain);
            match drained.and_then(|()| others().map(QueuePool::trim).sum::<Result<u64>>()) {
                Ok(0) => {}
                Ok(_) => match attempt() {
                    Err(again) => error = again,
                    granted => return granted,
                },
                Err(failure) => return Err(error.with_cleanup(Err(failure))),
            }
        }
        Err(error)
    }

    /// Frees a block of any kind once the work submitted so far is over.
    #[inline(always)]
    pub(super) fn free(
        &self,
        holder: Holder,
        pointer: DevicePtr,
        timelines: &Timelines,
    ) -> Result<()> {
        event!(address = pointer.0, "free");
        self.free_at_once(holder, pointer, timelines)
            .unwrap_or_else(|| self.free_after(holder, pointer, timelines.tails()))
    }

    /// The usual case: device memory, with no work to wait for.
    #[inline(always)]
    pub(super) fn free_at_once(
        &self,
        holder: Holder,
        pointer: DevicePtr,
        timelines: &Timelines,
    ) -> Option<Result<()>> {
        if !timelines.seem_idle() || self.watches.is_some() {
            return None;
        }
        let pool = self.pool(MemoryKind::Device);
        pool.pool().try_free_as(holder, Address(pointer.0)).map(|size| self.trim_after(pool, size))
    }

    /// Whether a pool has a block around `pointer`. It is quicker than finding the block.
    #[inline(always)]
    pub(super) fn holds(&self, pointer: DevicePtr) -> bool {
        self.pools.iter().any(|pool| pool.pool().lookup(Address(pointer.0)).is_some())
    }

    #[inline]
    fn trim_after(&self, pool: &QueuePool, freed: u64) -> Result<()> {
        if freed > self.trim_on_free_above { pool.trim().map(drop) } else { Ok(()) }
    }

    #[inline(never)]
    fn free_after(&self, holder: Holder, pointer: DevicePtr, fences: Fences) -> Result<()> {
        let address = Address(pointer.0);
        let refused = |cause| Error::caused_by(ErrorKind::InvalidPointer, "free", cause);
        match self.pools.iter().find_map(|pool| Some((pool, pool.pool().lookup(address)?))) {
            // The pool would refuse it too, but only after diagnostics had noted a free.
            Some((_, block)) if block.holder != holder => {
                Err(refused(FreeError::OtherHolder(address)))
            }
            Some((pool, block)) => {
                pool.free_after_as(holder, address, fences).map_err(refused)?;
                self.trim_after(pool, block.size)
            }
            None if self.imports.find(pointer).is_some() => {
                let message =
                    format!("{pointer:?} is imported memory or a global; its owner frees it");
                Err(Error::new(ErrorKind::InvalidPointer, "free", message))
            }
            None => Err(unknown_pointer("free", pointer)),
        }
    }

    #[inline(always)]
    pub(super) fn find_pooled(&self, kind: MemoryKind, pointer: DevicePtr) -> Option<FoundBlock> {
        let (block, chunk) = self.pool(kind).pool().locate(Address(pointer.0))?;
        let start = to_memory(chunk, kind).start().advance(block.base.0 - chunk.address.0);
        Some(FoundBlock { start, size: block.size, pooled: true })
    }

    #[inline]
    pub(super) fn find_in_pools(&self, pointer: DevicePtr) -> Option<FoundBlock> {
        MemoryKind::ALL.into_iter().find_map(|kind| self.find_pooled(kind, pointer))
    }

    #[inline(never)]
    pub(super) fn find(&self, pointer: DevicePtr) -> Option<FoundBlock> {
        let imported =
            |memory: Memory| FoundBlock { start: memory.start(), size: memory.size, pooled: false };
        self.find_in_pools(pointer).or_else(|| self.imports.find(pointer).map(imported))
    }

    /// The place of `pointer`, if `size` bytes from there lie in one allocation.
    #[inline(always)]
    pub(super) fn resolve(
        &self,
        call: &'static str,
        pointer: DevicePtr,
        size: u64,
    ) -> Result<Place> {
        match self.resolve_usual(pointer, size) {
            Some(place) => Ok(place),
            None => self.resolve_any_kind(call, pointer, size),
        }
    }

    /// Like [`resolve`](Self::resolve), for device memory from the pool only.
    #[inline(always)]
    pub(super) fn resolve_usual(&self, pointer: DevicePtr, size: u64) -> Option<Place> {
        let FoundBlock { start, size: whole, .. } =
            self.find_pooled(MemoryKind::Device, pointer)?;
        let offset = pointer.0 - start.address.0;
        (size <= whole - offset).then(|| start.advance(offset))
    }

    #[inline(never)]
    fn resolve_any_kind(&self, call: &'static str, pointer: DevicePtr, size: u64) -> Result<Place> {
        let Some(found) = self.find(pointer) else { return self.foreign(call, pointer) };
        let offset = pointer.0 - found.start.address.0;
        if size > found.size - offset {
            let message = format!(
                "{size} bytes at offset {offset} pass the end of the {} bytes at {:?}",
                found.size, found.start.address
            );
            return Err(Error::new(ErrorKind::OutOfRange, call, message));
        }
        Ok(found.start.advance(offset))
    }

    /// Takes another library's pointer for shared memory, so that the driver works out where it lies.
    #[cold]
    fn foreign(&self, call: &'static str, address: DevicePtr) -> Result<Place> {
        let host = HostPtr::new(std::ptr::with_exposed_provenance_mut(address.0 as usize));
        let place = Memory::new(address, 0, MemoryKind::Shared).with_host(host).start();
        if self.takes_foreign_pointers && host.is_some() {
            Ok(place)
        } else {
            Err(unknown_pointer(call, address))
        }
    }

    /// Gives idle memory back, going on past errors.
    pub(super) fn trim(&self) -> Result<u64> {
        // Blocks that outlived their mailbox may have gone since.
        self.shrink_reserve(0);
        let mut bytes = 0;
        Error::collect(self.pools.iter().map(|pool| pool.trim().map(|trimmed| bytes += trimmed)))?;
        Ok(bytes)
    }

    /// Sweeps each pool, going on past errors. It says whether a later sweep may give more back.
    pub(super) fn sweep(&self, patience: u32) -> Result<bool> {
        let mut has_more = false;
        Error::collect(self.pools.iter().map(|pool| {
            // Counted first, since a pending block may be released during the sweep.
            has_more |= pool.pool().stats().pending_bytes > 0;
            has_more |= pool.sweep(patience)?.waiting_bytes > 0;
            Ok(())
        }))?;
        Ok(has_more)
    }

    /// Frees every block. No work may be running, and no safe handle may hold one.
    pub(super) fn free_all(&self) {
        for kind in MemoryKind::ALL {
            let (pool, watch) = (self.pool(kind).pool(), self.watch(kind));
            let live = Vec::from_iter(live_in(pool));
            if let Some(watch) = watch {
                watch.say_leaks(&Vec::from_iter(live.iter().map(|it| it.base)));
            }
            for block in live {
                if let Some(watch) = watch {
                    watch.note(block.base, BlockStep::Freeing);
                }
                // A failure means that the block's owner freed it just now.
                let _ = pool.free_as(block.holder, block.base);
            }
            pool.shrink_reserve(0);
        }
    }

    /// Gives back the memory that [`trim`](Self::trim) missed because other threads were handling it.
    ///
    /// # Safety
    /// Both guards are closed, the device exists, no work is running, and no safe handle holds a block.
    pub(super) unsafe fn release_remaining(&self) -> Result<()> {
        // SAFETY: the caller guarantees that the guards are closed, and that no block is in use.
        Error::collect(self.backings.iter().map(|backing| unsafe { backing.release_remaining() }))
    }

    /// The address and size of each live block of any kind, and of what callers have imported.
    pub(super) fn live_blocks(&self) -> Vec<(DevicePtr, u64)> {
        let blocks = self.pools.iter().flat_map(|pool| live_in(pool.pool()));
        let imports = self.imports.of_callers().into_iter();
        let imports = imports.filter(|it| self.find_in_pools(it.address).is_none());
        let blocks = blocks.map(|block| (DevicePtr(block.base.0), block.size));
        blocks.chain(imports.map(|it| (it.address, it.size))).collect()
    }

    /// Sets `bytes` more of device memory aside for running kernels.
    pub(super) fn grow_reserve(&self, bytes: u64) -> Result<()> {
        let wanted = {
            let mut total = lock(&self.reserve_bytes);
            *total = total.saturating_add(bytes);
            *total
        };
        let grown = self.pool(MemoryKind::Device).grow_reserve(wanted);
        if grown.is_err() {
            self.shrink_reserve(bytes);
        }
        grown
    }

    /// It never calls the driver.
    pub(super) fn shrink_reserve(&self, bytes: u64) {
        let mut total = lock(&self.reserve_bytes);
        *total = total.saturating_sub(bytes);
        self.pool(MemoryKind::Device).pool().shrink_reserve(*total);
    }
}

fn live_in(pool: &Pool) -> impl Iterator<Item = Block> {
    pool.snapshot().into_iter().filter(|it| it.state == BlockState::Live).map(|it| it.block)
}

#[cold]
pub(super) fn unknown_pointer(call: &'static str, pointer: DevicePtr) -> Error {
    let message = format!("{pointer:?} is not allocated here: it is foreign, or was freed already");
    Error::new(ErrorKind::InvalidPointer, call, message)
}
