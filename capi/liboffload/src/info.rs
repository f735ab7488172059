//! The answers of the `olGet…Info` functions.

use crate::abi::errc;
use crate::failure::{Result, given, require};
use crate::handles::Handle;
use std::ptr::NonNull;

/// A pointer through which a call answers.
pub(crate) type Out<T> = Option<NonNull<T>>;

pub(crate) enum Value {
    Flag(bool),
    Number(u32),
    /// A size or an address.
    Wide(u64),
    Dimensions([u32; 3]),
    Text(String),
}

impl From<Handle> for Value {
    fn from(handle: Handle) -> Self {
        Self::Wide(handle.0 as u64)
    }
}

impl Value {
    #[inline]
    fn size(&self) -> usize {
        match self {
            Self::Flag(_) => 1,
            Self::Number(_) => 4,
            Self::Wide(_) => 8,
            Self::Dimensions(_) => 12,
            Self::Text(text) => text.len() + 1,
        }
    }
}

/// Checks `out`, and only then makes its value, so that nothing is made and lost.
///
/// # Safety
/// `out` is writable.
#[inline]
pub(crate) unsafe fn put<T>(
    out: Out<T>,
    name: &str,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    let out = given(out, name)?;
    // SAFETY: the caller guarantees that `out` is writable.
    make().map(|value| unsafe { out.write_unaligned(value) })
}

/// # Safety
/// `out` is writable.
#[inline]
pub(crate) unsafe fn put_size(value: Result<Value>, out: Out<usize>) -> Result<()> {
    // SAFETY: the caller guarantees that `out` is writable.
    value.and_then(|value| unsafe { put(out, "PropSizeRet", || Ok(value.size())) })
}

/// # Safety
/// `out` is writable for `room` bytes.
#[inline]
pub(crate) unsafe fn put_value(value: Result<Value>, room: usize, out: Out<u8>) -> Result<()> {
    let value = value?;
    let size = value.size();
    let too_small = format_args!("the answer has {size} bytes, and PropSize is {room}");
    require(size <= room, errc::INVALID_SIZE, too_small)?;
    let out = given(out, "PropValue")?;
    // SAFETY: the caller guarantees `room` writable bytes at `out`, and the value fits in them.
    unsafe {
        match value {
            Value::Flag(flag) => out.write(flag.into()),
            Value::Number(number) => out.cast().write_unaligned(number),
            Value::Wide(number) => out.cast().write_unaligned(number),
            Value::Dimensions(numbers) => out.cast().write_unaligned(numbers),
            Value::Text(text) => {
                out.as_ptr().copy_from_nonoverlapping(text.as_ptr(), text.len());
                out.add(text.len()).write(0);
            }
        }
    }
    Ok(())
}
