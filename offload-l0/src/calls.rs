//! Calling the loader.

use level_zero_sys::*;
use offload_hal::{Error, ErrorKind, Result};

/// Calls a function of the loader, and gives a `Result`.
macro_rules! ze {
    ($loader:expr, $name:ident $(, $argument:expr)* $(,)?) => {
        match &$loader.$name {
            Ok(function) => $crate::calls::check(stringify!($name), function($($argument),*)),
            Err(_) => Err($crate::calls::missing(stringify!($name))),
        }
    };
}
pub(crate) use ze;

/// A struct with its `stype`, which a driver reads from output structs too.
macro_rules! typed {
    ($type:ident, $stype:expr $(, $field:ident $(: $value:expr)?)* $(,)?) => {
        $type { stype: $stype, $($field $(: $value)?,)* ..Default::default() }
    };
}
pub(crate) use typed;

/// A handle of the driver, which belongs to no thread.
#[derive(Debug)]
pub(crate) struct Handle<T>(pub(crate) *mut T);

// SAFETY: where Level Zero allows one thread at a time, the handle's owner has a lock or `&mut`.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: a shared handle is only copied, or passed to calls that any thread may make.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Handle<T> {
    /// The handle that `create` writes.
    pub(crate) fn create(create: impl FnOnce(*mut *mut T) -> Result<()>) -> Result<Self> {
        let mut handle = std::ptr::null_mut();
        create(&raw mut handle).map(|()| Self(handle))
    }
}

/// Asks for a count, and then for that many.
pub(crate) fn list<T: Clone>(
    blank: T,
    mut ask: impl FnMut(*mut u32, *mut T) -> Result<()>,
) -> Result<Vec<T>> {
    let mut count = 0;
    ask(&raw mut count, std::ptr::null_mut())?;
    let mut all = vec![blank; count as usize];
    if count > 0 {
        ask(&raw mut count, all.as_mut_ptr())?;
    }
    all.truncate(count as usize);
    Ok(all)
}

/// The text in a fixed array, up to its NUL.
pub(crate) fn text(letters: &[std::ffi::c_char]) -> String {
    let bytes = letters.iter().map(|letter| letter.to_ne_bytes()[0]).take_while(|byte| *byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into()
}

#[inline]
pub(crate) fn check(call: &'static str, code: ze_result_t) -> Result<()> {
    if code == ZE_RESULT_SUCCESS { Ok(()) } else { Err(failure(call, code)) }
}

#[cold]
pub(crate) fn missing(call: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, call, "the loader lacks it; install a newer one")
}

#[cold]
fn failure(call: &'static str, code: ze_result_t) -> Error {
    macro_rules! known {
        ($($kind:ident: $($name:ident)*;)*) => {
            match code {
                $($($name => (ErrorKind::$kind, stringify!($name)),)*)*
                _ => (ErrorKind::Driver, "the driver refused"),
            }
        };
    }
    let (kind, name) = known! {
        DeviceLost: ZE_RESULT_ERROR_DEVICE_LOST ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET;
        OutOfMemory: ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
            ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
        InvalidImage: ZE_RESULT_ERROR_MODULE_BUILD_FAILURE ZE_RESULT_ERROR_MODULE_LINK_FAILURE
            ZE_RESULT_ERROR_INVALID_NATIVE_BINARY ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED;
        NotFound: ZE_RESULT_ERROR_INVALID_KERNEL_NAME ZE_RESULT_ERROR_INVALID_GLOBAL_NAME;
        ArgumentMismatch: ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX
            ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
        InvalidGeometry: ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
        Unsupported: ZE_RESULT_ERROR_UNSUPPORTED_FEATURE ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
        Driver: ZE_RESULT_ERROR_UNINITIALIZED ZE_RESULT_ERROR_INVALID_ARGUMENT
            ZE_RESULT_ERROR_INVALID_NULL_HANDLE ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE
            ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS ZE_RESULT_ERROR_UNKNOWN ZE_RESULT_NOT_READY;
    };
    Error::new(kind, call, name).with_native_code(code.into())
}

pub(crate) fn has_code(error: &Error, code: ze_result_t) -> bool {
    error.native_code() == Some(code.into())
}
