//! The program and the libraries that are loaded into it.

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym, PF_W, PT_DYNAMIC, PT_GNU_RELRO, PT_LOAD};
use object::elf::{self, DynamicTag};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::ptr::with_exposed_provenance;
use std::sync::atomic::{AtomicUsize, Ordering::Release};

/// A library as the loader has laid it out.
pub(crate) struct Library<'a> {
    /// What the loader has added to the addresses in the file.
    pub(crate) bias: usize,
    pub(crate) segments: &'a [Elf64_Phdr],
}

/// A place where the loader puts a symbol's address, mostly in the global offset table.
pub(crate) struct Relocation<'a> {
    pub(crate) slot: usize,
    pub(crate) name: &'a CStr,
    /// Another library must define the symbol, which is not so for a weak one.
    pub(crate) is_import: bool,
    pub(crate) has_version: bool,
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
    // SAFETY: `call` casts the pointer back to `F`, and `visit` outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(call::<F>), (&raw mut visit).cast()) };
}

/// What `ask` says of the first library that it has an answer for.
pub(crate) fn find_map<T>(mut ask: impl FnMut(&Library<'_>) -> Option<T>) -> Option<T> {
    let mut answer = None;
    for_each(|library| {
        if answer.is_none() {
            answer = ask(library);
        }
    });
    answer
}

/// Asks about the library that holds `address`.
pub(crate) fn at<T>(address: usize, ask: impl Fn(&Library<'_>) -> T) -> Option<T> {
    find_map(|library| library.contains(address).then(|| ask(library)))
}

/// The bias of the library that holds `address`, which tells it from the others.
pub(crate) fn bias_at(address: usize) -> Option<usize> {
    at(address, |library| library.bias)
}

pub(crate) fn own_bias() -> Option<usize> {
    bias_at(own_bias as *const () as usize)
}

impl Library<'_> {
    /// The addresses of the segments of one kind, such as `PT_LOAD`.
    pub(crate) fn ranges(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.bias + segment.p_vaddr as usize;
            start..start + segment.p_memsz as usize
        })
    }

    pub(crate) fn contains(&self, address: usize) -> bool {
        self.ranges(PT_LOAD).any(|range| range.contains(&address))
    }

    fn slots_of_tag(&self, tag: DynamicTag) -> impl Iterator<Item = &usize> {
        // SAFETY: the segment holds pairs of a tag and a value.
        let pairs = self
            .ranges(PT_DYNAMIC)
            .flat_map(|it| unsafe { table::<[usize; 2]>(it.start, it.len()) });
        pairs.filter(move |pair| pair[0] == tag.0 as usize).map(|pair| &pair[1])
    }

    /// Where the dynamic segment keeps the value of a tag.
    pub(crate) fn slot_of_tag(&self, tag: DynamicTag) -> Option<&usize> {
        self.slots_of_tag(tag).next()
    }

    /// Whether it was linked to a library of this name.
    pub(crate) fn needs(&self, library: &CStr) -> bool {
        let Some(names) = self.address_of_tag(elf::DT_STRTAB) else { return false };
        // SAFETY: the tag's value is the offset of a C string in the table of names.
        let name_at = |offset| unsafe { CStr::from_ptr(with_exposed_provenance(names + offset)) };
        self.slots_of_tag(elf::DT_NEEDED).any(|offset| name_at(offset) == library)
    }

    /// The address of a table that the loader uses for linking.
    fn address_of_tag(&self, tag: DynamicTag) -> Option<usize> {
        // The loader has added the bias to these already, unless the segment is read-only.
        let is_biased =
            self.segments.iter().any(|it| it.p_type == PT_DYNAMIC && it.p_flags & PF_W != 0);
        Some(self.slot_of_tag(tag)? + if is_biased { 0 } else { self.bias })
    }

    pub(crate) fn relocations(&self) -> impl Iterator<Item = Relocation<'_>> {
        /// The tags of a table's address and size: for the linkage table, and for `-fno-plt`.
        const TABLES: [(DynamicTag, DynamicTag); 2] =
            [(elf::DT_JMPREL, elf::DT_PLTRELSZ), (elf::DT_RELA, elf::DT_RELASZ)];
        let tables = TABLES.into_iter().filter_map(|(start, bytes)| {
            let (start, bytes) = (self.address_of_tag(start)?, *self.slot_of_tag(bytes)?);
            // SAFETY: the tags give the table's place and size.
            Some(unsafe { table::<Elf64_Rela>(start, bytes) })
        });
        let symbols = self.address_of_tag(elf::DT_SYMTAB).map(with_exposed_provenance::<Elf64_Sym>);
        let names = self.address_of_tag(elf::DT_STRTAB).map(with_exposed_provenance::<c_char>);
        let versions = self.address_of_tag(elf::DT_VERSYM).map(with_exposed_provenance::<u16>);
        tables.flatten().filter_map(move |relocation| {
            // Most relocations only add the bias, and have no symbol.
            let index = Some((relocation.r_info >> 32) as usize).filter(|index| *index != 0)?;
            // SAFETY: the upper half of a relocation's information is an index into the tables of
            // symbols and versions, and a symbol's name is a C string.
            unsafe {
                let symbol = &*symbols?.add(index);
                Some(Relocation {
                    slot: self.bias + relocation.r_offset as usize,
                    name: CStr::from_ptr(names?.add(symbol.st_name as usize)),
                    is_import: symbol.st_shndx == elf::SHN_UNDEF.0
                        && symbol.st_info >> 4 == elf::STB_GLOBAL.0,
                    has_version: versions
                        .is_some_and(|all| *all.add(index) > elf::VER_NDX_GLOBAL.0),
                })
            }
        })
    }

    /// # Safety
    /// `slot` is one of the library's, and may hold `value`.
    pub(crate) unsafe fn store(&self, slot: usize, value: usize) {
        // SAFETY: the caller guarantees that the slot may hold `value`. If the loader has made its page
        // read-only, the page is writable for just this store.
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
/// The bytes hold values of `T`, and stay mapped for all of `'a`.
pub(crate) unsafe fn table<'a, T>(start: usize, bytes: usize) -> &'a [T] {
    // SAFETY: the caller guarantees that the bytes hold values of `T` for all of `'a`.
    unsafe { std::slice::from_raw_parts(with_exposed_provenance(start), bytes / size_of::<T>()) }
}
