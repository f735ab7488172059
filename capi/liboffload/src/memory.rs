//! Allocating, freeing and pinning.

use crate::abi::{alloc_type, errc, mem_info};
use crate::device::Device;
use crate::failure::{Failure, Result, given, require, unknown};
use crate::handles::Handle;
use crate::info::{Out, Value, put};
use crate::session::Session;
use offload_rt::MemoryKind;
use offload_rt::raw::{self, DevicePtr, HostPtr, Memory};

/// A pointer to memory of the host or of a device.
pub(crate) type Pointer = *mut u8;

#[inline]
pub(crate) fn address_of(pointer: Pointer, name: &str) -> Result<u64> {
    given(HostPtr::new(pointer), name).map(|_| pointer.expose_provenance() as u64)
}

/// The pointer that the program has for a block.
#[inline]
fn base_of(block: &Memory) -> u64 {
    let host = block.host.filter(|_| block.kind != MemoryKind::Device);
    host.map_or(block.address.0, |host| host.as_ptr().expose_provenance() as u64)
}

#[inline]
pub(crate) fn owner(session: &Session, at: DevicePtr) -> Option<(&Device, &raw::Device, Memory)> {
    session.open_devices().find_map(|(device, open)| Some((device, open, open.pooled_block(at)?)))
}

/// # Safety
/// `out` is writable.
#[inline]
pub(crate) unsafe fn allocate(
    session: &Session,
    device: Handle,
    kind: u32,
    size: usize,
    out: Out<u64>,
) -> Result<()> {
    require(size > 0, errc::INVALID_SIZE, "Size is 0")?;
    let device = session.device(device)?;
    let allocate = || {
        let kind = match kind {
            alloc_type::HOST => MemoryKind::Host,
            alloc_type::DEVICE => MemoryKind::Device,
            alloc_type::MANAGED => MemoryKind::Shared,
            _ => return Err(unknown("ol_alloc_type_t", kind)),
        };
        let open = device.open(&session.context)?;
        let address = open.allocate(kind, size as u64, 1)?;
        let mapped = (kind != MemoryKind::Device).then(|| open.pooled_block(address)).flatten();
        let pointer = mapped.as_ref().map_or(address.0, base_of);
        if pointer != address.0 {
            session.aliases.insert(pointer, address, size as u64);
        }
        Ok(pointer)
    };
    // SAFETY: the caller guarantees that `out` is writable.
    unsafe { put(out, "AllocationOut", allocate) }
}

#[inline]
pub(crate) fn free(session: &Session, pointer: Pointer) -> Result<()> {
    let pointer = address_of(pointer, "Address")?;
    if !session.aliases.are_in_use() && !session.foreign_copies.are_pending() {
        for (_, open) in session.open_devices() {
            // SAFETY: this library makes no buffer of the safe API, so none owns the block.
            if let Some(freed) = unsafe { open.try_free(DevicePtr(pointer)) } {
                return Ok(freed?);
            }
        }
    }
    free_slow_path(session, pointer)
}

#[inline(never)]
fn free_slow_path(session: &Session, pointer: u64) -> Result<()> {
    session.foreign_copies.wait_for(session.aliases.resolve(pointer))?;
    let address = session.aliases.remove(pointer);
    // SAFETY: this library makes no buffer of the safe API, so none owns the block.
    Ok(unsafe {
        match owner(session, address) {
            Some((_, open, _)) => open.free(address),
            // No device has it. The context's error says why.
            None => session.context.free(address),
        }
    }?)
}

#[inline]
pub(crate) fn info(session: &Session, pointer: Pointer, name: u32) -> Result<Value> {
    let found = owner(session, session.aliases.resolve(address_of(pointer, "Ptr")?));
    let (device, _, block) = found.ok_or_else(|| {
        Failure::new(errc::NOT_FOUND, format_args!("{pointer:?} lies in no allocation"))
    })?;
    Ok(match name {
        mem_info::DEVICE => device.handle.into(),
        mem_info::BASE => Value::Wide(base_of(&block)),
        mem_info::SIZE => Value::Wide(block.size),
        mem_info::TYPE => Value::Number(match block.kind {
            MemoryKind::Host => alloc_type::HOST,
            MemoryKind::Device => alloc_type::DEVICE,
            MemoryKind::Shared => alloc_type::MANAGED,
        }),
        _ => return Err(unknown("ol_mem_info_t", name)),
    })
}

/// # Safety
/// The bytes stay allocated until they are unregistered, and `out` is writable.
pub(crate) unsafe fn register(
    session: &Session,
    device: Handle,
    start: Pointer,
    size: usize,
    out: Out<u64>,
) -> Result<()> {
    require(size > 0, errc::INVALID_SIZE, "Size is 0")?;
    let (device, start) = (session.device(device)?, given(HostPtr::new(start), "Ptr")?);
    // SAFETY: the caller guarantees that `out` is writable, and keeps the bytes until it unregisters them.
    unsafe { put(out, "PinnedPtr", || Ok(device.open(&session.context)?.pin(start, size)?.0)) }
}

pub(crate) fn unregister(session: &Session, device: Handle, inside: Pointer) -> Result<()> {
    let (device, inside) = (session.device(device)?, given(HostPtr::new(inside), "Ptr")?);
    Ok(device.open(&session.context)?.unpin(inside)?)
}
