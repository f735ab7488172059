//! A driver's shared library, loaded at run time.

use offload_hal::{HostPtr, Process, Unavailable, lock};
use std::ffi::{CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::{path::PathBuf, ptr::NonNull, sync::Mutex};

/// A loaded library. It is never unloaded, since a driver's threads may outlive any teardown.
#[derive(Debug)]
pub struct Library {
    handle: HostPtr,
    name: String,
}

impl Library {
    /// Loads the first of `names` that loads. One that the process has already comes first, so that
    /// its other libraries and we use the same driver. `advice` ends the message of a failure.
    ///
    /// # Safety
    /// The library's constructors run.
    pub unsafe fn open(names: &[impl AsRef<OsStr>], advice: &str) -> Result<Self, Unavailable> {
        // SAFETY: the caller trusts the library's constructors.
        let library = unsafe { Self::first_of(names, advice) }?;
        library.check_not_inherited().map(|()| library)
    }

    /// A driver's threads and its hold on the GPU do not survive a fork, so a call might hang.
    fn check_not_inherited(&self) -> Result<(), Unavailable> {
        static OPENED: Mutex<Vec<(HostPtr, Process)>> = Mutex::new(Vec::new());
        let mut opened = lock(&OPENED);
        match opened.iter().find(|(handle, _)| *handle == self.handle) {
            Some((_, process)) if !process.is_current() => {
                let why = format!("{} was started before this process forked", self.name);
                return Err(Unavailable::NoDevices(why + "; fork before first use, or exec"));
            }
            Some(_) => {}
            None => opened.push((self.handle, Process::current())),
        }
        Ok(())
    }

    /// # Safety
    /// As [`open`](Self::open).
    unsafe fn first_of(names: &[impl AsRef<OsStr>], advice: &str) -> Result<Self, Unavailable> {
        let attempt = |flags: c_int, name: &OsStr| {
            let text =
                CString::new(name.as_bytes()).map_err(|_| format!("{name:?} holds a NUL"))?;
            // SAFETY: the name is a C string, and the caller trusts the library.
            let handle = unsafe { libc::dlopen(text.as_ptr(), libc::RTLD_NOW | flags) };
            let handle = HostPtr::new(handle.cast()).ok_or_else(loader_message)?;
            Ok(Self { handle, name: name.to_string_lossy().into() })
        };
        let names = || names.iter().map(AsRef::as_ref);
        if let Some(loaded) = names().find_map(|name| attempt(libc::RTLD_NOLOAD, name).ok()) {
            return Ok(loaded);
        }
        let mut reasons: Vec<String> = Vec::new();
        for name in names() {
            match attempt(0, name) {
                Ok(library) => return Ok(library),
                Err(reason) => reasons.push(reason),
            }
        }
        // One that exists and fails says more than those that are absent.
        let telling = reasons.iter().zip(names()).find(|(reason, name)| {
            !(reason.starts_with(&*name.to_string_lossy()) && reason.contains("No such file"))
        });
        let reason = telling.map(|(reason, _)| reason).or(reasons.first());
        Err(Unavailable::LibraryMissing(format!("{}; {advice}", reason.map_or("", String::as_str))))
    }

    /// The file of the loaded library that holds this address.
    pub fn path_of(address: usize) -> Option<PathBuf> {
        // SAFETY: `Dl_info` is plain data, and the loader only compares the address. The name is
        // null or a C string, which is copied at once.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address as *const c_void, &raw mut info);
            Some(OsStr::from_bytes(offload_hal::c_text(info.dli_fname)?.to_bytes()).into())
        }
    }

    /// The address of a symbol.
    pub fn symbol(&self, name: &str) -> Result<NonNull<c_void>, Unavailable> {
        // SAFETY: the library is open, and the name is a C string.
        let find =
            |name: CString| unsafe { libc::dlsym(self.handle.as_ptr().cast(), name.as_ptr()) };
        CString::new(name).ok().map(find).and_then(NonNull::new).ok_or_else(|| {
            Unavailable::TooOld(format!("{} has no {name}; install a newer driver", self.name))
        })
    }
}

fn loader_message() -> String {
    // SAFETY: `dlerror` gives null or a string that lasts until this thread's next loader call.
    let message = unsafe { offload_hal::c_text(libc::dlerror()) };
    message.map_or_else(String::new, |message| message.to_string_lossy().into())
}
