//! Programs and their symbols.

use crate::abi::{errc, symbol_info, symbol_kind};
use crate::failure::{Failure, Result, given, require, unknown};
use crate::handles::{Handle, Kind};
use crate::info::{Out, Value, put};
use crate::session::Session;
use crate::table::Table;
use offload_rt::hal::lock;
use offload_rt::raw::{self, Convention, Memory};
use offload_rt::{ErrorKind, Image};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::{CStr, c_char};
use std::ptr::NonNull;
use std::sync::Mutex;

/// The runtime's limit. A larger size is taken for a mistake, and no slice is made of it.
const MAX_IMAGE_BYTES: usize = 2 << 30;

static PROGRAMS: Table<Program> = Table::new(Kind::Program);
pub(crate) static SYMBOLS: Table<Symbol> = Table::new(Kind::Symbol);

struct Program {
    module: raw::Module,
    symbols: Mutex<HashMap<(String, u32), Handle>>,
}

pub(crate) enum Symbol {
    Kernel(raw::Kernel),
    Global(Memory),
}

impl Symbol {
    pub(crate) fn kernel(&self) -> Result<&raw::Kernel> {
        match self {
            Self::Kernel(kernel) => Ok(kernel),
            Self::Global(_) => Err(Failure::new(errc::SYMBOL_KIND, "the symbol is no kernel")),
        }
    }
}

/// An image's first byte and its size.
pub(crate) type Bytes = (Option<NonNull<u8>>, usize);

/// # Safety
/// The bytes are readable.
unsafe fn image<'a>((start, size): Bytes) -> Result<&'a [u8]> {
    let start = given(start, "ProgData")?;
    require(size <= MAX_IMAGE_BYTES, errc::INVALID_SIZE, "an image has 2 GiB at most")?;
    // SAFETY: the caller guarantees that `size` bytes are readable at `start`.
    Ok(unsafe { std::slice::from_raw_parts(start.as_ptr(), size) })
}

/// # Safety
/// The bytes are readable, and `out` is writable.
pub(crate) unsafe fn is_valid(
    session: &Session,
    device: Handle,
    bytes: Bytes,
    out: Out<bool>,
) -> Result<()> {
    // SAFETY: the caller guarantees that the image is readable and `out` is writable.
    unsafe {
        let (device, image) = (session.device(device)?, image(bytes)?);
        put(out, "Valid", || Ok(device.open(&session.context)?.accepts(image)))
    }
}

/// # Safety
/// The bytes are readable, their code is trusted, and `out` is writable.
pub(crate) unsafe fn create(
    session: &Session,
    device: Handle,
    bytes: Bytes,
    out: Out<Handle>,
) -> Result<()> {
    // SAFETY: the caller guarantees that the image is readable and trusted, and `out` is writable.
    unsafe {
        let (device, image) = (session.device(device)?, image(bytes)?);
        put(out, "Program", || {
            let module = device.open(&session.context)?.load(Image::Binary(image))?;
            PROGRAMS.insert(Program { module, symbols: Mutex::default() })
        })
    }
}

pub(crate) fn destroy(program: Handle) -> Result<()> {
    let program = PROGRAMS.remove(program)?;
    lock(&program.symbols).values().try_for_each(|symbol| SYMBOLS.remove(*symbol).map(drop))
}

pub(crate) fn destroy_all() {
    SYMBOLS.clear();
    PROGRAMS.clear();
}

impl Program {
    fn symbol(&self, name: &str, kind: u32) -> Result<Handle> {
        let mut symbols = lock(&self.symbols);
        let vacancy = match symbols.entry((name.into(), kind)) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(vacancy) => vacancy,
        };
        let found = match kind {
            symbol_kind::KERNEL => self.module.kernel(name, Convention::Grid).map(Symbol::Kernel),
            symbol_kind::GLOBAL_VARIABLE => self.module.global(name).map(Symbol::Global),
            _ => return Err(unknown("ol_symbol_kind_t", kind)),
        };
        let symbol = found.map_err(|error| match error.kind() {
            ErrorKind::Unsupported => Failure::new(errc::NOT_FOUND, error),
            _ => error.into(),
        })?;
        Ok(*vacancy.insert(SYMBOLS.insert(symbol)?))
    }
}

/// # Safety
/// `name` is a C string, and `out` is writable.
pub(crate) unsafe fn symbol(
    program: Handle,
    name: Option<NonNull<c_char>>,
    kind: u32,
    out: Out<Handle>,
) -> Result<()> {
    // SAFETY: the caller guarantees that `name` is a C string and `out` is writable.
    PROGRAMS.with(program, |program| unsafe {
        let name = CStr::from_ptr(given(name, "Name")?.as_ptr()).to_string_lossy();
        put(out, "Symbol", || program.symbol(&name, kind))
    })
}

pub(crate) fn symbol_info(symbol: Handle, name: u32) -> Result<Value> {
    use symbol_info::{GLOBAL_VARIABLE_ADDRESS, GLOBAL_VARIABLE_SIZE, KIND};
    SYMBOLS.with(symbol, |symbol| match (symbol, name) {
        (Symbol::Kernel(_), KIND) => Ok(Value::Number(symbol_kind::KERNEL)),
        (Symbol::Global(_), KIND) => Ok(Value::Number(symbol_kind::GLOBAL_VARIABLE)),
        (Symbol::Global(global), GLOBAL_VARIABLE_ADDRESS) => Ok(Value::Wide(global.address.0)),
        (Symbol::Global(global), GLOBAL_VARIABLE_SIZE) => Ok(Value::Wide(global.size)),
        (Symbol::Kernel(_), GLOBAL_VARIABLE_ADDRESS | GLOBAL_VARIABLE_SIZE) => {
            Err(Failure::new(errc::SYMBOL_KIND, "the symbol is no global variable"))
        }
        _ => Err(unknown("ol_symbol_info_t", name)),
    })
}
