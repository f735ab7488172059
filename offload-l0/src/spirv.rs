//! Reads kernels' parameters from SPIR-V, which no driver tells, and checks that it is whole, since
//! Intel's compiler may end the process on a module that is not.

use ::spirv::{AddressingModel, Capability, Decoration, MAGIC_NUMBER, Op, StorageClass};
use offload_hal::{Field, Result};
use offload_stream::invalid_image;
use std::collections::HashMap;

pub(crate) const MAGIC: [u8; 4] = MAGIC_NUMBER.to_le_bytes();
const HEADER_WORDS: usize = 5;

const PHYSICAL_64: u32 = AddressingModel::Physical64 as u32;
const PACKED: u32 = Decoration::CPacked as u32;
const IN_WORKGROUP: u32 = StorageClass::Workgroup as u32;
/// A parameter that points here is a struct passed by value.
const IN_FUNCTION: u32 = StorageClass::Function as u32;

/// Without a last one that points to block memory.
pub(crate) type Parameters = Vec<Field>;

#[derive(Clone, Copy)]
struct Layout {
    size: usize,
    align: usize,
}

#[derive(Default)]
struct Reader<'a> {
    layouts: HashMap<u32, Layout>,
    /// The storage class and the pointee.
    pointers: HashMap<u32, (u32, u32)>,
    constants: HashMap<u32, u32>,
    packed: Vec<u32>,
    signatures: HashMap<u32, &'a [u32]>,
    /// The type of each whole function.
    functions: HashMap<u32, u32>,
    open_function: Option<(u32, u32)>,
    entry_points: Vec<(u32, String)>,
    addressing: Option<u32>,
}

pub(crate) fn kernels(image: &[u8]) -> Result<HashMap<String, Parameters>> {
    let cut = || invalid_image("the SPIR-V is cut short or damaged");
    let (words, []) = image.as_chunks() else { return Err(cut()) };
    let words = Vec::from_iter(words.iter().map(|word| u32::from_le_bytes(*word)));
    let (mut rest, mut reader) = (words.get(HEADER_WORDS..).ok_or_else(cut)?, Reader::default());
    while let Some(first) = rest.first() {
        let instruction = rest.split_off(..(first >> 16) as usize);
        let (_, operands) = instruction.and_then(<[u32]>::split_first).ok_or_else(cut)?;
        // An opcode that is newer than the table declares nothing that is read here.
        if let Some(opcode) = Op::from_u32(first & 0xffff) {
            reader.read(opcode, operands);
        }
    }
    if reader.addressing.is_some_and(|addressing| addressing != PHYSICAL_64) {
        return Err(invalid_image("the SPIR-V is not for 64-bit OpenCL; Vulkan's dialect differs"));
    }
    let is_defined = |(function, _): &(u32, String)| reader.functions.contains_key(function);
    let is_whole = reader.open_function.is_none() && reader.entry_points.iter().all(is_defined);
    if !is_whole || reader.entry_points.is_empty() {
        return Err(cut().with_note("or it has no kernel"));
    }
    let read =
        |(function, name): &(u32, String)| Some((name.clone(), reader.parameters(*function)?));
    Ok(reader.entry_points.iter().filter_map(read).collect())
}

/// Whether the image is SPIR-V that declares this capability. Those declarations come first.
pub(crate) fn declares(image: &[u8], capability: Capability) -> bool {
    const DECLARATION: [u8; 4] = (2 << 16 | Op::Capability as u32).to_le_bytes();
    let instructions = image.as_chunks().0.get(HEADER_WORDS..).unwrap_or_default();
    let declarations = instructions.as_chunks().0.iter();
    let mut declarations = declarations.take_while(|[first, _]| *first == DECLARATION);
    image.starts_with(&MAGIC)
        && declarations.any(|[_, declared]| u32::from_le_bytes(*declared) == capability as u32)
}

impl<'a> Reader<'a> {
    fn read(&mut self, opcode: Op, operands: &'a [u32]) {
        match (opcode, operands) {
            (Op::MemoryModel, [addressing, ..]) => self.addressing = Some(*addressing),
            (Op::EntryPoint, [_, function, name @ ..]) => {
                let bytes = name.iter().flat_map(|word| word.to_le_bytes());
                let name = Vec::from_iter(bytes.take_while(|byte| *byte != 0));
                self.entry_points.push((*function, String::from_utf8_lossy(&name).into()));
            }
            (Op::Decorate, [target, PACKED]) => self.packed.push(*target),
            (Op::Constant, [_, id, value] | [_, id, value, 0]) => {
                _ = self.constants.insert(*id, *value)
            }
            (Op::TypeFunction, [id, _, parameters @ ..]) => {
                _ = self.signatures.insert(*id, parameters)
            }
            (Op::Function, [_, id, _, signature]) => self.open_function = Some((*id, *signature)),
            (Op::FunctionEnd, _) => self.functions.extend(self.open_function.take()),
            (_, [id, details @ ..]) => {
                if let (Op::TypePointer, [class, pointee]) = (opcode, details) {
                    self.pointers.insert(*id, (*class, *pointee));
                }
                self.layouts.extend(self.layout(opcode, *id, details).map(|layout| (*id, layout)));
            }
            _ => {}
        }
    }

    fn layout(&self, opcode: Op, id: u32, details: &[u32]) -> Option<Layout> {
        let natural = |size: usize| (size > 0).then_some(Layout { size, align: size });
        match (opcode, details) {
            (Op::TypeInt | Op::TypeFloat, [bits, ..]) => natural(*bits as usize / 8),
            (Op::TypePointer, _) => natural(8),
            (Op::TypeVector, [element, count]) => natural(
                self.layouts
                    .get(element)?
                    .size
                    .checked_mul((*count as usize).next_power_of_two())?,
            ),
            (Op::TypeArray, [element, length]) => {
                let (element, length) = (self.layouts.get(element)?, self.constants.get(length)?);
                Some(Layout { size: element.size.checked_mul(*length as usize)?, ..*element })
            }
            (Op::TypeStruct, members) => {
                let (mut size, mut widest, is_packed) = (0usize, 1, self.packed.contains(&id));
                for member in members {
                    let member = self.layouts.get(member)?;
                    let align = if is_packed { 1 } else { member.align };
                    size = size.checked_next_multiple_of(align)?.checked_add(member.size)?;
                    widest = widest.max(align);
                }
                Some(Layout { size: size.checked_next_multiple_of(widest)?, align: widest })
            }
            _ => None,
        }
    }

    /// `None` if one is of a type that is not known here.
    fn parameters(&self, function: u32) -> Option<Parameters> {
        let mut types = *self.signatures.get(self.functions.get(&function)?)?;
        if let Some((IN_WORKGROUP, _)) = types.last().and_then(|last| self.pointers.get(last)) {
            types = &types[..types.len() - 1];
        }
        let layout = |id| match self.pointers.get(id) {
            Some((IN_FUNCTION, pointee)) => self.layouts.get(pointee),
            _ => self.layouts.get(id),
        };
        types.iter().try_fold(Parameters::new(), |mut fields, id| {
            let Layout { size, align } = *layout(id)?;
            fields.push(Field::after(&fields, size, align)?);
            Some(fields)
        })
    }
}
