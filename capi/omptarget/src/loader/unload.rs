//! Taking a unit off the devices.

use super::{exit, gpu_runtime};
use crate::devices::{self, Device, DeviceQueue, LoadedUnit, QueueIndex, storage};
use crate::registry::{self, Unit};
use crate::report::{Result, or_say};
use crate::tool;
use offload_rt::raw::Holder;

/// Called by a unit's own hook, which runs both in `dlclose` and at exit.
pub(crate) fn unregister(descriptor: usize) {
    let Some(unit) = registry::find(descriptor) else { return };
    if !unit.stays_loaded() {
        exit::pin_libraries_if_exiting();
    }
    // Asked again, since the unit may have been pinned just now.
    let is_exiting = unit.stays_loaded();
    if is_exiting {
        unit.note_exit();
        devices::numbered().for_each(|device| end_at_exit(device, &unit));
    } else {
        unload(&unit);
    }
    // libomp ends the tool from its own destructor, which may run before any of ours.
    if tool::is_attached() && registry::have_all_ended() {
        tool::finalize_devices();
        if is_exiting {
            tool::disconnect();
        }
    }
}

fn unload(unit: &Unit) {
    unit.withdraw();
    for device in devices::numbered() {
        let mut state = device.state();
        let loaded = state.units.remove(&unit.id).unwrap_or_default();
        let unused = state.ahead.remove(&unit.id);
        let kernels = Vec::from_iter(state.kernels.extract_if(|_, kernel| kernel.unit == unit.id));
        state.table.remove_unit(unit.id);
        // Dropping these may unload an image, which must not happen under the lock.
        drop(state);
        drop((kernels, unused));
        or_say(&unit.file, discard(device, loaded));
    }
}

/// The image stays loaded, since destructors that run later may still use the device.
fn end_at_exit(device: &Device, unit: &Unit) {
    let Some(mut state) = device.state_at_exit() else { return };
    let Some(loaded) = state.units.get_mut(&unit.id) else { return };
    let (module, server) = (loaded.module.clone(), loaded.server.clone());
    let ending =
        LoadedUnit { module, server, destructors: loaded.destructors.take(), blocks: Vec::new() };
    drop(state);
    // A forked child has no use of its parent's GPUs.
    if device.is_of_this_process() {
        or_say(
            &format!("the destructors of {} on {}", unit.file, device.selector),
            run_destructors(device, &ending),
        );
    }
}

pub(super) fn discard(device: &Device, loaded: LoadedUnit) -> Result<()> {
    let destroyed = run_destructors(device, &loaded);
    for block in loaded.blocks {
        storage::free(device, Holder::Runtime, block)?;
    }
    destroyed
}

fn run_destructors(device: &Device, loaded: &LoadedUnit) -> Result<()> {
    let (Some(module), Some(destructors)) = (&loaded.module, &loaded.destructors) else {
        return Ok(());
    };
    let queue = DeviceQueue::new(device, QueueIndex::of_thread)?;
    gpu_runtime::run(queue, module, loaded.server.as_ref(), destructors)
}
