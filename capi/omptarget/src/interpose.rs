//! Stepping between a loaded library and a function of its own. Exporting the name would not do,
//! since programs list libomp before us.

use crate::libraries::{self, Library};
use libc::{Elf64_Rela, Elf64_Sym, PF_W, PT_DYNAMIC, PT_GNU_RELRO, PT_LOAD};
use std::sync::atomic::{AtomicUsize, Ordering::Release};

/// Sends the calls that `function`'s library makes to it to `replacement`. A library that does not
/// call it through its global offset table stays as it is.
///
/// # Safety
/// The two have one type, and `replacement` is never unloaded.
pub(crate) unsafe fn redirect_own_calls(function: usize, replacement: usize) {
    libraries::for_each(|library| {
        if library.ranges(PT_LOAD).any(|range| range.contains(&function))
            && let Some(slot) = library.slot_of(function)
        {
            // SAFETY: the slot is this library's, and the caller vouches for the replacement.
            unsafe { library.store(slot, replacement) };
        }
    });
}

impl Library<'_> {
    /// Where the global offset table keeps the address of a function that the library defines.
    fn slot_of(&self, function: usize) -> Option<usize> {
        const SYMBOLS: usize = 6;
        /// The tags of a table's address and size: for the linkage table, and for `-fno-plt`.
        const RELOCATIONS: [(usize, usize); 2] = [(23, 2), (7, 8)];
        let dynamic = self.ranges(PT_DYNAMIC).next()?;
        // SAFETY: the segment holds pairs of a tag and a value.
        let tags = unsafe { table::<[usize; 2]>(dynamic.start, dynamic.len()) };
        let value = |tag| tags.iter().find(|pair| pair[0] == tag).map(|pair| pair[1]);
        // The loader has added the bias already, unless the segment is read-only.
        let is_biased =
            self.segments.iter().any(|it| it.p_type == PT_DYNAMIC && it.p_flags & PF_W != 0);
        let address = |tag| Some(value(tag)? + if is_biased { 0 } else { self.bias });
        let symbols = std::ptr::with_exposed_provenance::<Elf64_Sym>(address(SYMBOLS)?);
        let tables = RELOCATIONS.into_iter().filter_map(|(start, bytes)| {
            // SAFETY: the tags give the table's place and size.
            Some(unsafe { table::<Elf64_Rela>(address(start)?, value(bytes)?) })
        });
        let relocation = tables.flatten().find(|relocation| {
            // SAFETY: the upper half of a relocation's information is the index of its symbol.
            let symbol = unsafe { &*symbols.add((relocation.r_info >> 32) as usize) };
            self.bias + symbol.st_value as usize == function
        })?;
        Some(self.bias + relocation.r_offset as usize)
    }

    /// # Safety
    /// `slot` is one of the library's, and may hold `value`.
    unsafe fn store(&self, slot: usize, value: usize) {
        // SAFETY: the loader seals only whole pages, and such a page is sealed again afterwards.
        unsafe {
            let page_bytes = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let page_of = |address: usize| address / page_bytes * page_bytes;
            let is_sealed = self
                .ranges(PT_GNU_RELRO)
                .any(|range| (range.start..page_of(range.end)).contains(&slot));
            let page = std::ptr::with_exposed_provenance_mut(page_of(slot));
            if is_sealed
                && libc::mprotect(page, page_bytes, libc::PROT_READ | libc::PROT_WRITE) != 0
            {
                return;
            }
            AtomicUsize::from_ptr(std::ptr::with_exposed_provenance_mut(slot))
                .store(value, Release);
            if is_sealed {
                libc::mprotect(page, page_bytes, libc::PROT_READ);
            }
        }
    }
}

/// # Safety
/// The bytes hold values of `T`, and stay.
unsafe fn table<'a, T>(start: usize, bytes: usize) -> &'a [T] {
    // SAFETY: the caller guarantees it.
    unsafe {
        std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), bytes / size_of::<T>())
    }
}
