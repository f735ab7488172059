//! What a program calls as it starts and ends, and a library as it is opened and closed.

use crate::abi::{Descriptor, Entry};
use crate::loader::{self, ahead, exit};
use crate::rpc::callbacks::{self, Callback};
use crate::{devices, registry, settings};

#[unsafe(no_mangle)]
extern "C" fn __tgt_register_lib(descriptor: Option<&Descriptor>) {
    ahead::start_libomp();
    let Some(descriptor) = descriptor else { return };
    // SAFETY: compiled code passes its own descriptor, and unregisters it before it is unloaded.
    let Some(unit) = (unsafe { registry::register(descriptor) }) else { return };
    if !unit.stays_loaded() {
        exit::watch_main_thread();
    }
    exit::start_drivers_for_destructors(&unit);
    devices::rank::choose_default_device();
    ahead::after_registration(&unit);
}

/// The C library's start-up code in every library calls this before the library's constructors, if
/// anyone defines it. A program that is built for `gprof` has its own, which comes first.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    ahead::before_constructors();
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_unregister_lib(descriptor: usize) {
    loader::unregister(descriptor);
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_register_requires(flags: u64) {
    if flags & Entry::UNIFIED_SHARED_MEMORY != 0 {
        registry::require_unified_memory();
    }
}

/// The library starts at first use and is never torn down, so there is nothing to count.
#[unsafe(no_mangle)]
extern "C" fn __tgt_rtl_init() {}

#[unsafe(no_mangle)]
extern "C" fn __tgt_rtl_deinit() {}

#[unsafe(no_mangle)]
extern "C" fn __tgt_init_all_rtls() {
    devices::offer_all();
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_set_info_flag(topics: u32) {
    settings::set_topics(topics);
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_register_rpc_callback(callback: Option<Callback>) {
    if let Some(callback) = callback {
        callbacks::register(callback);
    }
}

versioned! {
    __tgt_register_lib __tgt_unregister_lib __tgt_register_requires __tgt_rtl_init __tgt_rtl_deinit
    __tgt_init_all_rtls __tgt_set_info_flag __tgt_register_rpc_callback __gmon_start__
}
