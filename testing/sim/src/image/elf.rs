//! What cubins and AMD code objects have in common.

use super::Global;
use super::raw::{Raw, malformed};
use crate::Result;
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};

pub(super) const MAGIC: &[u8] = b"\x7fELF";

pub(super) type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// Both vendors' tools end the file with one of its two header tables.
pub(super) fn parse(raw: &Raw, machine: u64) -> Result<Elf<'_>> {
    if !raw.starts_with(b"\x7fELF\x02\x01") || raw.number(18, 2)? != machine {
        return Err(malformed("it is not an ELF file for this vendor's devices"));
    }
    let table_end = |start, sizes: u64| -> Result<u64> {
        let bytes = raw.number(sizes, 2)? * raw.number(sizes + 2, 2)?;
        Ok(raw.number(start, 8)?.saturating_add(bytes))
    };
    Elf::parse(raw.bytes(table_end(32, 54)?.max(table_end(40, 58)?))?).map_err(malformed)
}

pub(super) fn global(elf: &Elf, symbol: &ElfSymbol64<LittleEndian>) -> Option<Global> {
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    let (name, bytes) = (symbol.name().ok()?.into(), symbol.size());
    let initial = section.data_range(symbol.address(), bytes).ok()?.unwrap_or_default().into();
    (symbol.kind() == SymbolKind::Data && bytes > 0).then_some(Global { name, bytes, initial })
}
