//! Whether the calling thread has the stack that a kernel may count on.

use offload_hal::thread::STACK_BYTES;
use std::cell::OnceCell;
use std::mem::MaybeUninit;
use std::ops::Range;

/// What a main thread of the usual size has left, a few calls deep.
const AMPLE_BYTES: usize = STACK_BYTES - (256 << 10);

/// False on a stack that the C library does not know of, such as a coroutine's.
pub(crate) fn is_ample() -> bool {
    thread_local! {
        static BOUNDS: OnceCell<Range<usize>> = const { OnceCell::new() };
    }
    BOUNDS.with(|bounds| {
        let (here, bounds) = ((&raw const bounds).addr(), bounds.get_or_init(own_stack));
        bounds.contains(&here) && here - bounds.start >= AMPLE_BYTES
    })
}

/// The addresses of the calling thread's stack. Empty if they cannot be had.
#[cold]
pub fn own_stack() -> Range<usize> {
    let (mut attributes, mut lowest, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used and destroyed only if they have been initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut lowest, &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    lowest.addr()..lowest.addr() + size
}
