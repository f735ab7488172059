//! Calls that allocate, pin and free memory.

use super::Call;
use crate::{Address, Handle, MemoryKind, Out, Reason, Result, model, require};

const ON_DEVICE: &[MemoryKind] = &[MemoryKind::Device, MemoryKind::Managed];

fn allocate_as(call: &Call, kind: MemoryKind, out: Out<u64>, bytes: u64) -> Result {
    let mut state = model().lock();
    let device = call.device(&state)?;
    let gives_null = bytes == 0 && call.is_hip() && kind != MemoryKind::Managed;
    out.fill(|| if gives_null { Ok(0) } else { state.allocate(device, kind, bytes) })
}

fn free_as(call: &Call, kinds: &[MemoryKind], address: Address) -> Result {
    let mut state = model().lock();
    let device = call.device(&state)?;
    if address.is_null() { Ok(()) } else { state.free(device, address, kinds, None) }
}

/// Gives the current device's free and total bytes.
pub fn info(call: &Call, free: Out<u64>, total: Out<u64>) -> Result {
    let state = model().lock();
    free.set(state.free_bytes(call.device(&state)?))?;
    total.set(state.settings.bytes_per_device)
}

/// Allocates on the current device.
pub fn allocate(call: &Call, out: Out<u64>, bytes: u64) -> Result {
    allocate_as(call, MemoryKind::Device, out, bytes)
}

/// Allocates pinned memory.
pub fn allocate_host(call: &Call, out: Out<u64>, bytes: u64, flags: u32) -> Result {
    let known = if call.is_hip() { 0xF000_0007 } else { 7 };
    require(flags & !known == 0, "a flag is unknown")?;
    require(flags >> 30 != 3, "memory cannot be both coherent and non-coherent")?;
    allocate_as(call, MemoryKind::Host, out, bytes)
}

/// Allocates managed memory.
pub fn allocate_managed(call: &Call, out: Out<u64>, bytes: u64, flags: u32) -> Result {
    require(matches!(flags, 1 | 2), "the flags must attach globally or to the host")?;
    allocate_as(call, MemoryKind::Managed, out, bytes)
}

/// Allocates in stream order, which the model satisfies at once.
pub fn allocate_async(call: &Call, out: Out<u64>, bytes: u64, stream: Handle) -> Result {
    call.stream(&mut model().lock(), stream)?;
    if bytes == 0 { out.set(0) } else { allocate(call, out, bytes) }
}

/// Frees device or managed memory, without waiting.
pub fn free(call: &Call, address: Address) -> Result {
    free_as(call, ON_DEVICE, address)
}

/// Frees pinned memory, without waiting.
pub fn free_host(call: &Call, address: Address) -> Result {
    free_as(call, &[MemoryKind::Host], address)
}

/// Frees when the stream gets there.
pub fn free_async(call: &Call, address: Address, stream: Handle) -> Result {
    let mut state = model().lock();
    let (stream, device) = call.stream(&mut state, stream)?;
    if address.is_null() { Ok(()) } else { state.free(device, address, ON_DEVICE, Some(stream)) }
}

/// Pins the caller's memory.
pub fn register(call: &Call, address: Address, bytes: u64, flags: u32) -> Result {
    require(flags < 16, "a flag is unknown")?;
    let state = &mut *model().lock();
    state.register(call.device(state)?, address, bytes)
}

/// Undoes `register`, without waiting.
pub fn unregister(call: &Call, address: Address) -> Result {
    let mut state = model().lock();
    call.device(&state)?;
    state.unregister(address)
}

/// Gives the device's address for pinned memory, which is the host's.
pub fn device_pointer(call: &Call, out: Out<Address>, host: Address, flags: u32) -> Result {
    require(flags == 0, "the flags must be zero")?;
    let state = model().lock();
    match state.describe(call.device(&state)?, host) {
        Some((MemoryKind::Host | MemoryKind::Registration, ..)) => out.set(host),
        _ => Err(Reason::InvalidValue.violation("the memory is not pinned")),
    }
}

/// Gives the bounds of the allocation around an address.
pub fn address_range(call: &Call, start: Out<u64>, bytes: Out<u64>, address: Address) -> Result {
    let state = model().lock();
    let found = state.describe(call.device(&state)?, address);
    let (_, first, length) = found.ok_or(Reason::NotFound.expected("no allocation is there"))?;
    start.offer(first);
    bytes.offer(length);
    Ok(())
}
