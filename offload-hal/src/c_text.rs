//! Reading a C string that may be missing.

use std::ffi::{CStr, c_char};

/// `None` for null.
///
/// # Safety
/// Anything else is a C string that lasts for `'a`.
pub unsafe fn c_text<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller guarantees that a pointer which is not null is a C string that lasts.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}
