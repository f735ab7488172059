//! Allocations, registrations, and what an address means to a device.

use crate::lease::check_unused;
use crate::objects::memory::{ALIGNMENT, Range, Region};
use crate::objects::work::Work;
use crate::pages;
use crate::pages::Pages;
use crate::{Access, Address, Handle, MemoryKind, Place, Reason, Rect, Result, Span};
use crate::{State, require};
use std::sync::Arc;

/// The addresses that devices share in equal-addresses mode. Linux puts nothing here unasked.
const FAKE: std::ops::Range<u64> = 0x2000_0000_0000..0x4000_0000_0000;

/// Orders regions and ranges. Fake addresses repeat, so theirs carry the device in the top byte.
pub(crate) fn key(device: usize, address: u64) -> u64 {
    if FAKE.contains(&address) { address | (device as u64 + 1) << 56 } else { address }
}

impl State {
    /// The address that a device hands out for new memory at `host`.
    pub(crate) fn device_address(&self, device: usize, host: u64, bytes: u64, align: u64) -> u64 {
        if !self.settings.equal_addresses {
            return host;
        }
        let first = key(device, FAKE.start);
        let view = first..first + (FAKE.end - FAKE.start);
        let regions = self.regions.range(view.clone()).map(|(at, region)| (at, region.bytes));
        let ranges = self.ranges.range(view).map(|(at, range)| (at, range.bytes));
        let mut taken: Vec<_> = regions.chain(ranges).collect();
        taken.sort_unstable();
        // The lowest gap, so that devices collide as often as they can.
        let mut start = first | align;
        for (&at, length) in taken {
            if start + bytes >= at {
                start = start.max((at + length + 1).next_multiple_of(align) | align);
            }
        }
        FAKE.start + (start - first)
    }

    /// Allocates `Device`, `Host` or `Managed` memory. Only the first counts against the cap.
    pub fn allocate(&mut self, device: usize, kind: MemoryKind, bytes: u64) -> Result<u64> {
        self.allocate_aligned(device, kind, bytes, ALIGNMENT)
    }

    /// Like `allocate`, aligned to this power of two and to no greater one.
    pub fn allocate_aligned(
        &mut self,
        device: usize,
        kind: MemoryKind,
        bytes: u64,
        align: u64,
    ) -> Result<u64> {
        require(bytes > 0, "the size is zero")?;
        let on_device = kind == MemoryKind::Device;
        let charge = self.charge(device, if on_device { bytes } else { 0 })?;
        if bytes > 1 << 40 {
            return Err(Reason::OutOfMemory.expected("the host has less than a terabyte"));
        }
        let is_zeroed = self.settings.zero_pinned && kind == MemoryKind::Host;
        let pages =
            if is_zeroed { Pages::new(bytes, align)? } else { Pages::poisoned(bytes, align)? };
        let host = pages.start;
        let address =
            if on_device { self.device_address(device, host, bytes, align) } else { host };
        let region = Region::new(kind, device, host, bytes, Arc::new((pages, charge)));
        self.log_region("allocate", &region);
        self.regions.insert(key(device, address), region);
        Ok(address)
    }

    fn log_region(&self, verb: &str, Region { device, kind, bytes, .. }: &Region) {
        self.log(|| format!("{verb} device={device} kind={kind:?} bytes={bytes}").to_lowercase());
    }

    /// Frees an allocation of one of `kinds`: at once, or when `stream` gets there.
    pub fn free(
        &mut self,
        device: usize,
        address: Address,
        kinds: &[MemoryKind],
        stream: Option<Handle>,
    ) -> Result {
        let key = key(device, address.0);
        let region = self.regions.get(&key).filter(|region| kinds.contains(&region.kind));
        let region =
            region.ok_or(Reason::InvalidValue.violation("no such allocation starts here"))?;
        if matches!(region.place(), Place::Device(owner) if owner != device) {
            return Err(Reason::InvalidContext.violation("the memory is another device's"));
        }
        match stream {
            Some(stream) => drop(self.enqueue(stream, Work::Free(region.lease.clone()))?),
            None => check_unused(&region.lease)?,
        }
        self.log_region("free", &self.regions[&key]);
        self.regions.remove(&key);
        Ok(())
    }

    /// Pins the caller's memory.
    pub fn register(&mut self, device: usize, Address(host): Address, bytes: u64) -> Result {
        require(bytes > 0 && pages::is_mapped(host, bytes), "this is not host memory")?;
        let last = self.regions.range(..host + bytes).next_back();
        if last.is_some_and(|(start, region)| start + region.bytes > host) {
            return Err(Reason::AlreadyRegistered.expected("the driver already knows this memory"));
        }
        let region = Region::new(MemoryKind::Registration, device, host, bytes, Arc::new(()));
        self.regions.insert(host, region);
        Ok(())
    }

    /// Undoes `register`.
    pub fn unregister(&mut self, Address(host): Address) -> Result {
        let region = self.regions.get(&host).filter(|at| at.kind == MemoryKind::Registration);
        let region =
            region.ok_or(Reason::NotRegistered.violation("no registration starts here"))?;
        if let Err(pending) = check_unused(&region.lease) {
            // The caller is about to free these bytes, which the model cannot keep alive.
            self.drop_work_using(&region.lease.clone());
            return Err(pending);
        }
        self.regions.remove(&host);
        Ok(())
    }

    /// The reserved range around an address, and how far into it the address is.
    pub(crate) fn range_at(&self, device: usize, address: u64) -> Option<(&Range, u64)> {
        let key = key(device, address);
        let mut before = self.ranges.range(..=key).map(|(start, range)| (range, key - start));
        before.next_back().filter(|(range, offset)| *offset < range.bytes)
    }

    /// The region around an address, and how far into it the address is.
    pub(crate) fn region_at(&self, device: usize, address: u64) -> Option<(&Region, u64)> {
        let key = key(device, address);
        let (start, region) = self.regions.range(..=key).next_back()?;
        (address >> 56 == 0 && key - start < region.bytes).then_some((region, key - start))
    }

    /// The kind, start and size of the memory around an address.
    pub fn describe(&self, device: usize, address: Address) -> Option<(MemoryKind, u64, u64)> {
        let (region, offset) = self.region_at(device, address.0)?;
        Some((region.kind, address.0 - offset, region.bytes))
    }

    /// Up to `count` whole words from an address, as far as its allocation goes.
    pub fn peek(&self, device: usize, address: Address, count: u64) -> Vec<u64> {
        let Some((region, offset)) = self.region_at(device, address.0) else { return Vec::new() };
        let words = offset.div_ceil(8)..(region.bytes / 8).min(offset / 8 + count);
        let first = region.host as *const [u8; 8];
        // SAFETY: the words are inside the region, which the lock keeps alive.
        words
            .map(|at| u64::from_ne_bytes(unsafe { first.add(at as usize).read_volatile() }))
            .collect()
    }

    /// Checks rows at addresses as `device` understands them. Only mappings may be spanned.
    pub fn span(&self, device: usize, rect: Rect, access: Access) -> Result<Span> {
        rect.check_pitches()?;
        let (at, bytes) = (rect.start, rect.extent());
        let Some((first, offset)) = self.region_at(device, at.0) else {
            let is_host = self.range_at(device, at.0).is_none() && pages::is_mapped(at.0, bytes);
            require(is_host, "there is no memory at this address")?;
            return Ok(Span { place: Place::Pageable, host: rect, leases: Vec::new() });
        };
        let (mut leases, mut covered) = (Vec::new(), 0);
        while covered < bytes {
            let next = self.region_at(device, at.0 + covered);
            let next = next.filter(|(next, _)| covered == 0 || next.kind == MemoryKind::Mapping);
            let overrun = Reason::InvalidValue.violation("the range runs past the memory's end");
            let (region, offset) = next.ok_or(overrun)?;
            let granted = region.allows(device, access) || region.allows(region.device, access);
            require(granted, "this access to the mapping was not granted")?;
            leases.push(region.lease.clone());
            covered += region.bytes - offset;
        }
        let host = Rect { start: Address(first.host + offset), ..rect };
        Ok(Span { place: first.place(), host, leases })
    }
}
