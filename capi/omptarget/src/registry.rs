//! The executables and libraries that have registered images. Registering calls no driver.

use crate::abi::{Descriptor, Entry, refuse_version};
use crate::host::process::LoadedObject;
use crate::image::{self, Target};
use crate::report::{Result, say};
use offload_rt::hal::lock;
use std::ffi::{CStr, CString};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

/// The generation while nothing has registered.
pub(crate) const FIRST_GENERATION: u64 = 1;

static UNITS: Mutex<Vec<Arc<Unit>>> = Mutex::new(Vec::new());
/// Counts registrations. Release pairs with Acquire, so whoever sees a count also sees its flags.
static GENERATION: AtomicU64 = AtomicU64::new(FIRST_GENERATION);
static UNIFIED_MEMORY: AtomicBool = AtomicBool::new(false);

/// An executable or a library.
pub(crate) struct Unit {
    pub(crate) id: u64,
    pub(crate) file: String,
    pub(crate) path: CString,
    pub(crate) descriptor: usize,
    /// It is the executable, or has been pinned for the exit. The flag orders nothing, hence Relaxed.
    stays_loaded: AtomicBool,
    /// Its hook has run at exit. Hooks run one at a time, hence Relaxed.
    has_ended: AtomicBool,
    /// In the unit's own memory, which is read only under this lock and while it is `Some`.
    contents: Mutex<Option<Contents>>,
}

struct Contents {
    images: Vec<(Target, &'static [u8])>,
    entries: &'static [Entry],
}

// SAFETY: the entries, and the names that they point to, are never written.
unsafe impl Send for Contents {}

/// A kernel or global, as it is named in both the host's code and an image.
pub(crate) struct Symbol {
    pub(crate) name: String,
    pub(crate) address: usize,
    pub(crate) size: usize,
    pub(crate) flags: u32,
}

/// # Safety
/// `first..end` is an array, or empty.
unsafe fn between<T>(first: *const T, end: *const T) -> &'static [T] {
    let count = end.addr().saturating_sub(first.addr()) / size_of::<T>();
    if count == 0 || first.is_null() {
        return &[];
    }
    // SAFETY: the caller guarantees that `first..end` is an array.
    unsafe { std::slice::from_raw_parts(first, count) }
}

/// # Safety
/// The descriptor comes unchanged from the compiler.
unsafe fn read(descriptor: &Descriptor) -> Result<Contents> {
    let Descriptor { image_count, images, first_entry, entries_end } = *descriptor;
    // SAFETY: the caller guarantees that the descriptor's pointers bound the compiler's arrays.
    // An entry of any version starts with a word.
    unsafe {
        if first_entry < entries_end && first_entry.cast::<u64>().read() != 0 {
            return Err(refuse_version("it was compiled by clang 19 or older"));
        }
        let entries = between(first_entry, entries_end);
        if let Some(entry) = entries.iter().find(|entry| entry.version > 1 || entry.reserved != 0) {
            return Err(refuse_version(format_args!("its entries have version {}", entry.version)));
        }
        let images = between(images, images.wrapping_add(image_count.max(0) as usize)).iter();
        let images =
            images.filter_map(|image| image::inspect(between(image.start, image.end)).transpose());
        Ok(Contents { images: images.collect::<Result<_>>()?, entries })
    }
}

/// # Safety
/// The descriptor comes unchanged from the compiler, and stays until it is unregistered.
pub(crate) unsafe fn register(descriptor: &Descriptor) -> Option<Arc<Unit>> {
    let address = std::ptr::from_ref(descriptor).addr();
    let object = LoadedObject::at(address);
    let (is_executable, path) = (object.is_executable(), object.path);
    let file = path.to_string_lossy().into_owned();
    // SAFETY: the caller guarantees that the compiler made the descriptor, and that it stays.
    let contents = match unsafe { read(descriptor) } {
        Ok(contents) => contents,
        Err(why) => {
            say(format_args!("the image in {file} is refused: {why}"));
            return None;
        }
    };
    let requires = contents.entries.iter().filter(|entry| entry.flags == Entry::REQUIRES);
    if requires.fold(0, |all, entry| all | entry.data) & Entry::UNIFIED_SHARED_MEMORY != 0 {
        require_unified_memory();
    }
    let (mut units, stays_loaded) = (lock(&UNITS), is_executable.into());
    let (id, contents) = (GENERATION.load(Relaxed), Mutex::new(Some(contents)));
    let (descriptor, has_ended) = (address, AtomicBool::new(false));
    let unit = Arc::new(Unit { id, file, path, descriptor, stays_loaded, has_ended, contents });
    units.push(Arc::clone(&unit));
    GENERATION.store(id + 1, Release);
    Some(unit)
}

pub(crate) fn find(descriptor: usize) -> Option<Arc<Unit>> {
    lock(&UNITS).iter().rfind(|unit| unit.descriptor == descriptor).cloned()
}

/// The name of the kernel or global that has this address on the host.
#[cold]
pub(crate) fn name_at(address: usize) -> Option<String> {
    let mut symbols = units().into_iter().flat_map(|unit| unit.symbols());
    symbols.find(|symbol| symbol.address == address).map(|symbol| symbol.name)
}

pub(crate) fn units() -> Vec<Arc<Unit>> {
    lock(&UNITS).clone()
}

/// Whether every unit has been unloaded, or has seen the process's exit.
pub(crate) fn have_all_ended() -> bool {
    lock(&UNITS).iter().all(|unit| unit.has_ended.load(Relaxed))
}

#[inline]
pub(crate) fn generation() -> u64 {
    GENERATION.load(Acquire)
}

pub(crate) fn require_unified_memory() {
    UNIFIED_MEMORY.store(true, Relaxed);
}

#[inline]
pub(crate) fn has_unified_memory() -> bool {
    UNIFIED_MEMORY.load(Relaxed)
}

impl Unit {
    pub(crate) fn stays_loaded(&self) -> bool {
        self.stays_loaded.load(Relaxed)
    }

    /// Keeps `dlclose` from unmapping it.
    pub(crate) fn pin(&self) {
        // SAFETY: the path is a C string, and opening without loading runs no code.
        let open =
            || unsafe { libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        if !self.stays_loaded() && !open().is_null() {
            self.stays_loaded.store(true, Relaxed);
        }
    }

    pub(crate) fn note_exit(&self) {
        self.has_ended.store(true, Relaxed);
    }

    /// Afterwards nothing reads its memory.
    pub(crate) fn withdraw(&self) {
        lock(&UNITS).retain(|unit| unit.id != self.id);
        *lock(&self.contents) = None;
    }

    pub(crate) fn is_registered(&self) -> bool {
        lock(&self.contents).is_some()
    }

    pub(crate) fn targets(&self) -> Vec<Target> {
        lock(&self.contents)
            .iter()
            .flat_map(|contents| &contents.images)
            .map(|(target, _)| *target)
            .collect()
    }

    /// The images that `fit`, each with its address. They are copied, since another thread may unload
    /// the unit at any time.
    pub(crate) fn images(
        &self,
        fit: impl Fn(Target, &[u8]) -> bool,
    ) -> Vec<(Target, usize, Vec<u8>)> {
        let contents = lock(&self.contents);
        let images = contents.iter().flat_map(|contents| &contents.images);
        let fitting = images.filter(|(target, code)| fit(*target, code));
        fitting.map(|(target, code)| (*target, code.as_ptr().addr(), code.to_vec())).collect()
    }

    pub(crate) fn symbols(&self) -> Vec<Symbol> {
        let contents = lock(&self.contents);
        let entries = contents.iter().flat_map(|contents| contents.entries);
        let named = entries.filter(|entry| entry.language == Entry::OPENMP && entry.address != 0);
        let symbol = |&Entry { name, address, size, flags, .. }| {
            // SAFETY: the unit is registered, and an entry's name is a C string.
            let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into();
            Symbol { name, address, size, flags }
        };
        named.map(symbol).collect()
    }

    /// The host's bytes of one of its globals.
    pub(crate) fn value_of(&self, global: &Symbol) -> Option<Vec<u8>> {
        let start = std::ptr::with_exposed_provenance::<u8>(global.address);
        // SAFETY: the unit is registered, so its global is there.
        lock(&self.contents)
            .as_ref()
            .map(|_| unsafe { std::slice::from_raw_parts(start, global.size) }.into())
    }
}
