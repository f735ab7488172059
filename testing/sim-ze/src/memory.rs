//! The calls that allocate and free memory.

use crate::code::{check_known, require_or};
use crate::device::LARGEST_ALLOCATION;
use crate::objects::locked;
use crate::objects::memory::Allocation;
use crate::structure::{Tagged, structures};
use crate::{code, device};
use offload_sim::{Address, Handle, MemoryKind, Out, Reason, Result, require};

/// What an allocation gets that asks for less.
const LEAST_ALIGNMENT: u64 = 64;

structures! {
    OnDevice = 0x15 { flags: u32, ordinal: u32 }
    OnHost = 0x16 { flags: u32 }
    RelaxedLimits = 0x2_0001 { flags: u32 }
}

/// What the three ways to allocate have in common.
pub(crate) struct Request {
    pub(crate) context: Handle,
    pub(crate) bytes: u64,
    pub(crate) alignment: u64,
    pub(crate) out: Out<u64>,
}

/// The most that may be allocated, given what was chained.
fn limit(relaxed: Option<RelaxedLimits>) -> Result<u64> {
    let flags = relaxed.map_or(0, |it| it.flags);
    check_known(flags, 1)?;
    Ok(if flags == 1 { u64::MAX } else { LARGEST_ALLOCATION })
}

fn device_limit(description: Tagged<OnDevice>) -> Result<u64> {
    let (OnDevice { flags, ordinal }, relaxed) = description.read_extended()?;
    check_known(flags, 7)?;
    require(ordinal == 0, "the device has only one memory")?;
    limit(relaxed)
}

fn host_limit(description: Tagged<OnHost>) -> Result<u64> {
    let (OnHost { flags }, relaxed) = description.read_extended()?;
    check_known(flags, 15)?;
    limit(relaxed)
}

fn allocate(request: Request, device: usize, kind: MemoryKind, limit: u64) -> Result {
    let Request { context, bytes, alignment, out } = request;
    require_or(bytes > 0, code::UNSUPPORTED_SIZE, "the size is zero")?;
    let is_valid = alignment == 0 || alignment.is_power_of_two();
    require_or(is_valid, code::UNSUPPORTED_ALIGNMENT, "the alignment is no power of two")?;
    if bytes > limit {
        return Err(Reason::Other(code::UNSUPPORTED_SIZE).expected("it is past maxMemAllocSize"));
    }
    out.fill(|| {
        locked(|objects, state| {
            let context = objects.context(context)?;
            // `zeMemFree` is told no device, so addresses cannot repeat.
            state.settings.equal_addresses = false;
            let made = state.allocate_aligned(device, kind, bytes, alignment.max(LEAST_ALIGNMENT));
            let address = made.map_err(|fault| match kind {
                MemoryKind::Host => Reason::Other(code::OUT_OF_HOST_MEMORY).expected(fault.message),
                _ => fault,
            })?;
            objects.allocations.insert(address, Allocation { context, device, kind, bytes });
            Ok(address)
        })
    })
}

pub(crate) fn on_device(request: Request, description: Tagged<OnDevice>, device: Handle) -> Result {
    allocate(request, device::index(device)?, MemoryKind::Device, device_limit(description)?)
}

pub(crate) fn on_host(request: Request, description: Tagged<OnHost>) -> Result {
    allocate(request, 0, MemoryKind::Host, host_limit(description)?)
}

pub(crate) fn shared(
    request: Request,
    there: Tagged<OnDevice>,
    here: Tagged<OnHost>,
    device: Handle,
) -> Result {
    let device = if device == 0 { 0 } else { device::index(device)? };
    allocate(request, device, MemoryKind::Managed, device_limit(there)?.max(host_limit(here)?))
}

pub(crate) fn free(context: Handle, address: Address) -> Result {
    const ALLOCATED: &[MemoryKind] = &[MemoryKind::Device, MemoryKind::Host, MemoryKind::Managed];
    locked(|objects, state| {
        objects.check_address(context, address)?;
        let device = objects.allocation_at(address.value()).map_or(0, |(_, it)| it.device);
        state.free(device, address, ALLOCATED, None)?;
        objects.allocations.remove(&address.value());
        Ok(())
    })
}
