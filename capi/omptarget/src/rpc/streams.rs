//! The C library's streams, as kernels name them. They are the program's own, so output stays in order.

use super::port::checked_length;
use crate::report::{Failure, Result};
use libc::FILE;
use std::ffi::{c_int, c_void};

unsafe extern "C" {
    static mut stdin: *mut FILE;
    static mut stdout: *mut FILE;
    static mut stderr: *mut FILE;
    fn _IO_list_lock();
    fn _IO_list_unlock();
    fn _IO_iter_begin() -> *mut c_void;
    fn _IO_iter_end() -> *mut c_void;
    fn _IO_iter_next(iterator: *mut c_void) -> *mut c_void;
    fn _IO_iter_file(iterator: *mut c_void) -> *mut FILE;
}

/// The handles of the standard streams. Any other is the address of a `FILE`.
pub(super) const OUTPUT: u64 = 2;
pub(super) const ERROR: u64 = 3;

/// A stream that is open.
#[derive(Clone, Copy)]
pub(super) struct Stream(pub(super) *mut FILE);

/// The C library's list is asked, and not one of ours, since the host may have opened the stream.
fn find_open(address: u64) -> Option<*mut FILE> {
    // SAFETY: the list is walked under its lock, and nothing is read from the streams.
    unsafe {
        _IO_list_lock();
        let mut at = _IO_iter_begin();
        while at != _IO_iter_end() && _IO_iter_file(at).addr() as u64 != address {
            at = _IO_iter_next(at);
        }
        let found = (at != _IO_iter_end()).then(|| _IO_iter_file(at));
        _IO_list_unlock();
        found
    }
}

impl Stream {
    pub(super) fn of_handle(handle: u64) -> Result<Self> {
        // SAFETY: the C library initialises its standard streams before any of our code runs.
        let found = unsafe {
            match handle & 3 {
                1 => Some(stdin),
                OUTPUT => Some(stdout),
                ERROR => Some(stderr),
                _ => find_open(handle),
            }
        };
        found.map(Self).ok_or_else(|| Failure::new(format_args!("{handle:#x} is no open file")))
    }

    /// How many bytes it took.
    pub(super) fn write(self, bytes: &[u8]) -> usize {
        // SAFETY: the stream is open, and the bytes are readable.
        unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), self.0) }
    }

    pub(super) fn read(self, most: u64) -> Result<Vec<u8>> {
        let (mut bytes, most) = room_for(most)?;
        // SAFETY: the stream is open, and `fread` initialises as many bytes as it says, up to `most`.
        unsafe {
            let count = libc::fread(bytes.as_mut_ptr().cast(), 1, most, self.0);
            bytes.set_len(count);
        }
        Ok(bytes)
    }

    /// What `fgets` gives, with its NUL. It is empty at the end of the file.
    pub(super) fn read_line(self, room: u64) -> Result<Vec<u8>> {
        let (mut bytes, room) = room_for(room)?;
        // SAFETY: the stream is open, and a line that `fgets` gives ends in a NUL within `room`.
        unsafe {
            let line = libc::fgets(bytes.as_mut_ptr().cast(), room as c_int, self.0);
            bytes.set_len(if line.is_null() { 0 } else { libc::strlen(line) + 1 });
        }
        Ok(bytes)
    }
}

fn room_for(length: u64) -> Result<(Vec<u8>, usize)> {
    let (mut bytes, length) = (Vec::new(), checked_length(length)?);
    bytes.try_reserve_exact(length).map_err(Failure::new)?;
    Ok((bytes, length))
}
