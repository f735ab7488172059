//! Calls that manage virtual memory. They need no current context.

use super::{Call, Vendor, context};
use crate::{Access, Address, GRANULARITY, Handle, In, Out, Reason, Result, State, model, require};

/// `CUmemLocation`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
struct Location {
    kind: u32,
    id: i32,
}

/// `CUmemAllocationProp`, whose layout HIP shares from version 6.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Properties {
    kind: u32,
    handle_kinds: u32,
    location: Location,
    windows_metadata: u64,
}

/// `CUmemAccessDesc`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    location: Location,
    flags: u32,
}

impl Location {
    fn device(self, state: &State) -> Result<usize> {
        require(self.kind == 1, "the location is not a device")?;
        state.device(self.id)
    }
}

impl Properties {
    fn device(self, state: &State) -> Result<usize> {
        require(self.kind == 1, "the allocation type is not pinned")?;
        require(self.handle_kinds <= 1 && self.windows_metadata == 0, "not a Linux handle type")?;
        self.location.device(state)
    }
}

/// Checks what all these calls share, and says whose addresses are meant.
fn begin(call: &Call, flags: u64) -> Result<usize> {
    if matches!(call.dialect.vendor, Vendor::Amd(..6)) {
        return Err(Reason::NotSupported.violation("HIP 5 reports no virtual memory management"));
    }
    require(flags == 0, "the flags must be zero")?;
    Ok(context::current().unwrap_or(0))
}

/// Gives the minimum or the recommended granularity.
pub fn granularity(call: &Call, out: Out<u64>, properties: In<Properties>, option: u32) -> Result {
    begin(call, 0)?;
    require(option <= 1, "the option is unknown")?;
    properties.get()?.device(&model().lock())?;
    out.set(GRANULARITY)
}

/// Reserves addresses, at the hint if that is free.
pub fn reserve(
    call: &Call,
    out: Out<u64>,
    bytes: u64,
    align: u64,
    hint: u64,
    flags: u64,
) -> Result {
    let space = begin(call, flags)?;
    require(hint.is_multiple_of(4096), "the hint is not aligned to a page")?;
    out.fill(|| model().lock().reserve_near(space, hint, bytes, align))
}

/// Gives reserved addresses back.
pub fn unreserve(call: &Call, address: Address, bytes: u64) -> Result {
    let (space, mut state) = (begin(call, 0)?, model().lock());
    call.check_usable(&state, space)?;
    state.unreserve(space, address, bytes)
}

/// Makes physical memory.
pub fn create(call: &Call, out: Out<Handle>, bytes: u64, of: In<Properties>, flags: u64) -> Result {
    begin(call, flags)?;
    let mut state = model().lock();
    let device = call.check_usable(&state, of.get()?.device(&state)?)?;
    out.fill(|| state.create_physical(device, bytes))
}

/// Gives physical memory's handle back.
pub fn release(call: &Call, handle: Handle) -> Result {
    begin(call, 0)?;
    let mut state = model().lock();
    let owner = state.release_physical(handle)?;
    call.check_usable(&state, owner).map(drop)
}

/// Maps physical memory.
pub fn map(
    call: &Call,
    at: Address,
    bytes: u64,
    offset: u64,
    handle: Handle,
    flags: u64,
) -> Result {
    let (space, mut state) = (begin(call, flags)?, model().lock());
    require(offset == 0, "the offset must be zero")?;
    call.check_usable(&state, state.physical_device(handle)?)?;
    state.map(space, at, bytes, handle)
}

/// Removes whole mappings, without waiting.
pub fn unmap(call: &Call, address: Address, bytes: u64) -> Result {
    let (space, mut state) = (begin(call, 0)?, model().lock());
    let mappings = state.mappings(space, address, bytes)?;
    require(!call.is_hip() || mappings.len() == 1, "HIP cannot unmap several mappings at once")?;
    let owner = state.unmap(space, &mappings)?;
    call.check_usable(&state, owner).map(drop)
}

/// Sets what devices may do with whole mappings.
///
/// # Safety
/// `grants` has `count` elements.
pub unsafe fn set_access(
    call: &Call,
    at: Address,
    bytes: u64,
    grants: In<Grant>,
    count: usize,
) -> Result {
    let (space, mut state) = (begin(call, 0)?, model().lock());
    require(count > 0, "no access is described")?;
    let mappings = state.mappings(space, at, bytes)?;
    for index in 0..count {
        // SAFETY: the caller guarantees that `grants` has `count` elements.
        let Grant { location, flags } = unsafe { grants.at(index) }?;
        let access = match flags {
            0 => Access::None,
            1 => Access::Read,
            3 => Access::Write,
            _ => return Err(Reason::InvalidValue.violation("the access flags are unknown")),
        };
        let user = call.check_usable(&state, location.device(&state)?)?;
        state.grant(space, &mappings, user, access);
    }
    Ok(())
}
