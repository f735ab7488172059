//! The host's OpenMP runtime. It is looked up and not linked, so that building needs no LLVM.

use crate::abi::Site;
use crate::fatal::terminate;
use std::ffi::CStr;
use std::sync::OnceLock;

/// `OMP_TARGET_OFFLOAD`, as libomp has read it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    Disabled,
    Default,
    Mandatory,
}

/// One item of a `depend` clause.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Dependence([usize; 3]);

#[repr(C)]
pub(crate) struct Task {
    pub(crate) shareds: *mut (),
    _rest: [usize; 2],
}

pub(crate) type TaskEntry = unsafe extern "C" fn(i32, *mut Task) -> i32;

macro_rules! imports {
    ($($field:ident = $symbol:literal: $type:ty;)*) => {
        #[allow(clippy::type_complexity)]
        pub(crate) struct Libomp {
            $(pub(crate) $field: $type,)*
        }

        fn look_up() -> Libomp {
            // SAFETY: those are the functions' types.
            unsafe { Libomp { $($field: std::mem::transmute::<*mut libc::c_void, $type>(find($symbol)),)* } }
        }
    };
}

imports! {
    target_offload = c"__kmpc_get_target_offload": extern "C" fn() -> i32;
    default_device = c"omp_get_default_device": extern "C" fn() -> i32;
    thread_number = c"__kmpc_global_thread_num": extern "C" fn(Site) -> i32;
    has_task_team = c"__kmpc_omp_has_task_team": extern "C" fn(i32) -> bool;
    handle_slot = c"__kmpc_omp_get_target_async_handle_ptr": extern "C" fn(i32) -> *mut *mut ();
    new_task = c"__kmpc_omp_target_task_alloc":
        unsafe extern "C" fn(Site, i32, i32, usize, usize, TaskEntry, i64) -> *mut Task;
    submit_task = c"__kmpc_omp_task_with_deps":
        unsafe extern "C" fn(Site, i32, *mut Task, i32, *const Dependence, i32, usize) -> i32;
    wait_for = c"__kmpc_omp_wait_deps": unsafe extern "C" fn(Site, i32, i32, *const Dependence, i32, usize);
}

fn find(name: &CStr) -> *mut libc::c_void {
    // SAFETY: the names are C strings, and libomp is safe to load.
    let address = unsafe {
        Some(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()))
            .filter(|found| !found.is_null())
            .or_else(|| {
                let libraries = [c"libomp.so.5", c"libomp.so"].into_iter();
                let mut libraries =
                    libraries.map(|file| libc::dlopen(file.as_ptr(), libc::RTLD_NOW));
                Some(libc::dlsym(libraries.find(|library| !library.is_null())?, name.as_ptr()))
            })
    };
    address.filter(|found| !found.is_null()).unwrap_or_else(|| {
        terminate(format_args!("LLVM's libomp is missing, or has no {}", name.to_string_lossy()))
    })
}

/// Never blocks on another thread, which may be waiting for the loader's lock while this one has it.
pub(crate) fn once<T>(cell: &'static OnceLock<T>, make: impl FnOnce() -> T) -> &'static T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}

#[inline]
pub(crate) fn get() -> &'static Libomp {
    static LIBOMP: OnceLock<Libomp> = OnceLock::new();
    once(&LIBOMP, look_up)
}

pub(crate) fn policy() -> Policy {
    static POLICY: OnceLock<Policy> = OnceLock::new();
    *once(&POLICY, || match (get().target_offload)() {
        0 => Policy::Disabled,
        2 => Policy::Mandatory,
        _ => Policy::Default,
    })
}
