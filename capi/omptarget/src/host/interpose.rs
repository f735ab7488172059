//! Stepping between libomp and a function that it calls. Exporting the name would not do, since
//! programs list libomp before us.

use super::{libomp, libraries, process};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

/// The names that libomp's routines look for in this library at every call. It lacks some.
const LOOKED_UP: [&CStr; 10] = [
    c"__tgt_get_num_devices",
    c"omp_get_num_devices",
    c"tgt_pause_resource",
    c"omp_get_num_interop_properties",
    c"omp_get_interop_int",
    c"omp_get_interop_ptr",
    c"omp_get_interop_str",
    c"omp_get_interop_name",
    c"omp_get_interop_type_desc",
    c"omp_get_interop_rc_desc",
];

/// Sends libomp's calls of the function `name` to `replacement`. Calls that do not go through its
/// global offset table stay as they are.
///
/// # Safety
/// `replacement` is a function of the same type as `name`, and is never unloaded.
pub(crate) unsafe fn redirect(name: &CStr, replacement: usize) {
    libraries::at(libomp::get().pause_host as usize, |library| {
        for relocation in library.relocations().filter(|relocation| relocation.name == name) {
            // SAFETY: the slot is this library's, and the caller guarantees the replacement's type.
            unsafe { library.store(relocation.slot, replacement) };
        }
    });
}

/// Spares `omp_get_num_devices` and the like their `dlsym`, which takes the dynamic loader's lock.
pub(crate) fn answer_lookups() {
    static ADDRESSES: OnceLock<[Option<usize>; LOOKED_UP.len()]> = OnceLock::new();
    unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
        // SAFETY: libomp passes a C string.
        let wanted = unsafe { CStr::from_ptr(name) };
        let index = LOOKED_UP.iter().position(|known| *known == wanted);
        match index.and_then(|index| Some(ADDRESSES.get()?[index])) {
            Some(address) => std::ptr::with_exposed_provenance_mut(address.unwrap_or(0)),
            // SAFETY: the arguments are libomp's own for this function.
            None => unsafe { libc::dlsym(handle, name) },
        }
    }
    if ADDRESSES.get().is_none() && ADDRESSES.set(LOOKED_UP.map(process::own_symbol)).is_ok() {
        // SAFETY: the replacement has the original's type, and this library is never unloaded.
        unsafe { redirect(c"dlsym", dlsym as *const () as usize) };
    }
}

/// libomp looks for us only in the libraries after itself. So if we come first, as with `LD_PRELOAD`,
/// it would count no devices.
pub(crate) fn answer_lookups_if_ahead_of_libomp() {
    let (ours, libomps) = (redirect as *const () as usize, libomp::get().pause_host as usize);
    let first = libraries::find_map(|it| [ours, libomps].into_iter().find(|at| it.contains(*at)));
    if first == Some(ours) {
        answer_lookups();
    }
}

/// Keeps libomp from hearing that the main thread has ended. It takes the thread that starts it for
/// one of its own, and whenever one of those ends, it crashes at the next `nowait` region.
///
/// It must come before libomp starts, which makes its key for thread-specific data.
pub(crate) fn hide_end_of_main_thread() {
    type Destructor = unsafe extern "C" fn(*mut c_void);
    static ORIGINAL: OnceLock<Option<Destructor>> = OnceLock::new();
    unsafe extern "C" fn end_thread(value: *mut c_void) {
        if let Some(Some(original)) = ORIGINAL.get()
            && !process::is_main_thread()
        {
            // SAFETY: the destructor gets the value of its own key.
            unsafe { original(value) };
        }
    }
    unsafe extern "C" fn create_key(
        key: *mut libc::pthread_key_t,
        destructor: Option<Destructor>,
    ) -> c_int {
        let first = *ORIGINAL.get_or_init(|| destructor);
        let is_known =
            first.zip(destructor).is_some_and(|(one, other)| std::ptr::fn_addr_eq(one, other));
        // SAFETY: the key is libomp's argument for this function, and `end_thread` is never unloaded.
        unsafe {
            libc::pthread_key_create(key, if is_known { Some(end_thread) } else { destructor })
        }
    }
    // SAFETY: the replacement has the original's type, and this library is never unloaded.
    unsafe { redirect(c"pthread_key_create", create_key as *const () as usize) };
}
