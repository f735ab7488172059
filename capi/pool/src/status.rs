//! Results, their messages, and the boundary that no panic crosses.

use offload_backings::StreamFreeError;
use offload_hal::ErrorKind;
use offload_mem::{AllocError, BackingFailures, FreeError, SleepError};
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The result of a call. After a failure, `offload_pool_last_error` has the details.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum offload_pool_status {
    /// Success.
    OFFLOAD_POOL_OK = 0,
    /// The budget or the backing has no room.
    OFFLOAD_POOL_OUT_OF_MEMORY = 1,
    /// A null pointer, a bad alignment, or an incomplete table.
    OFFLOAD_POOL_INVALID_ARGUMENT = 2,
    /// The address is foreign, or has been freed already. Nothing changed.
    OFFLOAD_POOL_NOT_ALLOCATED = 3,
    /// The address lies inside a block, past its start. Nothing changed.
    OFFLOAD_POOL_INTERIOR_ADDRESS = 4,
    /// A callback or the driver failed.
    OFFLOAD_POOL_CALLBACK_FAILED = 5,
    /// A fault in the library.
    OFFLOAD_POOL_INTERNAL_ERROR = 6,
    /// The driver or the device is missing, or lacks virtual memory, or a pool of chunks was told to sleep.
    OFFLOAD_POOL_UNAVAILABLE = 7,
    /// The pool is asleep.
    OFFLOAD_POOL_ASLEEP = 8,
    /// The pool cannot sleep, since deferred frees are pending and it has no `wait` callback.
    OFFLOAD_POOL_PENDING_FREES = 9,
}

use offload_pool_status::*;

pub(crate) struct Failure(pub(crate) offload_pool_status, pub(crate) String);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// What this thread's last failed call had to say. The text lasts until its next failure.
#[unsafe(no_mangle)]
pub extern "C" fn offload_pool_last_error() -> *const c_char {
    LAST_ERROR.try_with(|text| text.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[inline]
pub(crate) fn boundary(call: impl FnOnce() -> Result<()>) -> offload_pool_status {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => OFFLOAD_POOL_OK,
        Ok(Err(failure)) => remember(failure),
        Err(_) => remember(Failure(OFFLOAD_POOL_INTERNAL_ERROR, "the pool panicked".into())),
    }
}

#[cold]
fn remember(Failure(status, message): Failure) -> offload_pool_status {
    let _ = LAST_ERROR.try_with(|text| text.replace(CString::new(message).unwrap_or_default()));
    status
}

#[cold]
pub(crate) fn invalid(message: impl Into<String>) -> Failure {
    Failure(OFFLOAD_POOL_INVALID_ARGUMENT, message.into())
}

#[inline]
pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| invalid(format!("`{name}` is null")))
}

pub(crate) fn all_zero(reserved: &[u64], name: &str) -> Result<()> {
    match reserved.iter().all(|word| *word == 0) {
        true => Ok(()),
        false => Err(invalid(format!("`{name}` has non-zero reserved fields; zero it first"))),
    }
}

impl From<AllocError> for Failure {
    fn from(error: AllocError) -> Self {
        let status = match error {
            AllocError::OutOfMemory(_) | AllocError::TooLarge(_) => OFFLOAD_POOL_OUT_OF_MEMORY,
            AllocError::Backing(_) => OFFLOAD_POOL_CALLBACK_FAILED,
            AllocError::Asleep => OFFLOAD_POOL_ASLEEP,
            _ => OFFLOAD_POOL_INVALID_ARGUMENT,
        };
        Self(status, error.to_string())
    }
}

impl From<FreeError> for Failure {
    fn from(error: FreeError) -> Self {
        let is_interior = matches!(error, FreeError::Interior { .. });
        let status =
            if is_interior { OFFLOAD_POOL_INTERIOR_ADDRESS } else { OFFLOAD_POOL_NOT_ALLOCATED };
        Self(status, error.to_string())
    }
}

impl From<BackingFailures> for Failure {
    fn from(failures: BackingFailures) -> Self {
        Self(OFFLOAD_POOL_CALLBACK_FAILED, failures.to_string())
    }
}

impl From<SleepError> for Failure {
    fn from(error: SleepError) -> Self {
        let status = match error {
            SleepError::NotVirtual => OFFLOAD_POOL_UNAVAILABLE,
            SleepError::PendingFrees => OFFLOAD_POOL_PENDING_FREES,
            SleepError::OutOfMemory { .. } => OFFLOAD_POOL_OUT_OF_MEMORY,
            _ => OFFLOAD_POOL_CALLBACK_FAILED,
        };
        Self(status, error.to_string())
    }
}

impl From<offload_hal::Error> for Failure {
    fn from(error: offload_hal::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Unavailable | ErrorKind::Unsupported => OFFLOAD_POOL_UNAVAILABLE,
            ErrorKind::OutOfMemory => OFFLOAD_POOL_OUT_OF_MEMORY,
            _ => OFFLOAD_POOL_CALLBACK_FAILED,
        };
        Self(status, error.to_string())
    }
}

impl From<StreamFreeError> for Failure {
    fn from(error: StreamFreeError) -> Self {
        match error {
            StreamFreeError::Block(error) => error.into(),
            StreamFreeError::Driver(error) => error.into(),
        }
    }
}
