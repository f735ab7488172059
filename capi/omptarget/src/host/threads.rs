//! Threads that never need the dynamic loader's lock.
//!
//! `dlopen` holds that lock while a library's constructors run, and they may wait for other threads
//! that offload. Rust's standard library takes it to start a thread, and the C library takes it to
//! register a thread-local's destructor.

use super::libraries;
use crate::report::{Failure, Result};
use offload_rt::hal::thread::STACK_BYTES;
use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;

#[must_use]
pub(crate) struct Thread(libc::pthread_t);

type Body = Box<dyn FnOnce() + Send>;

pub(crate) fn spawn(
    name: &'static CStr,
    stack_bytes: usize,
    body: impl FnOnce() + Send + 'static,
) -> Result<Thread> {
    extern "C" fn start(body: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` has boxed it for this thread alone.
        unsafe { Box::from_raw(body.cast::<Body>())() };
        std::ptr::null_mut()
    }
    let named: Body = Box::new(move || {
        // SAFETY: the name is a C string.
        unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
        body();
    });
    let (body, mut thread, mut attributes) =
        (Box::into_raw(Box::new(named)), 0, MaybeUninit::uninit());
    // SAFETY: the attributes are initialised first and destroyed last. Without a thread, the body is still ours.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstacksize(
            attributes.as_mut_ptr(),
            stack_bytes + thread_local_bytes(),
        );
        let code = libc::pthread_create(&raw mut thread, attributes.as_ptr(), start, body.cast());
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if code != 0 {
            drop(Box::from_raw(body));
            let cause = std::io::Error::from_raw_os_error(code);
            return Err(Failure::new(format_args!(
                "cannot start a thread with {stack_bytes} bytes of stack: {cause}"
            )));
        }
    }
    Ok(Thread(thread))
}

/// Starts a thread that runs none of the program's code, and so takes none of its signals. A fault
/// still reaches the program's handler.
pub(crate) fn spawn_helper(
    name: &'static CStr,
    body: impl FnOnce() + Send + 'static,
) -> Result<Thread> {
    // SAFETY: the sets are plain data, and the earlier mask is put back once the thread has inherited ours.
    unsafe {
        let [mut blocked, mut earlier]: [libc::sigset_t; 2] = std::mem::zeroed();
        libc::sigfillset(&raw mut blocked);
        libc::sigdelset(&raw mut blocked, libc::SIGSEGV);
        libc::sigdelset(&raw mut blocked, libc::SIGBUS);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const blocked, &raw mut earlier);
        let thread = spawn(name, STACK_BYTES / 8, body);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const earlier, std::ptr::null_mut());
        thread
    }
}

/// The runtime starts a GPU's threads through the standard library, which needs the lock only for its first.
pub(crate) fn prepare_standard_threads() {
    static FIRST: std::sync::Once = std::sync::Once::new();
    FIRST.call_once(|| drop(offload_rt::hal::thread::spawn("offload-first", || ())));
}

/// The C library takes the program's thread-locals, such as `threadprivate` arrays, out of each stack.
fn thread_local_bytes() -> usize {
    let mut total = 0;
    libraries::for_each(|library| {
        for segment in library.segments.iter().filter(|segment| segment.p_type == libc::PT_TLS) {
            total += (segment.p_memsz + segment.p_align) as usize;
        }
    });
    total
}

impl Thread {
    pub(crate) fn join(self) {
        // SAFETY: the thread has been neither joined nor detached, since both take `self`.
        unsafe { libc::pthread_join(self.0, std::ptr::null_mut()) };
    }

    pub(crate) fn detach(self) {
        // SAFETY: the thread has been neither joined nor detached, since both take `self`.
        unsafe { libc::pthread_detach(self.0) };
    }
}
