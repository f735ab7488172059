//! An image as drivers get it: an address with no length.

use crate::pages::is_mapped;
use crate::{Address, Fault, Reason, Result};
use std::ffi::CStr;

pub(super) fn malformed(what: impl ToString) -> Fault {
    Reason::InvalidImage.expected(what.to_string())
}

/// A little-endian number of up to eight bytes.
pub(super) fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
}

/// Like a real driver it trusts the sizes in headers, but it stops short of crashing.
#[derive(Clone, Copy)]
pub(super) struct Raw(pub(super) Address);

impl Raw {
    pub(super) fn skip(self, bytes: u64) -> Self {
        Self(Address(self.0.0.saturating_add(bytes)))
    }

    pub(super) fn bytes(&self, length: u64) -> Result<&[u8]> {
        if !is_mapped(self.0.0, length.max(1)) {
            return Err(Reason::InvalidImage.violation("the image runs into unmapped memory"));
        }
        // SAFETY: the memory is there, and the driver's caller promises a whole image in it.
        Ok(unsafe { std::slice::from_raw_parts(self.0.0 as *const u8, length as usize) })
    }

    pub(super) fn number(self, offset: u64, width: u64) -> Result<u64> {
        self.skip(offset).bytes(width).map(number)
    }

    /// Compares byte by byte, so as not to read past the NUL of a short text.
    pub(super) fn starts_with(self, magic: &[u8]) -> bool {
        (0..).zip(magic).all(|(at, &byte)| self.number(at, 1).is_ok_and(|it| it == byte.into()))
    }

    pub(super) fn text(&self) -> Result<&str> {
        let first = self.bytes(1)?.as_ptr();
        // SAFETY: the driver's caller promises that text ends in NUL.
        unsafe { CStr::from_ptr(first.cast()) }.to_str().map_err(|_| malformed("it is not text"))
    }
}
