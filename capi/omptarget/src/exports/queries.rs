//! Questions about devices and mappings, and associating pointers.

use super::status;
use crate::devices::{self, Device, DeviceOrHost, MAX_DEVICES};
use crate::loader;
use crate::report::{Failure, Result, or_say};
use crate::table::Owner;
use crate::tool::{Caller, DataOperation, Place, Scope};
use offload_rt::MemoryKind;
use offload_rt::raw::DevicePtr;
use std::ffi::{CStr, CString, c_char, c_int};
use std::io::Write;
use std::sync::OnceLock;

const INVALID_DEVICE: c_int = -2;
const HOST_UID: &CStr = c"HOST";

macro_rules! host_number {
    ($($name:ident)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name() -> c_int {
            devices::count() as c_int
        })*
        versioned!($($name)*);
    };
}

host_number!(omp_get_num_devices omp_get_initial_device omp_get_device_num);

fn uid(device: &Device) -> &'static CStr {
    static UIDS: [OnceLock<CString>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];
    UIDS[device.number].get_or_init(|| {
        let (backend, index) = device.selector.split_once(':').unwrap_or_default();
        let backend = if device.is_cpu() { std::env::consts::ARCH } else { backend };
        let own = device
            .properties
            .uuid
            .map_or(index.into(), |uuid| format!("{:032x}", u128::from_be_bytes(uuid)));
        CString::new(format!("{backend}-{own}")).unwrap_or_default()
    })
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_uid_from_device(device: c_int) -> *const c_char {
    match devices::by_number(device.into()) {
        Ok(DeviceOrHost::Device(device)) => uid(device).as_ptr(),
        Ok(DeviceOrHost::Host) => HOST_UID.as_ptr(),
        Err(_) => std::ptr::null(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_device_from_uid(text: *const c_char) -> c_int {
    // SAFETY: `omp.h` requires `text` to be a C string, and null is handled.
    let (text, host) = (unsafe { offload_rt::hal::c_text(text) }, devices::count());
    let number = devices::numbered().position(|device| Some(uid(device)) == text);
    number
        .or((text == Some(HOST_UID)).then_some(host))
        .map_or(INVALID_DEVICE, |number| number as c_int)
}

fn mapped(address: usize, device: c_int) -> Result<Option<u64>> {
    Ok(match devices::by_number(device.into())? {
        DeviceOrHost::Host => Some(address as u64),
        DeviceOrHost::Device(device) => {
            let table = &mut loader::ready_state(device)?.table;
            table.at(address).map(|key| table[key].translate(address))
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_is_present(address: usize, device: c_int) -> c_int {
    (address != 0 && or_say("omp_target_is_present", mapped(address, device)).flatten().is_some())
        .into()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_mapped_ptr(address: usize, device: c_int) -> u64 {
    mapped(address, device).ok().flatten().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_is_accessible(address: usize, size: usize, device: c_int) -> c_int {
    let is_visible = |device: &Device| {
        let found = device.if_open().and_then(|open| open.lookup(DevicePtr(address as u64)).ok());
        let end = (address as u64).saturating_add(size as u64);
        found.is_some_and(|found| {
            found.kind != MemoryKind::Device && end <= found.base.0 + found.size
        })
    };
    let answer = match devices::by_number(device.into()) {
        Ok(DeviceOrHost::Device(device)) => {
            let reaches_all = device.is_cpu() || device.properties.faults_on_host_memory;
            reaches_all || device.maps_in_place() || is_visible(device)
        }
        named => named.is_ok(),
    };
    (address != 0 && answer).into()
}

fn device_only(number: c_int) -> Result<&'static Device> {
    match devices::by_number(number.into())? {
        DeviceOrHost::Device(device) => Ok(device),
        DeviceOrHost::Host => Err(Failure::new("the host has no mappings")),
    }
}

fn report(
    operation: DataOperation,
    device: &'static Device,
    host: usize,
    target: u64,
    size: usize,
) {
    if let Some(caller) = Caller::if_reported() {
        let places = [Place::on_host(host), Place::on(device, target)];
        Scope::of_routine(caller, device).data_operation(operation, places, size, None, || ());
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_associate_ptr(
    host: usize,
    target: u64,
    size: usize,
    offset: u64,
    device: c_int,
) -> c_int {
    let associated = device_only(device).and_then(|device| {
        if host == 0 || target == 0 || size == 0 {
            return Err(Failure::new("it needs two pointers and a size"));
        }
        let target = target.wrapping_add(offset);
        let mut state = loader::ready_state(device)?;
        if let Err(key) = state.table.insert_permanent(host, size, target, Owner::User) {
            let other = &state.table[key];
            let is_same =
                (other.host.start, other.host.len(), other.device) == (host, size, target);
            return if is_same {
                Ok(())
            } else {
                Err(Failure::new(format_args!("the range overlaps {other}")))
            };
        }
        drop(state);
        report(DataOperation::Associate, device, host, target, size);
        Ok(())
    });
    status("omp_target_associate_ptr", associated)
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_disassociate_ptr(host: usize, device: c_int) -> c_int {
    let removed = device_only(device).and_then(|device| {
        let mut state = loader::ready_state(device)?;
        let table = &mut state.table;
        let key = table
            .at(host)
            .filter(|key| table[*key].host.start == host && table[*key].owner == Owner::User);
        match key {
            None => Err(Failure::new(format_args!("{host:#x} is not associated"))),
            Some(key) if table[key].counts[1].value > 0 => {
                Err(Failure::new("ompx_hold keeps the mapping"))
            }
            Some(key) => {
                let (target, size) = (table[key].device, table[key].host.len());
                table.remove(key);
                drop(state);
                report(DataOperation::Disassociate, device, host, target, size);
                Ok(())
            }
        }
    });
    status("omp_target_disassociate_ptr", removed)
}

/// The most `groupprivate` memory of a team. A CPU device has none, as under LLVM's library.
#[unsafe(no_mangle)]
extern "C" fn omp_get_gprivate_limit(device: c_int, access: c_int) -> usize {
    const CONTENTION_GROUP: c_int = 0;
    match or_say("omp_get_gprivate_limit", devices::by_number(device.into())) {
        Some(DeviceOrHost::Device(device)) if !device.is_cpu() && access == CONTENTION_GROUP => {
            device.properties.max_block_memory as usize
        }
        _ => 0,
    }
}

#[unsafe(no_mangle)]
extern "C" fn ompx_dump_mapping_tables() {
    for device in devices::numbered() {
        device.state().table.show(device.number);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_print_device_info(device: c_int) -> c_int {
    let Ok(DeviceOrHost::Device(device)) = devices::by_number(device.into()) else { return 0 };
    let text =
        format!("device {} is {}: {:#?}\n", device.number, device.selector, device.properties);
    std::io::stdout().write_all(text.as_bytes()).is_ok().into()
}

versioned! {
    omp_get_uid_from_device omp_get_device_from_uid omp_target_is_present omp_get_mapped_ptr
    omp_target_is_accessible omp_target_associate_ptr omp_target_disassociate_ptr
    omp_get_gprivate_limit ompx_dump_mapping_tables __tgt_print_device_info
}
