//! Start and end.

use crate::abi::{Descriptor, Entry};
use crate::{devices, loader, registry, settings};

#[unsafe(no_mangle)]
extern "C" fn __tgt_register_lib(descriptor: Option<&Descriptor>) {
    // SAFETY: the descriptor is the compiler's.
    let unit = descriptor.and_then(|descriptor| unsafe { registry::register(descriptor) });
    if unit.is_some_and(|unit| !unit.stays_loaded()) {
        loader::load_ahead_if_in_dlopen();
    }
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

versioned! {
    __tgt_register_lib __tgt_unregister_lib __tgt_register_requires __tgt_rtl_init __tgt_rtl_deinit
    __tgt_init_all_rtls __tgt_set_info_flag
}
