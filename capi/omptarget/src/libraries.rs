//! The program and the libraries that are loaded into it.

use libc::Elf64_Phdr;
use std::ffi::{c_int, c_void};
use std::ops::Range;

/// A library as the loader has laid it out.
pub(crate) struct Library<'a> {
    /// What the loader has added to the addresses in the file.
    pub(crate) bias: usize,
    pub(crate) segments: &'a [Elf64_Phdr],
}

/// Visits each, while none can be unloaded. A constructor may wait for a thread that calls this, since
/// constructors do not run under the lock that it takes.
pub(crate) fn for_each<F: FnMut(&Library<'_>)>(mut visit: F) {
    unsafe extern "C" fn call<F: FnMut(&Library<'_>)>(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes one library with that many segments, and passes on our pointer.
        unsafe {
            let info = &*info;
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (*visit.cast::<F>())(&Library { bias: info.dlpi_addr as usize, segments });
        }
        0
    }
    // SAFETY: `call` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(call::<F>), (&raw mut visit).cast()) };
}

impl Library<'_> {
    /// The addresses of the segments of one kind, such as `PT_LOAD`.
    pub(crate) fn ranges(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.bias + segment.p_vaddr as usize;
            start..start + segment.p_memsz as usize
        })
    }
}
