//! Allocating and pinning.

use crate::devices::{self, Device, DeviceOrHost, storage};
use crate::report::{Failure, Result, or_say};
use crate::tool::{Caller, Scope};
use offload_rt::hal::lock;
use offload_rt::raw::{DevicePtr, Holder, HostPtr};
use offload_rt::{ErrorKind, MemoryKind};
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Mutex;

/// What has been allocated for the host itself, so that a bad free never reaches the C library.
static ON_HOST: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

#[inline(always)]
fn allocate(routine: &str, kind: MemoryKind, size: usize, device: c_int) -> usize {
    match or_say(routine, devices::by_number(device.into())) {
        Some(DeviceOrHost::Device(device)) => match Caller::if_reported() {
            None => allocate_on(device, routine, kind, size),
            Some(caller) => allocate_reported(caller, device, routine, kind, size),
        },
        Some(DeviceOrHost::Host) => allocate_on_host(size),
        None => 0,
    }
}

#[inline(always)]
fn allocate_on(device: &Device, routine: &str, kind: MemoryKind, size: usize) -> usize {
    let allocated = match storage::allocate(device, Holder::User, kind, size as u64) {
        // A null result says this already, so there is no message.
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(0),
        Err(error) => Err(error.into()),
        Ok(block) => Ok(block.0 as usize),
    };
    or_say(routine, allocated).unwrap_or(0)
}

#[cold]
fn allocate_reported(
    caller: Caller,
    device: &'static Device,
    routine: &str,
    kind: MemoryKind,
    size: usize,
) -> usize {
    let allocate = || allocate_on(device, routine, kind, size) as u64;
    if size == 0 {
        0
    } else {
        Scope::of_routine(caller, device).allocation(0, size, allocate) as usize
    }
}

#[inline(never)]
fn allocate_on_host(size: usize) -> usize {
    if size == 0 {
        return 0;
    }
    // SAFETY: `malloc` accepts any size.
    let block = unsafe { libc::malloc(size) }.expose_provenance();
    lock(&ON_HOST).insert(block);
    block
}

/// Takes memory of any kind.
#[inline(always)]
fn free(routine: &str, block: usize, number: c_int) {
    if block == 0 {
        return;
    }
    let freed = match devices::by_number(number.into()) {
        Ok(DeviceOrHost::Device(device)) => free_on(device, DevicePtr(block as u64)),
        Ok(DeviceOrHost::Host) => free_on_host(block),
        Err(why) => Err(why),
    };
    if let Err(why) = freed {
        or_say(routine, free_elsewhere(block, number, why));
    }
}

#[inline(always)]
fn free_on(device: &'static Device, block: DevicePtr) -> Result<()> {
    match Caller::if_reported() {
        None => storage::free(device, Holder::User, block),
        Some(caller) => free_reported(caller, device, block),
    }
}

/// A pointer that is no block of this device's is refused unreported.
#[cold]
fn free_reported(caller: Caller, device: &'static Device, block: DevicePtr) -> Result<()> {
    let free = || storage::free(device, Holder::User, block);
    match device.open()?.lookup(block).ok().filter(|found| found.base == block) {
        Some(found) => {
            Scope::of_routine(caller, device).deletion(block.0, found.size as usize, free)
        }
        None => free(),
    }
}

#[inline(never)]
fn free_on_host(block: usize) -> Result<()> {
    if !lock(&ON_HOST).remove(&block) {
        return Err(Failure::new(format_args!(
            "{block:#x} is not allocated for the host: it is foreign, or was freed already"
        )));
    }
    // SAFETY: it came from `malloc`, and has not been freed.
    unsafe { libc::free(with_exposed_provenance_mut(block)) };
    Ok(())
}

/// Host and shared memory belong to no one device, and libomp names whichever is the default by then.
#[cold]
fn free_elsewhere(block: usize, named: c_int, refusal: Failure) -> Result<()> {
    let pointer = DevicePtr(block as u64);
    let mut others = devices::numbered().filter(|device| device.number as c_int != named);
    let found = others.find_map(|owner| Some((owner, owner.if_open()?.lookup(pointer).ok()?)));
    match found.filter(|(_, found)| found.base == pointer && !found.imported) {
        Some((owner, found)) if found.kind == MemoryKind::Device => {
            Err(Failure::new(format_args!(
                "{block:#x} was allocated on device {}, and is left as it is",
                owner.number
            )))
        }
        Some((owner, _)) => free_on(owner, pointer),
        None => Err(refusal),
    }
}

macro_rules! allocators {
    ($($kind:ident $allocate:ident $free:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $allocate(size: usize, device: c_int) -> usize {
            allocate(stringify!($allocate), MemoryKind::$kind, size, device)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $free(block: usize, device: c_int) {
            free(stringify!($free), block, device);
        }

        versioned!($allocate $free);
    )*};
}

allocators! {
    Device omp_target_alloc omp_target_free;
    Device llvm_omp_target_alloc_device llvm_omp_target_free_device;
    Host llvm_omp_target_alloc_host llvm_omp_target_free_host;
    Shared llvm_omp_target_alloc_shared llvm_omp_target_free_shared;
}

/// Only a GPU's kernel has dynamic shared memory, so on the host this is null.
#[unsafe(no_mangle)]
extern "C" fn llvm_omp_target_dynamic_shared_alloc() -> usize {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn llvm_omp_target_lock_mem(start: *mut u8, size: usize, device: c_int) -> usize {
    let Some(start) = HostPtr::new(start).filter(|_| size > 0) else { return 0 };
    let pinned = devices::by_number(device.into()).and_then(|named| match named {
        // SAFETY: the caller keeps the bytes until it unlocks them.
        DeviceOrHost::Device(device) => Ok(unsafe { device.open()?.pin(start, size) }?.0 as usize),
        DeviceOrHost::Host => Ok(start.as_ptr().expose_provenance()),
    });
    or_say("llvm_omp_target_lock_mem", pinned).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn llvm_omp_target_unlock_mem(inside: *mut u8, device: c_int) {
    let Some(inside) = HostPtr::new(inside) else { return };
    let unpinned = devices::by_number(device.into()).and_then(|named| match named {
        DeviceOrHost::Device(device) => Ok(device.open()?.unpin(inside)?),
        DeviceOrHost::Host => Ok(()),
    });
    or_say("llvm_omp_target_unlock_mem", unpinned);
}

versioned!(llvm_omp_target_dynamic_shared_alloc llvm_omp_target_lock_mem llvm_omp_target_unlock_mem);
