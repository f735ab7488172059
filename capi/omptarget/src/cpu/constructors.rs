//! Loading a CPU image without running its constructors, and running them at the device's first use.
//!
//! The loader is told that the image's arrays of constructors and destructors are empty. It reads the
//! destructors' size only when it unloads the image, so that size is put back once the constructors run.

use crate::host::libraries;
use crate::image;
use crate::report::{Failure, Result};
use object::LittleEndian;
use object::elf::{DT_FINI_ARRAYSZ, DT_INIT_ARRAY, DT_INIT_ARRAYSZ};
use object::read::elf::{Dyn, ProgramHeader};
use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Where a program header has its physical address, which no loader uses.
const PHYSICAL_ADDRESS: usize = std::mem::offset_of!(libc::Elf64_Phdr, p_paddr);

type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

/// The constructors that one copy of an image is still to run.
pub(crate) struct DeferredConstructors {
    /// Its first segment's physical address, by which the copy is found among the libraries.
    mark: u64,
    constructor_bytes: usize,
    destructor_bytes: usize,
}

pub(crate) fn defer(code: &mut [u8]) -> Result<DeferredConstructors> {
    // Only a count, hence Relaxed. No real address is so high.
    static NEXT_MARK: AtomicU64 = AtomicU64::new(0x0ff1_0ad0 << 32);
    let elf = image::parse(code)?;
    let segments = elf.elf_program_headers();
    let tags = segments.iter().find_map(|it| it.dynamic(LittleEndian, &*code).ok().flatten());
    let tags = tags.ok_or_else(|| Failure::new("it is damaged: it has no dynamic segment"))?;
    let offset = |address: usize| address - code.as_ptr().addr();
    let mark_at = offset(segments.as_ptr().addr()) + PHYSICAL_ADDRESS;
    let sizes = [DT_INIT_ARRAYSZ, DT_FINI_ARRAYSZ].map(|wanted| {
        let tag = tags.iter().find(|tag| tag.d_tag(LittleEndian) == wanted)?;
        Some((offset((&raw const tag.d_val).addr()), tag.d_val(LittleEndian) as usize))
    });
    let [constructor_bytes, destructor_bytes] = sizes.map(|size| {
        let Some((at, bytes)) = size else { return 0 };
        code[at..at + 8].fill(0);
        bytes
    });
    let mark = NEXT_MARK.fetch_add(1, Relaxed);
    code[mark_at..mark_at + 8].copy_from_slice(&mark.to_le_bytes());
    Ok(DeferredConstructors { mark, constructor_bytes, destructor_bytes })
}

impl DeferredConstructors {
    /// # Safety
    /// The copy is loaded, and stays so during the call. Its constructors are trusted.
    pub(crate) unsafe fn run(self) {
        let constructors = libraries::find_map(|library| {
            library.segments.first().filter(|segment| segment.p_paddr == self.mark)?;
            if let Some(slot) = library.slot_of_tag(DT_FINI_ARRAYSZ) {
                let slot = std::ptr::from_ref(slot).expose_provenance();
                // SAFETY: the slot is this library's, and gets the value that its file had.
                unsafe { library.store(slot, self.destructor_bytes) };
            }
            let start = library.bias + library.slot_of_tag(DT_INIT_ARRAY)?;
            // SAFETY: the tags give the array's place and size, and the caller keeps it loaded.
            Some(unsafe { libraries::table::<Constructor>(start, self.constructor_bytes) })
        });
        // As on a GPU, they get no arguments and no environment.
        let empty = [std::ptr::null()];
        for constructor in constructors.unwrap_or_default() {
            // SAFETY: the caller guarantees that they are loaded and trusted, and each runs once.
            unsafe { constructor(0, empty.as_ptr(), empty.as_ptr()) };
        }
    }
}
