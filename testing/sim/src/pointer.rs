//! Pointers that a C caller passes. Safe code cannot make them, so the contract of the exported
//! function that receives one is all that vouches for it.

use crate::{Result, require};
use std::ffi::{CStr, c_char};

/// An address in device or host memory.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub(crate) u64);

impl Address {
    /// An address that the caller passed inside other data.
    ///
    /// # Safety
    /// The contract of the exported function vouches for it.
    pub unsafe fn new(value: u64) -> Self {
        Self(value)
    }

    /// The number.
    pub fn value(self) -> u64 {
        self.0
    }

    /// Whether it is zero.
    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

/// Null, or values to read.
#[repr(transparent)]
#[derive(Clone, Copy, Debug)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    /// Whether the caller passed nothing.
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Reads the one value.
    pub fn get(self) -> Result<T> {
        // SAFETY: an `In` that is not null points to at least one value.
        unsafe { self.at(0) }
    }

    /// Reads from an array.
    ///
    /// # Safety
    /// The array has an element at this index.
    pub unsafe fn at(self, index: usize) -> Result<T> {
        require(!self.is_null(), "an input pointer is null")?;
        // SAFETY: the caller guarantees that the array has this element.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }
}

impl In<u8> {
    /// Copies a buffer.
    ///
    /// # Safety
    /// The buffer has `length` bytes.
    pub unsafe fn bytes(self, length: usize) -> Result<Vec<u8>> {
        require(!self.is_null(), "an input pointer is null")?;
        // SAFETY: the caller guarantees that the buffer has `length` bytes.
        Ok(unsafe { std::slice::from_raw_parts(self.0, length) }.to_vec())
    }
}

impl In<c_char> {
    /// Reads a C string.
    pub fn text(self) -> Result<String> {
        require(!self.is_null(), "a string is null")?;
        // SAFETY: an `In<c_char>` that is not null points to a C string.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}

/// Null, or a place for a result.
#[repr(transparent)]
#[derive(Debug)]
pub struct Out<T>(pub(crate) *mut T);

impl<T> Out<T> {
    /// Whether the caller passed nothing.
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// A place in an array.
    ///
    /// # Safety
    /// The array is not null, and has an element at this index.
    pub unsafe fn at(&self, index: usize) -> Self {
        Self(self.0.wrapping_add(index))
    }

    /// Stores a result that the caller must ask for.
    pub fn set(self, value: T) -> Result {
        self.fill(|| Ok(value))
    }

    /// Like `set`, but makes nothing if there is nowhere to put it.
    pub fn fill(self, make: impl FnOnce() -> Result<T>) -> Result {
        require(!self.0.is_null(), "an output pointer is null")?;
        self.offer(make()?);
        Ok(())
    }

    /// Stores a result that the caller may decline with null.
    pub fn offer(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: an `Out` that is not null points to room for a value.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

impl Out<c_char> {
    /// Stores as much of `text` as fits before a NUL, and says how much that was.
    ///
    /// # Safety
    /// The buffer has `capacity` bytes.
    pub unsafe fn set_text(self, text: &str, capacity: usize) -> Result<usize> {
        require(!self.0.is_null() && capacity > 0, "a text buffer is null or empty")?;
        let length = text.len().min(capacity - 1);
        // SAFETY: `length` is below the capacity.
        unsafe {
            self.0.copy_from(text.as_ptr().cast(), length);
            self.0.add(length).write(0);
        }
        Ok(length)
    }
}
