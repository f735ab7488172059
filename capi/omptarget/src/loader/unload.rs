//! Taking a unit off the devices.

use super::{exit, gpu_runtime};
use crate::devices::{self, Device, DeviceQueue, LoadedUnit, QueueIndex, storage};
use crate::gpu::InitFiniKernel;
use crate::registry::{self, Unit};
use crate::report::{Result, or_say};
use offload_rt::raw::{Holder, Module};

/// Called by a unit's own hook, which runs both in `dlclose` and at exit.
pub(crate) fn unregister(descriptor: usize) {
    let Some(unit) = registry::find(descriptor) else { return };
    if !unit.stays_loaded() {
        exit::pin_libraries_if_exiting();
    }
    // Asked again, since the unit may have been pinned just now.
    if unit.stays_loaded() {
        for device in devices::numbered() {
            end_at_exit(device, &unit);
        }
        return;
    }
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
    let (module, destructors) = (loaded.module.clone(), loaded.destructors.take());
    drop(state);
    // The driver may have shut down already.
    let _ = run_destructors(device, module.as_ref(), destructors);
}

pub(super) fn discard(device: &Device, loaded: LoadedUnit) -> Result<()> {
    let LoadedUnit { module, destructors, blocks } = loaded;
    let destroyed = run_destructors(device, module.as_ref(), destructors);
    for block in blocks {
        storage::free(device, Holder::Runtime, block)?;
    }
    destroyed
}

fn run_destructors(
    device: &Device,
    module: Option<&Module>,
    destructors: Option<InitFiniKernel>,
) -> Result<()> {
    let (Some(module), Some(destructors)) = (module, destructors) else { return Ok(()) };
    gpu_runtime::run(DeviceQueue::new(device, QueueIndex::of_thread)?, module, &destructors)
}
