//! Checks that an ELF image is whole, since a driver follows its offsets with no length to stop it.

use crate::errors::invalid_image;
use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use offload_hal::Result;

/// Fails unless `image` is for `machine`, and all that it points to lies inside.
pub fn whole_elf(image: &[u8], machine: u16) -> Result<()> {
    let header = FileHeader64::<LittleEndian>::parse(image).map_err(invalid_image)?;
    let found = u16::from_le_bytes([image[18], image[19]]);
    if found != machine {
        return Err(invalid_image(format_args!("it is for ELF machine {found}, not {machine}")));
    }
    let check = || -> object::Result<bool> {
        let sections = header.sections(LittleEndian, image)?;
        let segments = header.program_headers(LittleEndian, image)?;
        Ok(sections.iter().all(|section| section.data(LittleEndian, image).is_ok())
            && segments.iter().all(|segment| segment.data(LittleEndian, image).is_ok()))
    };
    match check().map_err(invalid_image)? {
        true => Ok(()),
        false => Err(invalid_image("a section or segment lies past its end")),
    }
}
