//! Questions about the host process: which object holds an address, and who is calling.

use super::libraries;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSegment, ObjectSymbol, ReadCache};
use offload_rt::hal::c_text;
use rustc_hash::FxHashMap;
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;
use std::sync::OnceLock;

/// How far up the stack a caller is looked for.
const MOST_FRAMES: usize = 32;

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

/// Whether the process can execute what is at `address`. Code that a program has generated counts too.
pub(crate) fn is_code(address: usize) -> bool {
    let is_in_a_library = libraries::at(address, |library| {
        let mut executable = library.segments.iter().filter(|it| it.p_flags & libc::PF_X != 0);
        executable.any(|it| {
            address.wrapping_sub(library.bias + it.p_vaddr as usize) < it.p_memsz as usize
        })
    });
    let allows = |line: &str| {
        let ((start, rest), parse) =
            (line.split_once('-')?, |text| usize::from_str_radix(text, 16).ok());
        let (end, access) = rest.split_once(' ')?;
        (parse(start)?..parse(end)?).contains(&address).then(|| access.get(2..3) == Some("x"))
    };
    let is_mapped_so = || std::fs::read_to_string("/proc/self/maps").ok()?.lines().find_map(allows);
    is_in_a_library.or_else(is_mapped_so).unwrap_or(false)
}

/// Gives `visit` the return address of each call that the thread is in, innermost first, until it has an answer.
fn find_in_calls<T>(mut visit: impl FnMut(usize) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(usize) -> bool;
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
            visit: *mut c_void,
        ) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }
    unsafe extern "C" fn step(frame: *mut c_void, visit: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a frame of its own, and our pointer unchanged. Any result but zero stops it.
        unsafe { (*visit.cast::<Visit<'_>>())(_Unwind_GetIP(frame)).into() }
    }
    let (mut answer, mut depth) = (None, 0);
    let mut is_done: Visit<'_> = &mut |address| {
        (answer, depth) = (visit(address), depth + 1);
        answer.is_some() || depth == MOST_FRAMES
    };
    // SAFETY: `step` casts the pointer back to its type, and the closure outlives the walk.
    unsafe { _Unwind_Backtrace(step, (&raw mut is_done).cast()) };
    answer
}

/// The address that this library will return to. A sanitizer's frames may come before our own.
pub(crate) fn outside_caller() -> Option<usize> {
    static OWN: OnceLock<Range<usize>> = OnceLock::new();
    let own = OWN.get_or_init(|| {
        let inside = outside_caller as *const () as usize;
        let segment = libraries::at(inside, |library| {
            library.ranges(libc::PT_LOAD).find(|it| it.contains(&inside))
        });
        segment.flatten().unwrap_or_default()
    });
    let mut has_been_inside = false;
    find_in_calls(|address| {
        let is_inside = own.contains(&address);
        has_been_inside |= is_inside;
        (has_been_inside && !is_inside).then_some(address)
    })
}

/// The innermost of these functions of the C library's that the calling thread is in.
pub(crate) fn innermost_of<'a>(functions: &[&'a CStr]) -> Option<&'a CStr> {
    find_in_calls(|address| {
        // A call that never returns may be its function's last instruction.
        let name = look_up(address.wrapping_sub(1)).dli_sname;
        // SAFETY: the loader's names are null or C strings.
        let name = unsafe { c_text(name) }?;
        functions.iter().copied().find(|function| *function == name)
    })
}
