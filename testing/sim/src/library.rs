//! Private copies of shared objects: CPU builds of kernels, and the faces themselves.

use object::{Object, ObjectSymbol};
use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{CStr, CString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tempfile::TempPath;

/// Streams' threads and exit hooks outlive any `dlclose` by the client.
pub(crate) fn stay_loaded() {
    let flags = libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: `Dl_info` is plain data, and reopening a loaded library runs no code.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(stay_loaded as *const _, &raw mut info) != 0 {
            libc::dlopen(info.dli_fname, flags);
        }
    }
}

/// The loader knows libraries by path, even deleted ones, so no name is used twice.
pub(crate) fn temporary_file(bytes: &[u8]) -> std::io::Result<TempPath> {
    // Only the numbers' being different matters.
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let prefix = format!("offload-sim-{}-", SERIAL.fetch_add(1, Relaxed));
    let mut file = tempfile::Builder::new().prefix(&prefix).suffix(".so").tempfile()?;
    file.write_all(bytes)?;
    Ok(file.into_temp_path())
}

/// A CPU build that has been registered, with the size of each symbol that it defines.
#[derive(Debug)]
pub(crate) struct Build {
    pub(crate) bytes: Vec<u8>,
    pub(crate) exports: BTreeMap<String, u64>,
}

impl Build {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let failed = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
        let bytes = std::fs::read(path).map_err(|cause| failed(&cause))?;
        let file = object::File::parse(&*bytes).map_err(|cause| failed(&cause))?;
        let defined = file.dynamic_symbols().filter(ObjectSymbol::is_definition);
        let exports = defined.filter_map(|it| Some((it.name().ok()?.into(), it.size()))).collect();
        Ok(Self { bytes, exports })
    }
}

/// A loaded shared object.
#[derive(Debug)]
pub struct Library(usize);

impl Library {
    /// Loads the object at `path`, or gives the loader's message.
    ///
    /// # Safety
    /// The object's constructors run.
    pub unsafe fn at(path: &Path) -> Result<Self, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|cause| cause.to_string())?;
        // SAFETY: the name is a C string, and the caller trusts the code.
        match unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) } as usize {
            // SAFETY: after a failure there is a message, until this thread's next loader call.
            0 => Err(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into()),
            handle => Ok(Self(handle)),
        }
    }

    /// Loads a private copy.
    ///
    /// # Safety
    /// The object's constructors run.
    pub(crate) unsafe fn open(bytes: &[u8]) -> Result<(Self, TempPath), Box<dyn Error>> {
        let path = temporary_file(bytes)?;
        // SAFETY: the caller trusts the code.
        Ok((unsafe { Self::at(&path) }?, path))
    }

    /// The address of a symbol.
    pub fn find(&self, symbol: &str) -> Option<u64> {
        let symbol = CString::new(symbol).ok()?;
        // SAFETY: the library is open, and the name is a C string.
        Some(unsafe { libc::dlsym(self.0 as _, symbol.as_ptr()) } as u64).filter(|&at| at != 0)
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: whatever uses a CPU build's code or data owns a share of this value, and a face
        // keeps itself loaded.
        unsafe { libc::dlclose(self.0 as _) };
    }
}
