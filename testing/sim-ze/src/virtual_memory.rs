//! Reserved addresses and physical memory. Addresses are the same on all devices, so the model is
//! asked about those of the first.

use crate::code::{OBJECT_IN_USE, check_known, require_or};
use crate::objects::memory::Allocation;
use crate::objects::{Objects, locked};
use crate::structure::{Tagged, structures};
use crate::{device, driver};
use offload_sim::{Access, Address, GRANULARITY, Handle, MemoryKind, Out, Reason, Result, State};

structures! {
    Physical = 0x20 { flags: u32, bytes: u64 }
}

/// Like [`locked`], after the checks that all these calls share.
fn supported<T>(
    context: Handle,
    work: impl FnOnce(&mut Objects, &mut State) -> Result<T>,
) -> Result<T> {
    if driver::minor_version() <= 4 {
        return Err(Reason::NotSupported.expected("this driver has no virtual memory"));
    }
    locked(|objects, state| {
        objects.contexts.get(context)?;
        work(objects, state)
    })
}

pub(crate) fn page_size(context: Handle, device: Handle, bytes: u64, out: Out<u64>) -> Result {
    device::index(device)?;
    supported(context, |_, _| offload_sim::require(bytes > 0, "the size is zero"))?;
    out.set(GRANULARITY)
}

pub(crate) fn reserve(context: Handle, bytes: u64, out: Out<u64>) -> Result {
    out.fill(|| {
        supported(context, |objects, state| {
            state.settings.equal_addresses = false;
            let (context, address) = (objects.context(context)?, state.reserve(0, bytes, 0)?);
            let range = Allocation { context, device: 0, kind: MemoryKind::Mapping, bytes };
            objects.allocations.insert(address, range);
            Ok(address)
        })
    })
}

pub(crate) fn unreserve(context: Handle, address: Address, bytes: u64) -> Result {
    supported(context, |objects, state| {
        objects.check_address(context, address)?;
        state.unreserve(0, address, bytes)?;
        objects.allocations.remove(&address.value());
        Ok(())
    })
}

pub(crate) fn create(
    context: Handle,
    device: Handle,
    description: Tagged<Physical>,
    out: Out<Handle>,
) -> Result {
    const ON_HOST: u32 = 2;
    let (device, Physical { flags, bytes }) = (device::index(device)?, description.read()?);
    check_known(flags, 3)?;
    if flags & ON_HOST != 0 {
        return Err(Reason::NotSupported.expected("physical memory is on devices only"));
    }
    out.fill(|| {
        supported(context, |objects, state| {
            let context = objects.context(context)?;
            Ok(objects.physical.insert(state.create_physical(device, bytes)?, context))
        })
    })
}

pub(crate) fn destroy(context: Handle, physical: Handle) -> Result {
    supported(context, |objects, state| {
        objects.physical.get(physical)?.check_is(context)?;
        let is_unmapped = !state.is_mapped(physical);
        require_or(is_unmapped, OBJECT_IN_USE, "the memory is still mapped")?;
        state.release_physical(physical)?;
        objects.physical.remove(physical).map(drop)
    })
}

pub(crate) fn map(
    context: Handle,
    address: Address,
    bytes: u64,
    physical: Handle,
    offset: u64,
    access: u32,
) -> Result {
    check_known(access, 2)?;
    let access = [Access::None, Access::Write, Access::Read][access as usize];
    supported(context, |objects, state| {
        objects.physical.get(physical)?.check_is(context)?;
        objects.check_address(context, address)?;
        state.map_part(0, address, bytes, physical, offset)?;
        (0..state.settings.devices).for_each(|user| state.grant(0, &[address], user, access));
        Ok(())
    })
}

pub(crate) fn unmap(context: Handle, address: Address, bytes: u64) -> Result {
    supported(context, |objects, state| {
        objects.check_address(context, address)?;
        state.unmap(0, &state.mappings(0, address, bytes)?).map(drop)
    })
}
