//! Questions about the host process: which object holds an address, and who is calling.

use super::libraries;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSegment, ObjectSymbol, ReadCache};
use offload_rt::hal::c_text;
use rustc_hash::FxHashMap;
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;

/// The executable, or a library.
pub(crate) struct LoadedObject {
    pub(crate) path: CString,
    start: usize,
}

fn look_up(address: usize) -> libc::Dl_info {
    // SAFETY: an all-zero answer is valid, and `dladdr` takes any address.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(std::ptr::without_provenance(address), &raw mut found);
        found
    }
}

impl LoadedObject {
    pub(crate) fn at(address: usize) -> Self {
        let found = look_up(address);
        // SAFETY: the loader's names are null or C strings.
        let path = unsafe { c_text(found.dli_fname) }.unwrap_or(c"a program").into();
        Self { path, start: found.dli_fbase.addr() }
    }

    pub(crate) fn is_executable(&self) -> bool {
        // SAFETY: `getauxval` only reads the process's auxiliary vector, and accepts any key.
        Self::at(unsafe { libc::getauxval(libc::AT_ENTRY) } as usize).start == self.start
    }

    /// The size of each variable that the object's file lists, by address.
    fn variable_sizes(&self) -> Option<FxHashMap<usize, usize>> {
        let path = if self.is_executable() { c"/proc/thread-self/exe" } else { &self.path };
        let file = ReadCache::new(std::fs::File::open(OsStr::from_bytes(path.to_bytes())).ok()?);
        let elf = ElfFile64::<LittleEndian, _>::parse(&file).ok()?;
        let bias = self.start.wrapping_sub(elf.segments().next()?.address() as usize);
        let variables = elf
            .symbols()
            .chain(elf.dynamic_symbols())
            .filter(|it| it.kind() == object::SymbolKind::Data && it.size() > 0);
        Some(
            variables
                .map(|it| (bias.wrapping_add(it.address() as usize), it.size() as usize))
                .collect(),
        )
    }
}

/// The sizes of the host's global variables. Each object's symbols are read once.
#[derive(Default)]
pub(crate) struct VariableSizes(FxHashMap<usize, FxHashMap<usize, usize>>);

impl VariableSizes {
    /// `None` if the symbols have been stripped.
    pub(crate) fn of(&mut self, address: usize) -> Option<usize> {
        let object = LoadedObject::at(address);
        let sizes = self
            .0
            .entry(object.start)
            .or_insert_with(|| object.variable_sizes().unwrap_or_default());
        sizes.get(&address).copied()
    }
}

/// What a new library's import of this name is bound to, unless it brings its own.
pub(crate) fn global_symbol(name: &CStr) -> Option<usize> {
    symbol_in(None, name)
}

/// One of this library's exports, even if an earlier library has the name too.
pub(crate) fn own_symbol(name: &CStr) -> Option<usize> {
    symbol_in(Some(&LoadedObject::at(own_symbol as *const () as usize).path), name)
}

/// `None` is the program. With `RTLD_DEFAULT` in its place, the library that has the symbol could
/// never be unloaded.
fn symbol_in(library: Option<&CStr>, name: &CStr) -> Option<usize> {
    let path = library.map_or(std::ptr::null(), CStr::as_ptr);
    // SAFETY: the names are C strings, and opening without loading runs no code.
    unsafe {
        let handle = NonNull::new(libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD))?;
        let address = NonNull::new(libc::dlsym(handle.as_ptr(), name.as_ptr()));
        libc::dlclose(handle.as_ptr());
        Some(address?.as_ptr().expose_provenance())
    }
}

pub(crate) fn is_main_thread() -> bool {
    // SAFETY: these calls take no arguments and cannot fail.
    unsafe { libc::gettid() == libc::getpid() }
}

/// An address in each of the innermost calls that the thread is in.
fn calls() -> impl Iterator<Item = usize> {
    let mut frames = [std::ptr::null_mut(); 32];
    // SAFETY: it writes no more than the array's length.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    // A call that never returns may be its function's last instruction.
    frames.into_iter().take(count.max(0) as usize).map(|frame| frame.addr().wrapping_sub(1))
}

/// Where this library was called from. A sanitizer's frames may come before our own.
pub(crate) fn outside_caller() -> Option<usize> {
    let own = libraries::own_bias();
    let is_outside = |call: &usize| libraries::bias_at(*call) != own;
    calls().skip_while(is_outside).find(is_outside)
}

/// The innermost of these functions of the C library's that the calling thread is in.
pub(crate) fn innermost_of<'a>(functions: &[&'a CStr]) -> Option<&'a CStr> {
    calls().find_map(|call| {
        let name = look_up(call).dli_sname;
        // SAFETY: the loader's names are null or C strings.
        let name = unsafe { c_text(name) }?;
        functions.iter().copied().find(|function| *function == name)
    })
}
