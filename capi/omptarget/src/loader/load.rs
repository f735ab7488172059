//! Loading the units that a device lacks, at the device's next use.

use super::prepare::{RunConstructors, prepare};
use super::{exit, unload};
use crate::devices::{Device, Global, PreparedUnit, State};
use crate::registry::{self, Unit};
use crate::report::{Failure, Result};
use crate::table::Owner;
use crate::tool;
use offload_rt::raw::BiasedGuard;
use std::cell::Cell;
use std::sync::Arc;

thread_local! {
    /// An image's constructors may call the library, which must not then start to load again.
    static IS_LOADING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn is_loading() -> bool {
    IS_LOADING.get()
}

/// Takes the device's lock, once every registered unit is loaded on it.
#[inline]
pub(crate) fn ready_state(device: &'static Device) -> Result<BiasedGuard<'static, State>> {
    if device.load_lock.loaded_generation() != registry::generation() {
        load_new_units(device)?;
        exit::watch_handlers();
    }
    Ok(device.state())
}

#[cold]
fn load_new_units(device: &'static Device) -> Result<()> {
    if IS_LOADING.replace(true) {
        return Ok(());
    }
    device.load_lock.acquire();
    let generation = registry::generation();
    let result = registry::units().iter().try_for_each(|unit| {
        load(device, unit).map_err(|why| {
            Failure::new(format_args!(
                "the image in {} is refused by {}: {why}",
                unit.file, device.selector
            ))
        })
    });
    if result.is_ok() {
        device.load_lock.note_loaded(generation);
    }
    device.load_lock.release();
    IS_LOADING.set(false);
    result
}

/// Does all that needs the dynamic loader for this CPU device. It waits for no thread that is
/// loading, which may be waiting for the dynamic loader's lock. An error shows at the first use.
pub(super) fn load_ahead(device: &Device, units: &[Arc<Unit>]) {
    let was_loading = IS_LOADING.replace(true);
    for unit in units {
        let is_wanted = |state: &State| {
            !state.units.contains_key(&unit.id)
                && !state.ahead.contains_key(&unit.id)
                && unit.is_registered()
        };
        if !is_wanted(&device.state()) {
            continue;
        }
        let Ok(prepared) = prepare(device, unit, RunConstructors::AtFirstUse) else { continue };
        let mut state = device.state();
        if is_wanted(&state) {
            state.ahead.insert(unit.id, prepared);
        }
    }
    // Nobody need wait any longer for a thread that is loading what is here now.
    device.load_lock.release();
    IS_LOADING.set(was_loading);
}

fn load(device: &'static Device, unit: &Unit) -> Result<()> {
    let mut state = device.state();
    if state.units.contains_key(&unit.id) {
        return Ok(());
    }
    let ahead = state.ahead.remove(&unit.id);
    drop(state);
    let PreparedUnit { loaded, image, constructors, kernels, globals } = match ahead {
        Some(prepared) => prepared,
        None => prepare(device, unit, RunConstructors::Now)?,
    };
    if let Some(constructors) = constructors {
        // SAFETY: the code is the program's own, and `loaded` keeps it loaded.
        unsafe { constructors.run() };
    }
    let mut state = device.state();
    if !unit.is_registered() || state.units.contains_key(&unit.id) {
        drop(state);
        return unload::discard(device, loaded);
    }
    state.units.insert(unit.id, loaded);
    // Two units may share a region or a global, and the first one's copy counts.
    for (key, kernel) in kernels {
        state.kernels.entry(key).or_insert(kernel);
    }
    for Global { host, size, device: address } in globals {
        let _ = state.table.insert_permanent(host, size, address, Owner::Unit(unit.id));
    }
    drop(state);
    if tool::is_attached() && !image.is_empty() {
        tool::report_load(device, unit, image);
    }
    Ok(())
}
