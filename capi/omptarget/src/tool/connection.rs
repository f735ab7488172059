//! The link to libomp, through which a tool's callbacks are found.

use crate::host::libomp;
use crate::settings;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// It is set before any construct runs, and the functions are published by their cell. Hence Relaxed.
static IS_ATTACHED: AtomicBool = AtomicBool::new(false);
static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

/// An `ompt_data_t`, whose word is the tool's.
pub(super) type Data = *mut u64;
pub(super) type Lookup = unsafe extern "C" fn(*const c_char) -> *const c_void;

/// What libomp offers to this library.
pub(super) struct Functions {
    callback: unsafe extern "C" fn(c_int, *mut *const c_void) -> c_int,
    pub(super) task_data: extern "C" fn() -> Data,
    pub(super) target_task_data: extern "C" fn() -> Data,
}

/// We look like a tool to libomp, which starts and ends us with the real one.
#[repr(C)]
struct Client {
    initialize: unsafe extern "C" fn(Lookup, c_int, Data) -> c_int,
    finalize: extern "C" fn(Data),
    data: u64,
}

#[inline(always)]
pub(crate) fn is_attached() -> bool {
    IS_ATTACHED.load(Relaxed)
}

/// libomp calls back only if it has a tool. One that was built without OMPT has no such function.
pub(crate) fn connect() {
    static CLIENT: Client = Client { initialize, finalize, data: 0 };
    if let Some(address) = libomp::symbol(c"ompt_libomp_connect") {
        // SAFETY: this is the function's type, and libomp only reads the client.
        unsafe {
            std::mem::transmute::<*mut c_void, unsafe extern "C" fn(&Client)>(address)(&CLIENT)
        };
    }
}

/// Nothing is reported from now on.
pub(crate) fn disconnect() {
    IS_ATTACHED.store(false, Relaxed);
}

unsafe extern "C" fn initialize(lookup: Lookup, _initial_device: c_int, _: Data) -> c_int {
    /// # Safety
    /// `F` is the type of libomp's function of this name.
    unsafe fn find<F: Copy>(lookup: Lookup, name: &CStr) -> Option<F> {
        // SAFETY: the name is a C string, and the caller guarantees the type of a pointer that is not null.
        unsafe {
            Some(lookup(name.as_ptr()))
                .filter(|it| !it.is_null())
                .map(|it| std::mem::transmute_copy(&it))
        }
    }
    // SAFETY: each field has the type that libomp gives the function of that name.
    let found = || unsafe {
        Some(Functions {
            callback: find(lookup, c"ompt_get_callback")?,
            task_data: find(lookup, c"ompt_get_task_data")?,
            target_task_data: find(lookup, c"ompt_get_target_task_data")?,
        })
    };
    let Some(found) = found() else { return 0 };
    FUNCTIONS.get_or_init(|| found);
    settings::watch_mappings();
    IS_ATTACHED.store(true, Relaxed);
    1
}

extern "C" fn finalize(_: Data) {
    disconnect();
}

pub(super) fn functions() -> &'static Functions {
    FUNCTIONS.get().expect("a tool is reported to only once it is attached")
}

/// Declares a function for each callback, which gives it if the tool has it registered now.
macro_rules! callbacks {
    ($($name:ident = $number:literal ($($parameter:ty),*);)*) => {$(
        pub(super) fn $name() -> Option<unsafe extern "C" fn($($parameter),*)> {
            let mut callback = std::ptr::null();
            // SAFETY: libomp writes the callback of this number, whose type the specification gives.
            unsafe {
                (functions().callback)($number, &raw mut callback);
                std::mem::transmute::<*const c_void, Option<unsafe extern "C" fn($($parameter),*)>>(callback)
            }
        }
    )*};
}

// Addresses that are only passed on are `usize`.
callbacks! {
    on_target = 8 (c_int, c_int, c_int, Data, u64, usize);
    on_data_operation = 9 (u64, u64, c_int, usize, c_int, usize, c_int, usize, usize);
    on_submit = 10 (u64, u64, c_uint);
    on_device_initialize = 12 (c_int, *const c_char, *const c_void, Lookup, *const c_char);
    on_device_finalize = 13 (c_int);
    on_device_load = 14 (c_int, *const c_char, i64, usize, usize, usize, usize, u64);
    on_target_emi = 33 (c_int, c_int, c_int, Data, Data, Data, usize);
    on_data_operation_emi = 34 (c_int, Data, Data, *mut u64, c_int, usize, c_int, usize, c_int, usize, usize);
    on_submit_emi = 35 (c_int, Data, *mut u64, c_uint);
}
