//! Doing the dynamic loader's part of a device's first use ahead of time.
//!
//! `dlopen` holds the loader's lock while a plugin's constructors run. If they wait for another thread
//! that offloads, that thread can load nothing. So all that needs the lock is done before they run:
//!
//! | What | When |
//! |---|---|
//! | libomp starts | the first image registers |
//! | images are loaded on the CPU devices, without their constructors | any plugin is opened |
//! | libomp is given the functions of ours that it looks up | likewise |
//! | the drivers that images need start | a plugin is opened that has an image, or links to code with one |
//!
//! Drivers wait longer because programs choose their GPU in the environment after `MPI_Init` has opened plugins.

use super::exit;
use super::load::{is_loading, load_ahead};
use crate::devices;
use crate::host::{interpose, libomp, libraries, process, threads};
use crate::registry::{self, Unit};
use crate::tool;
use offload_rt::hal::lock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Mutex, OnceLock};

/// Past this many units, they are loaded ahead only on the first CPU device. Each
/// load takes several of the process's memory mappings, which are limited.
const MANY_UNITS: usize = 256;

/// The registry's generation that is loaded ahead. The loader's lock orders its uses, hence Relaxed.
static LOADED: AtomicU64 = AtomicU64::new(registry::FIRST_GENERATION);
/// The process in which our locks can be taken. It orders nothing, hence Relaxed.
static PROCESS: AtomicU32 = AtomicU32::new(0);
/// The biases of the libraries that came with the program, whose constructors run under no lock.
static LINKED: OnceLock<Vec<usize>> = OnceLock::new();

/// libomp opens libraries as it starts. Starting it from a plugin could deadlock with a thread that is
/// doing so, so it starts before `main`, as it does under LLVM's library.
pub(crate) fn start_libomp() {
    /// A thread that was using a device may have held our locks at the fork.
    extern "C" fn in_child() {
        if !devices::have_been_counted() {
            PROCESS.store(std::process::id(), Relaxed);
        }
    }
    if PROCESS.compare_exchange(0, std::process::id(), Relaxed, Relaxed).is_ok() {
        interpose::hide_end_of_main_thread();
        interpose::answer_lookups_if_ahead_of_libomp();
        libomp::start();
        tool::connect();
        // SAFETY: the handler does not unwind. It comes after libomp's, which opens libraries.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

pub(crate) fn after_registration(unit: &Unit) {
    if !unit.stays_loaded() && process::innermost_of(&[c"dlopen", c"dlmopen"]).is_some() {
        return load();
    }
    LINKED.get_or_init(|| {
        let mut biases = Vec::new();
        libraries::for_each(|library| biases.push(library.bias));
        biases
    });
}

/// Called by each library, before its constructors.
pub(crate) fn before_constructors() {
    let is_done = LOADED.load(Relaxed) == registry::generation();
    if is_done || is_loading() || PROCESS.load(Relaxed) != std::process::id() {
        return;
    }
    let Some(caller) = process::outside_caller() else { return };
    let Some(bias) = libraries::bias_at(caller) else { return };
    let is_linked = LINKED.get().is_some_and(|linked| linked.contains(&bias));
    if !is_linked && (!devices::need_a_driver() || links_to_a_unit(caller)) {
        load();
    }
}

fn load() {
    let generation = registry::generation();
    // Counting starts the drivers. A GPU's images do not go through the loader, and wait for its first use.
    devices::count();
    if devices::numbered().any(|device| !device.is_cpu()) {
        threads::prepare_standard_threads();
    }
    interpose::answer_lookups();
    exit::watch_handlers();
    let units = registry::units();
    let most = if units.len() > MANY_UNITS { 1 } else { usize::MAX };
    for device in devices::numbered().filter(|device| device.is_cpu()).take(most) {
        load_ahead(device, &units);
    }
    LOADED.store(generation, Relaxed);
}

/// Whether the library at this address calls a unit or us by name, itself or through other libraries.
fn links_to_a_unit(plugin: usize) -> bool {
    /// The biases of the libraries that were followed before, so that each is searched once.
    static FOLLOWED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let units = Vec::from_iter(
        registry::units().iter().filter_map(|unit| libraries::bias_at(unit.descriptor)),
    );
    let own = libraries::own_bias();
    let (mut callers, mut followed) = (vec![plugin], lock(&FOLLOWED));
    while let Some(caller) = callers.pop() {
        // The names are copied, since the loader cannot be asked while it lists the libraries.
        let imports = libraries::at(caller, |library| {
            let imports = library.relocations().filter(|relocation| relocation.is_import);
            Vec::from_iter(imports.map(|import| (import.name.to_owned(), import.has_version)))
        });
        for (name, has_version) in imports.unwrap_or_default() {
            let Some(address) = process::global_symbol(&name) else { continue };
            let Some(owner) = libraries::bias_at(address) else { continue };
            // A program may stand in for `malloc` and the like, which a driver's libraries call too.
            // Those names have versions, and a program's own have none.
            if has_version && Some(owner) != own {
                continue;
            }
            if Some(owner) == own || units.contains(&owner) {
                return true;
            }
            if !followed.contains(&owner) {
                followed.push(owner);
                callers.push(address);
            }
        }
    }
    false
}
