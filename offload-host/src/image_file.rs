//! A file in memory that the loader can open by a path. It is needed only while that goes on.

use crate::memory::os_error;
use offload_hal::{Error, ErrorKind, Result};
use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;

/// A debugger that attaches later opens the path too, and would hang on a pipe of the program's.
/// Few programs get to descriptors this high.
const RARE_DESCRIPTOR: i32 = 900;

pub(crate) struct ImageFile {
    _file: File,
    path: CString,
}

impl ImageFile {
    pub(crate) fn new(image: &[u8]) -> Result<Self> {
        // SAFETY: the name is a C string.
        let descriptor =
            unsafe { libc::memfd_create(c"offload-image".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(os_error("memfd_create"));
        }
        // SAFETY: both descriptors are new, and nothing else owns them.
        let mut file = unsafe {
            let low = File::from_raw_fd(descriptor);
            match libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, RARE_DESCRIPTOR) {
                -1 => low,
                high => File::from_raw_fd(high),
            }
        };
        let path = file.write_all(image).and_then(|()| unique_path(&file));
        let path = path.map_err(|cause| Error::caused_by(ErrorKind::Driver, "load", cause))?;
        Ok(Self { _file: file, path })
    }

    pub(crate) fn path(&self) -> &CStr {
        &self.path
    }
}

/// The loader takes a path that it knows for the library that it has, and descriptors are reused.
/// So the path also spells the file's inode number, in steps that lead nowhere.
fn unique_path(file: &File) -> io::Result<CString> {
    // The thread's folder, since the process's is empty once its main thread has ended. And by
    // number, since a debugger that opened `self` would find its own descriptors.
    let mut path = format!("/proc/{}/fd/", fs::read_link("/proc/thread-self")?.display());
    let mut bits = file.metadata()?.ino();
    while bits > 0 {
        path += if bits & 1 == 0 { "/" } else { "./" };
        bits >>= 1;
    }
    Ok(CString::new(format!("{path}{}", file.as_raw_fd()))?)
}
