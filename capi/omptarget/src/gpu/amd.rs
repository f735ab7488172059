//! AMD's code objects. LLVM builds them for its own loader, and HIP reads more into their metadata.

use crate::image::{self, Elf};
use crate::report::Result;
use object::{
    Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SectionKind,
};
use std::ops::Range;

/// Strings of the metadata, which is MessagePack, each with a replacement of the same length.
const REPLACEMENTS: [(&[u8], &[u8]); 3] = [
    // HIP would run these kernels as it loads and unloads the image. But constructors need the device
    // runtime to be set up first, and destructors must run at exit. Any other kind is an ordinary one.
    (b"\xa5.kind\xa4init", b"\xa5.kind\xa4none"),
    (b"\xa5.kind\xa4fini", b"\xa5.kind\xa4none"),
    // Unoptimised kernels list this buffer, which OpenMP never uses, and HIP refuses them without PCIe
    // atomics. The offset in its place is zero, as the buffer's address is under LLVM's library.
    (b"\xb6hidden_hostcall_buffer", b"\xb6hidden_global_offset_x"),
];

/// Where the metadata lies in the file.
fn metadata(elf: &Elf<'_>) -> Range<usize> {
    let (start, size) =
        elf.section_by_name(".note").and_then(|it| it.file_range()).unwrap_or_default();
    start as usize..start.saturating_add(size) as usize
}

pub(crate) fn adapt_to_hip(code: &mut [u8]) -> Result<()> {
    let range = metadata(&image::parse(code)?);
    let metadata = code.get_mut(range).unwrap_or_default();
    for at in 0..metadata.len() {
        if let Some((_, new)) = REPLACEMENTS.iter().find(|(old, _)| metadata[at..].starts_with(old))
        {
            metadata[at..at + new.len()].copy_from_slice(new);
        }
    }
    Ok(())
}

pub(super) fn has_dynamic_stack(elf: &Elf<'_>) -> bool {
    image::find(elf.data().get(metadata(elf)).unwrap_or_default(), b".uses_dynamic_stack\xc3")
        .is_some()
}

/// Whether code or data may hold an address in `variable`. It errs towards yes.
pub(super) fn may_refer_to(elf: &Elf<'_>, variable: Range<u64>) -> bool {
    // Code adds a literal to the address of an instruction close to that literal.
    const REACH: u64 = 32;
    let near = variable.start.saturating_sub(REACH)..variable.end + REACH;
    let in_code = elf.sections().filter(|it| it.kind() == SectionKind::Text).any(|section| {
        let (words, _) = section.data().unwrap_or_default().as_chunks();
        let mut literals = (section.address()..).step_by(4).zip(words);
        literals.any(|(at, word)| {
            near.contains(&at.wrapping_add_signed(i32::from_le_bytes(*word).into()))
        })
    });
    let address_of =
        |index| Some(elf.dynamic_symbol_table()?.symbol_by_index(index).ok()?.address());
    in_code
        || elf.dynamic_relocations().into_iter().flatten().any(|(_, relocation)| {
            let base = match relocation.target() {
                RelocationTarget::Symbol(index) => address_of(index).unwrap_or(0),
                _ => 0,
            };
            variable.contains(&base.wrapping_add_signed(relocation.addend()))
        })
}
