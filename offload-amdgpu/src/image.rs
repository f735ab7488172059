//! Checks that a code object or a bundle is whole, and reads its kernels' parameters.

use object::LittleEndian;
use object::read::elf::{FileHeader, SectionHeader};
use offload_hal::{Field, Result};
use offload_stream::driver::{Entry, Interface, whole_elf};
use offload_stream::invalid_image;
use rmpv::{Value, ValueRef};

const EM_AMDGPU: u16 = 224;
const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_BUNDLE_MAGIC: &[u8] = b"CCOB";
/// Real metadata is a few levels deep.
const MAX_DEPTH: usize = 32;

#[derive(Default)]
pub(crate) struct Contents {
    /// Such as `gfx942`.
    targets: Vec<String>,
    interface: Interface,
}

pub(crate) fn inspect(image: &[u8]) -> Result<Contents> {
    let mut contents = Contents::default();
    let short = || invalid_image("the bundle is shorter than its header says");
    if image.starts_with(BUNDLE_MAGIC) {
        let members = bundle_members(image).ok_or_else(short)?;
        members.into_iter().try_for_each(|member| contents.add(member))?;
        if contents.targets.is_empty() {
            return Err(invalid_image("the bundle holds no AMD code object"));
        }
    } else if image.starts_with(COMPRESSED_BUNDLE_MAGIC) {
        compressed_size(image).filter(|size| *size <= image.len() as u64).ok_or_else(short)?;
    } else if image.starts_with(b"\x7fELF") {
        contents.add(image)?;
    } else {
        return Err(invalid_image("it is neither an AMD code object nor a clang offload bundle"));
    }
    Ok(contents)
}

fn take_size(rest: &mut &[u8]) -> Option<usize> {
    u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?).try_into().ok()
}

/// The AMD code objects in an uncompressed clang offload bundle. `None` if it is none, or is cut short.
pub fn bundle_members(image: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut rest, mut members) = (image.strip_prefix(BUNDLE_MAGIC)?, Vec::new());
    // After a count, each entry has an offset, a size, and a name with its length.
    for _ in 0..take_size(&mut rest)? {
        let (offset, size) = (take_size(&mut rest)?, take_size(&mut rest)?);
        let name_length = take_size(&mut rest)?;
        let name = String::from_utf8_lossy(rest.split_off(..name_length)?);
        let member = image.get(offset..)?.get(..size)?;
        members.extend(name.contains("-amdgcn-").then_some(member));
    }
    Some(members)
}

/// It follows a 16-bit version and a 16-bit method. Version 1 has none, so it cannot be checked.
fn compressed_size(image: &[u8]) -> Option<u64> {
    match u16::from_le_bytes(*image.get(4..)?.first_chunk()?) {
        2 => Some(u32::from_le_bytes(*image.get(8..)?.first_chunk()?).into()),
        3 => Some(u64::from_le_bytes(*image.get(8..)?.first_chunk()?)),
        _ => None,
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn entry(kernel: &Value) -> Option<Entry> {
    // HIP itself appends the hidden ones.
    let is_explicit = |argument: &&Value| {
        !argument[".value_kind"].as_str().is_some_and(|kind| kind.starts_with("hidden_"))
    };
    let number = |value: &Value| usize::try_from(value.as_u64()?).ok();
    let field =
        |at: &Value| Some(Field { offset: number(&at[".offset"])?, size: number(&at[".size"])? });
    let parameters =
        list(&kernel[".args"]).filter(is_explicit).map(field).collect::<Option<_>>()?;
    let shape =
        list(&kernel[".reqd_workgroup_size"]).filter_map(|extent| extent.as_u64()?.try_into().ok());
    Some(Entry { parameters, fixed_block: Vec::from_iter(shape).try_into().ok() })
}

impl Contents {
    /// Early HIP 5 ends the process on an image for other devices, so that is refused here.
    pub(crate) fn for_device(self, architecture: &str) -> Result<Interface> {
        let may_fit = |target: &String| {
            let processor = target.split(':').next().unwrap_or_default();
            processor == architecture
                || processor.ends_with("generic")
                || !processor.starts_with("gfx")
        };
        if architecture.is_empty() || self.targets.is_empty() || self.targets.iter().any(may_fit) {
            return Ok(self.interface);
        }
        let targets = self.targets.join(", ");
        Err(invalid_image(format_args!("it is for {targets}, and the device is {architecture}")))
    }

    fn add(&mut self, code_object: &[u8]) -> Result<()> {
        let metadata = metadata(code_object)?;
        let target = metadata["amdhsa.target"].as_str().unwrap_or("an unnamed target");
        self.targets.push(target.rsplit("--").next().unwrap_or(target).into());
        for kernel in list(&metadata["amdhsa.kernels"]) {
            self.interface.extend(kernel[".name"].as_str().map(String::from).zip(entry(kernel)));
        }
        Ok(())
    }
}

/// The MessagePack document in the code object's note, or nil if it has none.
fn metadata(image: &[u8]) -> Result<Value> {
    whole_elf(image, EM_AMDGPU)?;
    let header = object::elf::FileHeader64::<LittleEndian>::parse(image);
    let sections = header.and_then(|header| header.section_headers(LittleEndian, image));
    let sections = sections.map_err(invalid_image)?.iter();
    let notes = sections.filter_map(|section| section.notes(LittleEndian, image).ok().flatten());
    let note =
        notes.flat_map(|notes| notes.map_while(Result::ok)).find(|note| note.name() == b"AMDGPU");
    let Some(mut document) = note.map(|note| note.desc()) else { return Ok(Value::Nil) };
    let read = rmpv::decode::read_value_ref_with_max_depth(&mut document, MAX_DEPTH);
    read.as_ref()
        .map(ValueRef::to_owned)
        .map_err(|cause| invalid_image(format!("its metadata: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bundles_that_point_past_their_end_are_refused() {
        let words =
            |words: &[u64]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        for header in
            [&[u64::MAX][..], &[1, 0, u64::MAX, 0], &[1, u64::MAX, 1, 0], &[1, 0, 0, 9], &[0]]
        {
            assert!(inspect(&[BUNDLE_MAGIC, &words(header)].concat()).is_err(), "{header:?}");
        }
        let compressed = |size| [&b"CCOB\x03\0\x01\0"[..], &words(&[size, 0])].concat();
        assert!(inspect(&compressed(24)).is_ok() && inspect(&compressed(25)).is_err());
    }
}
