//! Destructors of thread-locals, without the dynamic loader's lock. [`super::threads`] says why.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

type Destructor = unsafe extern "C" fn(*mut c_void);

/// One of a thread's destructors, and those that were registered before it.
struct Registered {
    destructor: Destructor,
    object: *mut c_void,
    earlier: *mut Registered,
}

std::arch::global_asm!(".hidden __cxa_thread_atexit_impl");

/// Stands in for the C library's function, for this library's thread-locals alone. The original
/// takes the loader's lock to keep the destructor's library loaded, and this one never unloads.
#[unsafe(no_mangle)]
unsafe extern "C" fn __cxa_thread_atexit_impl(
    destructor: Destructor,
    object: *mut c_void,
    _library: *mut c_void,
) -> c_int {
    unsafe extern "C" fn run_all(latest: *mut c_void) {
        let mut next = latest.cast::<Registered>();
        while !next.is_null() {
            // SAFETY: the list holds boxes that were made below, each with its object's destructor.
            unsafe {
                let Registered { destructor, object, earlier } = *Box::from_raw(next);
                destructor(object);
                next = earlier;
            }
        }
    }
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: it writes only the key.
        (unsafe { libc::pthread_key_create(&raw mut key, Some(run_all)) } == 0).then_some(key)
    });
    let Some(key) = *key else { return -1 };
    // SAFETY: the key exists, and its value is null or this thread's list.
    unsafe {
        let earlier = libc::pthread_getspecific(key).cast();
        let latest = Box::into_raw(Box::new(Registered { destructor, object, earlier }));
        libc::pthread_setspecific(key, latest.cast())
    }
}
