//! The first step: from the compiler's entries to [`Clauses`].
//!
//! | Entry | Becomes |
//! |---|---|
//! | a literal or a private copy | nothing, since it is only a kernel's argument |
//! | one with a mapper | what the mapper's own entries become, see [`mappers`] |
//! | `ATTACH` | an attachment |
//! | `POINTER_AND_OBJECT` | an item for the pointer, one for its target, and an attachment |
//! | `STRIDED` | a section, see [`strided`] |
//! | any other | an item. One that is a member joins its variable, see [`members`] |

mod characters;
mod clauses;
mod decoder;
mod mappers;
mod members;
mod steps;
mod strided;

pub(crate) use clauses::{Attachment, Clauses, Item, When};
pub(crate) use strided::Section;

use super::{Action, Entries};
use crate::abi::MapType;
use crate::devices::Device;
use crate::report::{Result, inform};
use decoder::{Decoder, check_length, describe};

#[inline(always)]
pub(crate) fn decode(
    action: Action,
    device: &'static Device,
    entries: &Entries,
    clauses: &mut Clauses,
) -> Result<()> {
    let mut decoder = Decoder::new(action, device, clauses);
    for (index, entry) in entries.iter().enumerate() {
        inform!(ARGUMENTS, "item {index} is {}, of map type {:#x}", describe(&entry), entry.kind.0);
        if entry.kind.has(MapType::LITERAL | MapType::PRIVATE) {
            check_length(&entry)?;
            continue;
        }
        if index > 0 && entry.kind.parent().is_none() && !entry.kind.has(MapType::ATTACH) {
            decoder.end_variable();
        }
        let mapper = entries.mapper(index);
        if entry.kind.has(MapType::STRIDED) {
            decoder.add_section(Section::read(entries, index)?, mapper)?;
        } else if let Some(mapper) = mapper {
            decoder.run_mapper(mapper, &entry)?;
        } else {
            decoder.add(&entry)?;
        }
    }
    decoder.end_variable();
    Ok(())
}
