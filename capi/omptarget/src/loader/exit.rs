//! Telling the process's exit from a `dlclose`, since both run a library's hook that unregisters it.
//!
//! Libraries are pinned at exit, because later handlers and destructors may still use them.

use crate::devices;
use crate::gpu::{InitFiniKernel, Phase};
use crate::host::process;
use crate::image::{self, Family, Target};
use crate::registry::{self, Unit};
use std::ffi::{c_int, c_void};
use std::sync::Once;

extern "C" fn pin_libraries() {
    for unit in registry::units() {
        unit.pin();
    }
}

/// A driver shuts down in an exit handler, and those run in reverse. So one that must outlast a unit's
/// hook, to run its destructor kernel, has to start before the unit registers that hook.
pub(crate) fn start_drivers_for_destructors(unit: &Unit) {
    let has_destructors = |Target { family, .. }, code: &[u8]| {
        family != Family::Cpu
            && image::parse(code)
                .is_ok_and(|elf| InitFiniKernel::find(family, &elf, Phase::Fini).is_some())
    };
    for (target, ..) in unit.images(has_destructors) {
        devices::start_driver(target.family);
    }
}

/// Called from a library's hook. Most hooks are run by `exit` itself, on whichever thread.
pub(super) fn pin_libraries_if_exiting() {
    if process::innermost_of(&[c"exit", c"__cxa_finalize"]) == Some(c"exit") {
        pin_libraries();
    }
}

/// Hooks that were registered before `main` are run by the loader, just as in a `dlclose`. A later
/// handler runs before them, so one is added if any unit could still be unloaded.
pub(super) fn watch_handlers() {
    if registry::units().iter().any(|unit| !unit.stays_loaded()) {
        // SAFETY: the handler does not unwind, and this library is never unloaded.
        unsafe { libc::atexit(pin_libraries) };
    }
}

/// Covers those hooks too if the main thread exits, since its thread-locals go before any handler runs.
pub(crate) fn watch_main_thread() {
    type Register =
        unsafe extern "C" fn(extern "C" fn(*mut c_void), *mut c_void, *const Once) -> c_int;
    extern "C" fn at_exit(_: *mut c_void) {
        pin_libraries();
    }
    static WATCHING: Once = Once::new();
    if WATCHING.is_completed() || !process::is_main_thread() {
        return;
    }
    // SAFETY: `Register` is the type of the C library's function. Its last argument is any address in this
    // library. Our own stand-in for it would not do, since `exit` does not run a key's destructor.
    unsafe {
        let register = libc::dlsym(libc::RTLD_DEFAULT, c"__cxa_thread_atexit_impl".as_ptr());
        if !register.is_null() {
            let register = std::mem::transmute::<*mut c_void, Register>(register);
            WATCHING.call_once(|| _ = register(at_exit, std::ptr::null_mut(), &raw const WATCHING));
        }
    }
}
