//! The one driver: its start, its version and its extensions.

use crate::code::{
    INVALID_ENUMERATION, INVALID_NULL_HANDLE, UNINITIALIZED, check_known, require_or,
};
use crate::structure::{Body, Tagged, enumerate, padded, structures};
use offload_sim::{Handle, Out, Reason, Result, model};
use std::sync::atomic::{AtomicU32, Ordering};

const DRIVER: Handle = 0x1000;
const GPU: u32 = 1;

/// The process that initialised, as a forked child must do so again. Stores release the model's
/// set-up to the loads that acquire.
static INITIALIZED_IN: AtomicU32 = AtomicU32::new(0);

structures! {
    Kinds = 0x2_0021 { flags: u32 }
    Properties = 0x1 { uuid: [u8; 16], version: u32 }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    name: [u8; 256],
    version: u32,
}

pub(crate) const fn version_one(minor: u32) -> u32 {
    1 << 16 | minor
}

pub(crate) fn minor_version() -> u32 {
    model().lock().settings.level_zero_version
}

/// Intel's driver has had in-order lists since 23.43, long before it reported API version 1.7.
pub(crate) fn has_in_order_lists() -> bool {
    minor_version() >= 7 || build() >= 27_642
}

/// Whether an immediate list can run regular ones.
pub(crate) fn can_append_lists() -> bool {
    minor_version() >= 9
}

fn build() -> u32 {
    model().lock().settings.intel_build
}

pub(crate) fn check(driver: Handle) -> Result {
    require_or(driver == DRIVER, INVALID_NULL_HANDLE, "this is not the driver's handle")
}

pub(crate) fn check_initialized() -> Result {
    let is_initialized = INITIALIZED_IN.load(Ordering::Acquire) == std::process::id();
    require_or(is_initialized, UNINITIALIZED, "this process has not initialised the driver")
}

pub(crate) fn initialize(flags: u32) -> Result {
    check_known(flags, 3)?;
    let mut state = model().lock();
    let devices = state.settings.devices;
    if devices == 0 || (flags != 0 && flags & GPU == 0) {
        return Err(Reason::NoDevice.expected("there is no device of this kind"));
    }
    state.settings.shared_fate = true;
    // Peers need no enabling here. Pairs that are enabled already, or are no pairs, are refused.
    for pair in 0..devices * devices {
        _ = state.enable_peer(pair / devices, pair % devices);
    }
    drop(state);
    model().prepare_for_exit();
    INITIALIZED_IN.store(std::process::id(), Ordering::Release);
    Ok(())
}

/// # Safety
/// `out` is null or has `count` elements.
pub(crate) unsafe fn initialize_and_get(
    count: Option<&mut u32>,
    out: Out<Handle>,
    kinds: Tagged<Kinds>,
) -> Result {
    if minor_version() < 10 {
        return Err(Reason::NotInitialized.expected("the driver is older than this call"));
    }
    let flags = kinds.read()?.flags;
    require_or(flags != 0, INVALID_ENUMERATION, "no kind of driver is asked for")?;
    let drivers: &[_] = if flags & GPU == 0 { &[] } else { initialize(GPU).map(|()| &[DRIVER])? };
    // SAFETY: the caller guarantees that `out` is null or has `count` elements.
    unsafe { enumerate(count, out, drivers) }
}

/// # Safety
/// `out` is null or has `count` elements.
pub(crate) unsafe fn get(count: Option<&mut u32>, out: Out<Handle>) -> Result {
    // SAFETY: the caller guarantees that `out` is null or has `count` elements.
    unsafe { enumerate(count, out, &[DRIVER]) }
}

pub(crate) fn version(driver: Handle, out: Out<u32>) -> Result {
    check(driver)?;
    out.set(version_one(minor_version()))
}

pub(crate) fn properties(driver: Handle, out: Tagged<Properties>) -> Result {
    check(driver)?;
    // A loader that serves several drivers chains a question of its own here.
    out.write_head(
        Properties::TYPE,
        Properties { uuid: padded("offload-sim-ze"), version: 0x0103_0000 + build() },
    )
}

/// # Safety
/// `out` is null or has `count` elements.
pub(crate) unsafe fn extensions(
    driver: Handle,
    count: Option<&mut u32>,
    out: Out<Extension>,
) -> Result {
    check(driver)?;
    let extension = |name| Extension { name: padded(name), version: version_one(0) };
    let mut extensions = vec![extension("ZE_experimental_relaxed_allocation_limits")];
    if can_append_lists() {
        extensions.push(extension("ZE_experimental_immediate_command_list_append"));
    }
    // SAFETY: the caller guarantees that `out` is null or has `count` elements.
    unsafe { enumerate(count, out, &extensions) }
}
