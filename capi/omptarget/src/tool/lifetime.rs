//! Telling a tool of a device's first use, of the images that are loaded on it, and of its end.

use super::tracer::Tracer;
use super::{connection, entry_points};
use crate::devices::{self, Device, MAX_DEVICES};
use crate::registry::Unit;
use offload_rt::hal::lock;
use std::ffi::{CString, c_int};
use std::ops::Range;
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

/// `ompt_addr_none`.
const UNKNOWN_ADDRESS: usize = usize::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unknown,
    /// This thread is in the tool's callback, and others wait for it to set up its trace.
    Initializing(libc::pthread_t),
    Initialized,
}

static PHASES: Mutex<[Phase; MAX_DEVICES]> = Mutex::new([Phase::Unknown; MAX_DEVICES]);
static INITIALIZED: Condvar = Condvar::new();

/// Tells the tool of the device, unless that has been done.
pub(super) fn initialize(device: &'static Device) {
    /// A tool may keep the pointer.
    static NAMES: [OnceLock<CString>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];
    // SAFETY: the call takes no arguments and cannot fail.
    let (number, thread) = (device.number, unsafe { libc::pthread_self() });
    let is_anothers = |phases: &mut [Phase; MAX_DEVICES]| matches!(phases[number], Phase::Initializing(other) if other != thread);
    let mut phases =
        INITIALIZED.wait_while(lock(&PHASES), is_anothers).unwrap_or_else(PoisonError::into_inner);
    if phases[number] != Phase::Unknown {
        return;
    }
    phases[number] = Phase::Initializing(thread);
    drop(phases);
    if let Some(callback) = connection::on_device_initialize() {
        let name = NAMES[number]
            .get_or_init(|| CString::new(&*device.properties.architecture).unwrap_or_default());
        let handle = std::ptr::from_ref(Tracer::of(device)).cast();
        // SAFETY: the tool has registered the callback, and the pointers last as long as the process.
        unsafe {
            callback(number as c_int, name.as_ptr(), handle, entry_points::lookup, std::ptr::null())
        };
    }
    lock(&PHASES)[number] = Phase::Initialized;
    INITIALIZED.notify_all();
}

/// `image` is where the code that has been loaded lies in the unit's memory.
#[cold]
pub(crate) fn report_load(device: &'static Device, unit: &Unit, image: Range<usize>) {
    initialize(device);
    if let Some(callback) = connection::on_device_load() {
        let (number, file, offset) = (device.number as c_int, unit.path.as_ptr(), -1);
        // SAFETY: the tool has registered the callback, and the path is a C string.
        unsafe {
            callback(
                number,
                file,
                offset,
                UNKNOWN_ADDRESS,
                image.len(),
                image.start,
                UNKNOWN_ADDRESS,
                unit.id,
            )
        };
    }
}

/// Gives the tool the rest of each trace, and tells it that the devices are done with.
#[cold]
pub(crate) fn finalize_devices() {
    for device in devices::numbered() {
        let phase = std::mem::replace(&mut lock(&PHASES)[device.number], Phase::Unknown);
        if phase == Phase::Unknown {
            continue;
        }
        Tracer::of(device).stop();
        if let Some(callback) = connection::on_device_finalize() {
            // SAFETY: the tool has registered the callback.
            unsafe { callback(device.number as c_int) };
        }
    }
}
