//! The host's OpenMP runtime. It is looked up and not linked, so that building needs no LLVM.

use crate::fatal::terminate;
use crate::source::Site;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::OnceLock;

/// `OMP_TARGET_OFFLOAD`, as libomp has read it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    Disabled,
    Default,
    Mandatory,
}

/// The kinds of `omp_pause_resource`.
pub(crate) const SOFT_PAUSE: i32 = 1;
pub(crate) const HARD_PAUSE: i32 = 2;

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
            // SAFETY: each type in the list below is the one that libomp declares for that symbol.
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
    new_host_task = c"__kmpc_omp_task_alloc": unsafe extern "C" fn(Site, i32, i32, usize, usize, TaskEntry) -> *mut Task;
    begin_included_task = c"__kmpc_omp_task_begin_if0": unsafe extern "C" fn(Site, i32, *mut Task);
    end_included_task = c"__kmpc_omp_task_complete_if0": unsafe extern "C" fn(Site, i32, *mut Task);
    wait_for = c"__kmpc_omp_wait_deps": unsafe extern "C" fn(Site, i32, i32, *const Dependence, i32, usize);
    pause_host = c"__kmpc_pause_resource": extern "C" fn(i32) -> i32;

    set_defaults = c"kmp_set_defaults": unsafe extern "C" fn(*const std::ffi::c_char);
    wall_time = c"omp_get_wtime": extern "C" fn() -> f64;

    proc_bind = c"omp_get_proc_bind": extern "C" fn() -> i32;
    use_initial_affinity = c"kmp_set_thread_affinity_mask_initial": extern "C" fn() -> i32;
    new_mask = c"kmp_create_affinity_mask": unsafe extern "C" fn(*mut *mut ());
    get_affinity = c"kmp_get_affinity": unsafe extern "C" fn(*mut *mut ()) -> i32;
    set_affinity = c"kmp_set_affinity": unsafe extern "C" fn(*mut *mut ()) -> i32;
    free_mask = c"kmp_destroy_affinity_mask": unsafe extern "C" fn(*mut *mut ());
    task_id = c"__kmpc_get_taskid": extern "C" fn() -> u64;
    level = c"omp_get_level": extern "C" fn() -> i32;
    num_teams = c"omp_get_num_teams": extern "C" fn() -> i32;
    in_explicit_task = c"omp_in_explicit_task": extern "C" fn() -> i32;
    num_procs = c"omp_get_num_procs": extern "C" fn() -> i32;
    thread_limit = c"omp_get_thread_limit": extern "C" fn() -> i32;
    set_thread_limit = c"__kmpc_set_thread_limit": unsafe extern "C" fn(Site, i32, i32);
    max_threads = c"omp_get_max_threads": extern "C" fn() -> i32;
    set_num_threads = c"omp_set_num_threads": extern "C" fn(i32);
    dynamic = c"omp_get_dynamic": extern "C" fn() -> i32;
    set_dynamic = c"omp_set_dynamic": extern "C" fn(i32);
    schedule = c"omp_get_schedule": extern "C" fn(&mut u32, &mut i32);
    set_schedule = c"omp_set_schedule": extern "C" fn(u32, i32);
    max_active_levels = c"omp_get_max_active_levels": extern "C" fn() -> i32;
    set_max_active_levels = c"omp_set_max_active_levels": extern "C" fn(i32);
    set_default_device = c"omp_set_default_device": extern "C" fn(i32);
    default_allocator = c"omp_get_default_allocator": extern "C" fn() -> usize;
    set_default_allocator = c"omp_set_default_allocator": extern "C" fn(usize);
}

impl Libomp {
    /// Asks without registering the thread with libomp, as nearly all its other functions would.
    pub(crate) fn knows_this_thread(&self) -> bool {
        (self.task_id)() != 0
    }

    /// Runs `work` at once, as a task of its own.
    pub(crate) fn in_included_task<T>(&self, work: impl FnOnce() -> T) -> T {
        unsafe extern "C" fn never_called(_thread: i32, _task: *mut Task) -> i32 {
            0
        }
        const TIED: i32 = 1;
        let (site, thread) = (Site::UNKNOWN, (self.thread_number)(Site::UNKNOWN));
        // SAFETY: these are the calls that clang makes for `task if(false)`, on one thread and in order.
        unsafe {
            let task = (self.new_host_task)(site, thread, TIED, size_of::<Task>(), 0, never_called);
            (self.begin_included_task)(site, thread, task);
            let result = work();
            (self.end_included_task)(site, thread, task);
            result
        }
    }
}

/// One of libomp's exports. It opens libomp if the program has not.
pub(crate) fn symbol(name: &CStr) -> Option<*mut libc::c_void> {
    // SAFETY: the names are C strings, and libomp is safe to load.
    let address = unsafe {
        let mut address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        if address.is_null() {
            let files = [c"libomp.so.5", c"libomp.so"].into_iter();
            let mut libraries = files.map(|file| libc::dlopen(file.as_ptr(), libc::RTLD_NOW));
            if let Some(library) = libraries.find(|library| !library.is_null()) {
                address = libc::dlsym(library, name.as_ptr());
            }
        }
        address
    };
    (!address.is_null()).then_some(address)
}

fn find(name: &CStr) -> *mut libc::c_void {
    let missing = || {
        terminate(format_args!("LLVM's libomp is missing, or has no {}", name.to_string_lossy()))
    };
    symbol(name).unwrap_or_else(missing)
}

/// Like `OnceLock::get_or_init`, but two threads may both run `make`. Waiting for the other could
/// deadlock, since it may need the dynamic loader's lock while this thread has it.
#[inline]
pub(crate) fn once<T>(cell: &'static OnceLock<T>, make: impl FnOnce() -> T) -> &'static T {
    #[cold]
    fn fill<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
        let value = make();
        cell.get_or_init(|| value)
    }
    cell.get().unwrap_or_else(|| fill(cell, make))
}

#[inline]
pub(crate) fn get() -> &'static Libomp {
    static LIBOMP: OnceLock<Libomp> = OnceLock::new();
    once(&LIBOMP, look_up)
}

/// Has libomp read its settings, if it has not yet.
pub(crate) fn start() {
    policy();
    environment();
}

/// The `OMP_*` variables as they were when libomp read them.
pub(crate) fn environment() -> &'static BTreeMap<String, String> {
    static VARIABLES: OnceLock<BTreeMap<String, String>> = OnceLock::new();
    once(&VARIABLES, || {
        let own =
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"OMP_"));
        own.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect()
    })
}

static CHOSEN_DEFAULT_DEVICE: OnceLock<usize> = OnceLock::new();

/// `OMP_DEFAULT_DEVICE`, or what has been set in its place.
pub(crate) fn initial_default_device() -> Option<String> {
    let named = environment().get("OMP_DEFAULT_DEVICE").filter(|text| !text.trim().is_empty());
    named.cloned().or_else(|| CHOSEN_DEFAULT_DEVICE.get().map(usize::to_string))
}

/// Acts as if `OMP_DEFAULT_DEVICE` had been set, for this thread and those that start later.
pub(crate) fn set_initial_default_device(number: usize) {
    let number = *CHOSEN_DEFAULT_DEVICE.get_or_init(|| number);
    let setting = format!("OMP_DEFAULT_DEVICE={number}\0");
    // SAFETY: the setting ends in a NUL, and libomp copies it.
    unsafe { (get().set_defaults)(setting.as_ptr().cast()) };
    (get().set_default_device)(number as i32);
}

pub(crate) fn policy() -> Policy {
    static POLICY: OnceLock<Policy> = OnceLock::new();
    *once(&POLICY, || match (get().target_offload)() {
        0 => Policy::Disabled,
        2 => Policy::Mandatory,
        _ => Policy::Default,
    })
}
