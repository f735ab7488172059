//! A shared object loaded from memory. It leaves no file behind, and each load has its own globals.

use crate::elf::{self, Export};
use crate::memory::os_error;
use offload_hal::{Error, ErrorKind, HostPtr, Result, lock};
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Mutex;

pub(crate) struct Library {
    handle: HostPtr,
    /// The loader knows libraries by path, so the descriptor in this one's path must not be reused
    /// while it is loaded. So only `close` closes it.
    file: ManuallyDrop<File>,
    exports: HashMap<String, Export>,
}

fn path_of(file: &File) -> CString {
    CString::new(format!("/proc/self/fd/{}", file.as_raw_fd())).expect("digits hold no NUL")
}

fn loader_message() -> String {
    // SAFETY: `dlerror` gives null or a string that lasts until this thread's next loader call.
    let message = unsafe { offload_hal::c_text(libc::dlerror()) };
    let message = message.map_or("no reason given".into(), CStr::to_string_lossy);
    let without_path = message.strip_prefix("/proc/self/fd/").and_then(|m| m.split_once(": "));
    without_path.map_or(&*message, |(_, reason)| reason).to_owned()
}

impl Library {
    /// # Safety
    /// The image's constructors run.
    pub(crate) unsafe fn open(image: &[u8]) -> Result<Self> {
        let exports = elf::exports(image)?;
        // SAFETY: the name is a C string.
        let descriptor =
            unsafe { libc::memfd_create(c"offload-image".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(os_error("memfd_create"));
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        let mut file = unsafe { File::from_raw_fd(descriptor) };
        file.write_all(image)
            .map_err(|cause| Error::caused_by(ErrorKind::Driver, "load", cause))?;
        // SAFETY: the path is a C string, and the caller trusts the code.
        let handle = unsafe { libc::dlopen(path_of(&file).as_ptr(), libc::RTLD_NOW) };
        let handle = HostPtr::new(handle.cast()).ok_or_else(|| elf::invalid(loader_message()))?;
        Ok(Self { handle, file: ManuallyDrop::new(file), exports })
    }

    /// Finds only the image's own symbols, where the loader would also search its dependencies.
    pub(crate) fn find(&self, name: &str) -> Option<(Export, HostPtr)> {
        let (export, name) = (*self.exports.get(name)?, CString::new(name).ok()?);
        // SAFETY: the library is open, and the name is a C string.
        let address = unsafe { libc::dlsym(self.handle.as_ptr().cast(), name.as_ptr()) };
        Some((export, HostPtr::new(address.cast())?))
    }

    /// # Safety
    /// Nothing uses the library's code or data any more.
    pub(crate) unsafe fn close(self) -> Result<()> {
        // SAFETY: the caller's contract.
        let closed = unsafe { libc::dlclose(self.handle.as_ptr().cast()) } == 0;
        let closed = closed
            .then_some(())
            .ok_or_else(|| Error::new(ErrorKind::Driver, "dlclose", loader_message()));
        // The loader keeps a library that is pinned, and one that is closed from another's destructor
        // until that is over. Its own lock is not taken under ours.
        static LINGERING: Mutex<Vec<File>> = Mutex::new(Vec::new());
        let mut files = std::mem::take(&mut *lock(&LINGERING));
        files.push(ManuallyDrop::into_inner(self.file));
        files.retain(is_loaded);
        lock(&LINGERING).extend(files);
        closed
    }
}

fn is_loaded(file: &File) -> bool {
    // SAFETY: opening without loading runs no code, and closing undoes just that.
    unsafe {
        let handle = libc::dlopen(path_of(file).as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        !handle.is_null() && libc::dlclose(handle) == 0
    }
}
