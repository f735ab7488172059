//! A shared object loaded from memory. It leaves no file behind, and each load has its own globals.

use crate::elf::{self, Export};
use crate::image_file::ImageFile;
use offload_hal::{Error, ErrorKind, HostPtr, Result};
use std::collections::HashMap;
use std::ffi::{CStr, CString};

pub(crate) struct Library {
    handle: HostPtr,
    exports: HashMap<String, Export>,
}

fn loader_message() -> String {
    // SAFETY: `dlerror` gives null or a string that lasts until this thread's next loader call.
    let message = unsafe { offload_hal::c_text(libc::dlerror()) };
    let message = message.map_or("no reason given".into(), CStr::to_string_lossy);
    let without_path = message.strip_prefix("/proc/").and_then(|m| m.split_once(": "));
    without_path.map_or(&*message, |(_, reason)| reason).to_owned()
}

impl Library {
    /// # Safety
    /// Loading runs the image's constructors, so its code must be trusted.
    pub(crate) unsafe fn open(image: &[u8]) -> Result<Self> {
        let image = crate::level::best_build(image);
        let exports = elf::exports(image)?;
        let file = ImageFile::new(image)?;
        // SAFETY: the path is a C string, and the caller trusts the code.
        let handle = unsafe { libc::dlopen(file.path().as_ptr(), libc::RTLD_NOW) };
        let handle = HostPtr::new(handle.cast()).ok_or_else(|| elf::invalid(loader_message()))?;
        Ok(Self { handle, exports })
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
        // SAFETY: the caller guarantees that the library is out of use.
        match unsafe { libc::dlclose(self.handle.as_ptr().cast()) } {
            0 => Ok(()),
            _ => Err(Error::new(ErrorKind::Driver, "dlclose", loader_message())),
        }
    }
}
