//! Checks a shared object before the loader sees it, which crashes on a truncated one.

use object::elf;
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{Architecture, Endianness, Object, ObjectSymbol, SymbolKind};
use offload_hal::{Error, ErrorKind, Result};
use std::collections::HashMap;

/// Something that the image itself defines and exports.
#[derive(Clone, Copy)]
pub(crate) enum Export {
    Function,
    Data { size: u64 },
}

const NATIVE: Architecture = if cfg!(target_arch = "x86_64") {
    Architecture::X86_64
} else if cfg!(target_arch = "aarch64") {
    Architecture::Aarch64
} else {
    Architecture::Unknown
};

pub(crate) fn invalid(why: impl std::fmt::Display) -> Error {
    let message = format!("the image is not a shared object for this CPU: {why}");
    Error::new(ErrorKind::InvalidImage, "load", message)
}

pub(crate) fn exports(image: &[u8]) -> Result<HashMap<String, Export>> {
    let file = ElfFile64::<Endianness>::parse(image).map_err(invalid)?;
    let endian = file.endian();
    if file.elf_header().e_type(endian) != elf::ET_DYN {
        return Err(invalid("it was linked without -shared"));
    }
    if NATIVE != Architecture::Unknown && file.architecture() != NATIVE {
        return Err(invalid(format_args!("it was built for {:?}", file.architecture())));
    }
    if file.elf_program_headers().iter().any(|segment| segment.data(endian, image).is_err()) {
        return Err(invalid("a segment lies past the end of the file"));
    }
    let defined = file.dynamic_symbols().filter(ObjectSymbol::is_definition);
    let exports = defined.filter_map(|symbol| {
        let export = match symbol.kind() {
            SymbolKind::Text => Export::Function,
            SymbolKind::Data => Export::Data { size: symbol.size() },
            _ => return None,
        };
        Some((symbol.name().ok()?.to_owned(), export))
    });
    Ok(exports.collect())
}
