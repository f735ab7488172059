//! Reserved addresses, physical memory, and the mappings between them.

use super::memory::key;
use crate::lease::check_unused;
use crate::objects::memory::{Physical, Range, Region};
use crate::pages::Pages;
use crate::{Access, Address, Handle, MemoryKind, Reason, Result, State, require, unknown_handle};
use std::sync::Arc;

/// The unit of every address and size here.
pub const GRANULARITY: u64 = 2 << 20;

fn check_size(bytes: u64) -> Result {
    require(bytes > 0 && bytes.is_multiple_of(GRANULARITY), "the size is not whole granules")
}

/// `device` says whose address is meant, which matters only in equal-addresses mode.
impl State {
    /// Reserves addresses. An alignment of zero asks for the default.
    pub fn reserve(&mut self, device: usize, bytes: u64, alignment: u64) -> Result<u64> {
        self.reserve_near(device, 0, bytes, alignment)
    }

    /// Like `reserve`, and at `hint` if that is aligned and free.
    pub fn reserve_near(
        &mut self,
        device: usize,
        hint: u64,
        bytes: u64,
        alignment: u64,
    ) -> Result<u64> {
        check_size(bytes)?;
        require(alignment == 0 || alignment.is_power_of_two(), "the alignment is no power of two")?;
        let alignment = alignment.max(GRANULARITY);
        let hinted = (hint > 0 && hint.is_multiple_of(alignment)).then(|| Pages::at(hint, bytes));
        let pages = Arc::new(hinted.flatten().map_or_else(|| Pages::new(bytes, alignment), Ok)?);
        let address = self.device_address(device, pages.start, bytes, alignment);
        self.ranges.insert(key(device, address), Range { bytes, pages });
        Ok(address)
    }

    /// Gives back exactly what `reserve` gave, with nothing mapped in it.
    pub fn unreserve(&mut self, device: usize, address: Address, bytes: u64) -> Result {
        let key = key(device, address.0);
        let is_whole = self.ranges.get(&key).is_some_and(|range| range.bytes == bytes);
        require(is_whole, "this is not a whole reserved range")?;
        require(self.regions.range(key..key + bytes).next().is_none(), "it is still mapped")?;
        self.ranges.remove(&key);
        Ok(())
    }

    /// Takes memory with no address from a device.
    pub fn create_physical(&mut self, device: usize, bytes: u64) -> Result<Handle> {
        check_size(bytes)?;
        let _charge = self.charge(device, bytes)?;
        let (extent, handle) = (self.store.take(bytes)?, self.new_handle());
        self.physical.insert(handle, Arc::new(Physical { device, extent, _charge }));
        self.log(|| format!("allocate device={device} kind=physical bytes={bytes}"));
        Ok(handle)
    }

    /// Gives the handle back, and says whose it was.
    pub fn release_physical(&mut self, handle: Handle) -> Result<usize> {
        let physical =
            self.physical.remove(&handle).ok_or_else(|| unknown_handle("memory", handle))?;
        let (device, bytes) = (physical.device, physical.extent.bytes);
        self.log(|| format!("free device={device} kind=physical bytes={bytes}"));
        Ok(device)
    }

    /// Whether any of this physical memory is mapped.
    pub fn is_mapped(&self, handle: Handle) -> bool {
        self.physical.get(&handle).is_some_and(|physical| Arc::strong_count(physical) > 1)
    }

    /// The device that physical memory is on.
    pub fn physical_device(&self, handle: Handle) -> Result<usize> {
        self.physical
            .get(&handle)
            .map(|it| it.device)
            .ok_or_else(|| unknown_handle("memory", handle))
    }

    /// Maps the start of physical memory, with no access yet.
    pub fn map(&mut self, device: usize, address: Address, bytes: u64, handle: Handle) -> Result {
        self.map_part(device, address, bytes, handle, 0)
    }

    /// Like `map`, from `skip` bytes into the physical memory.
    pub fn map_part(
        &mut self,
        device: usize,
        address: Address,
        bytes: u64,
        handle: Handle,
        skip: u64,
    ) -> Result {
        check_size(bytes)?;
        require(skip.is_multiple_of(GRANULARITY), "the offset is inside a granule")?;
        let owner = self.physical_device(handle)?;
        let physical = &self.physical[&handle];
        require(address.0.is_multiple_of(GRANULARITY), "the address is inside a granule")?;
        require(
            bytes.saturating_add(skip) <= physical.extent.bytes,
            "the physical memory is smaller",
        )?;
        let room = self.range_at(device, address.0).filter(|(range, at)| bytes <= range.bytes - at);
        let (range, offset) = room.ok_or(Reason::InvalidValue.violation("it is not reserved"))?;
        let key = key(device, address.0);
        let last = self.regions.range(..key + bytes).next_back();
        require(
            last.is_none_or(|(start, last)| start + last.bytes <= key),
            "it is already mapped",
        )?;
        range.pages.show(offset, bytes, Some((&physical.extent, skip)))?;
        let (host, lease) = (range.pages.start + offset, (range.pages.clone(), physical.clone()));
        let region = Region::new(MemoryKind::Mapping, owner, host, bytes, Arc::new(lease));
        self.regions.insert(key, region);
        Ok(())
    }

    /// The starts of the whole mappings that tile these addresses.
    pub fn mappings(&self, device: usize, address: Address, bytes: u64) -> Result<Vec<Address>> {
        check_size(bytes)?;
        let (mut starts, mut covered) = (Vec::new(), 0);
        while covered < bytes {
            let region = self.regions.get(&key(device, address.0 + covered));
            let whole =
                |it: &&Region| it.kind == MemoryKind::Mapping && it.bytes <= bytes - covered;
            let partial = Reason::InvalidValue.violation("the range is not whole mappings");
            starts.push(Address(address.0 + covered));
            covered += region.filter(whole).ok_or(partial)?.bytes;
        }
        Ok(starts)
    }

    /// Sets what `user` may do with the mappings that `mappings` found.
    pub fn grant(&mut self, device: usize, mappings: &[Address], user: usize, access: Access) {
        for start in mappings {
            self.regions.entry(key(device, start.0)).and_modify(|region| {
                region.grants.insert(user, access);
            });
        }
    }

    /// Removes the mappings that `mappings` found, and says whose memory the first was.
    pub fn unmap(&mut self, device: usize, mappings: &[Address]) -> Result<usize> {
        let region = |start: &Address| &self.regions[&key(device, start.0)];
        mappings.iter().try_for_each(|start| check_unused(&region(start).lease))?;
        let owner = region(&mappings[0]).device;
        for start in mappings {
            let region = self.regions.remove(&key(device, start.0));
            if let Some((region, (range, offset))) = region.zip(self.range_at(device, start.0)) {
                range.pages.show(offset, region.bytes, None)?;
            }
        }
        Ok(owner)
    }
}
