//! `omp_pause_resource`, which libomp passes on for devices.

use super::status;
use crate::cpu;
use crate::devices::{self, DeviceOrHost, idle};
use crate::host::libomp::{HARD_PAUSE, SOFT_PAUSE};
use crate::report::Failure;
use std::ffi::c_int;

/// What `omp_pause_resource_all` gives for the device.
const ALL_DEVICES: c_int = -11;

/// Gives idle memory back. Mappings and the program's blocks stay, even in a hard pause.
#[unsafe(no_mangle)]
extern "C" fn tgt_pause_resource(kind: c_int, device: c_int) -> c_int {
    let paused = match (kind, device) {
        (SOFT_PAUSE | HARD_PAUSE, ALL_DEVICES) => {
            // libomp is about to shut down, which it does only if it has no other initial thread.
            if kind == HARD_PAUSE {
                cpu::end_idle_threads();
            }
            devices::numbered().try_for_each(idle::give_back)
        }
        (SOFT_PAUSE | HARD_PAUSE, _) => {
            devices::by_number(device.into()).and_then(|named| match named {
                DeviceOrHost::Device(device) => idle::give_back(device),
                DeviceOrHost::Host => Ok(()),
            })
        }
        _ => Err(Failure::new(format_args!("{kind} is no kind of pause"))),
    };
    status("omp_pause_resource", paused)
}

versioned!(tgt_pause_resource);
