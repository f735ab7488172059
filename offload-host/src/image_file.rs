//! A file in memory that the loader can open by a path.

use crate::memory::os_error;
use offload_hal::{Error, ErrorKind, Result};
use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;

/// The loader knows libraries by path, so the descriptor in this one's path must not be reused
/// while it is loaded. So only `close` closes it.
pub(crate) struct ImageFile {
    file: ManuallyDrop<File>,
    path: CString,
    identity: (u64, u64),
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|it| (it.dev(), it.ino()))
}

impl ImageFile {
    pub(crate) fn new(image: &[u8]) -> Result<Self> {
        // SAFETY: the name is a C string.
        let descriptor =
            unsafe { libc::memfd_create(c"offload-image".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(os_error("memfd_create"));
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        let mut file = unsafe { File::from_raw_fd(descriptor) };
        let named = file.write_all(image).and_then(|()| Self::under_an_unused_path(file));
        named.map_err(|cause| Error::caused_by(ErrorKind::Driver, "load", cause))
    }

    /// A program that closes all descriptors, as a daemon does, frees the numbers of loaded images.
    fn under_an_unused_path(mut file: File) -> io::Result<Self> {
        // Not `self`: a debugger opens the path too, and would read a descriptor of its own.
        let (process, identity) = (fs::read_link("/proc/self")?, identity(&file)?);
        let mut taken = Vec::new();
        loop {
            let path =
                CString::new(format!("/proc/{}/fd/{}", process.display(), file.as_raw_fd()))?;
            if !is_loaded(&path) {
                return Ok(Self { file: ManuallyDrop::new(file), path, identity });
            }
            file = taken.push_mut(file).try_clone()?;
        }
    }

    pub(crate) fn path(&self) -> &CStr {
        &self.path
    }

    /// Another file under its number is not opened, since that might block.
    pub(crate) fn is_loaded(&self) -> bool {
        self.is_still_ours() && is_loaded(&self.path)
    }

    /// The number may have become that of a file of the program's.
    pub(crate) fn close(self) {
        if self.is_still_ours() {
            drop(ManuallyDrop::into_inner(self.file));
        }
    }

    fn is_still_ours(&self) -> bool {
        identity(&self.file).is_ok_and(|now| now == self.identity)
    }
}

fn is_loaded(path: &CStr) -> bool {
    // SAFETY: opening without loading runs no code, and closing undoes just that.
    unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        !handle.is_null() && libc::dlclose(handle) == 0
    }
}
