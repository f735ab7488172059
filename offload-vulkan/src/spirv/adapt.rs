//! Rewrites that let one module run past a device's limits, unchanged in meaning.
//!
//! - Arguments too large for push constants are read from binding 0 instead.
//! - A grid too large for one dispatch is split. `vkCmdDispatchBase` cannot pass the limit either,
//!   so every read of an id adds the piece's offset from binding 1.

use super::stream::{HEADER_WORDS, Spirv, declares_type, version};
use offload_hal::{Error, ErrorKind, Result};
use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub(crate) struct Changes {
    pub(crate) spill_arguments: bool,
    pub(crate) offset_grid: bool,
}

const PUSH_CONSTANT: u32 = StorageClass::PushConstant as u32;
const STORAGE_BUFFER: u32 = StorageClass::StorageBuffer as u32;

/// In the order of their offsets.
const OFFSET_BUILT_INS: [BuiltIn; 3] =
    [BuiltIn::WorkgroupId, BuiltIn::GlobalInvocationId, BuiltIn::NumWorkgroups];

/// The size of binding 1: three vectors, each padded to 16 bytes.
pub(crate) const GRID_OFFSET_BYTES: usize = 48;

/// Writes the contents of binding 1: what to add to the group's id, the thread's id and the group count.
pub(crate) fn write_grid_offsets(binding: &mut [u8], offsets: [[u32; 3]; 3]) {
    let words = offsets.into_iter().flat_map(|[x, y, z]| [x, y, z, 0]);
    for (bytes, word) in binding.as_chunks_mut().0.iter_mut().zip(words) {
        *bytes = word.to_ne_bytes();
    }
}

fn emit(words: &mut Vec<u32>, opcode: Op, operands: &[u32]) {
    emit_raw(words, opcode as u32, operands);
}

fn emit_raw(words: &mut Vec<u32>, opcode: u32, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | opcode);
    words.extend(operands);
}

/// What goes into each section of the module.
#[derive(Default)]
struct Additions {
    next_id: u32,
    decorations: Vec<u32>,
    declarations: Vec<u32>,
    variables: Vec<u32>,
    /// For each pointer to an id or a part of one: the type, base and indices of the matching
    /// pointer into the offsets.
    offset_pointers: HashMap<u32, OffsetPointer>,
}

#[derive(Clone)]
struct OffsetPointer {
    vector_pointer: u32,
    scalar_pointer: u32,
    path: Vec<u32>,
}

impl Additions {
    fn ids<const N: usize>(&mut self) -> [u32; N] {
        std::array::from_fn(|_| {
            self.next_id += 1;
            self.next_id - 1
        })
    }

    fn bind(&mut self, variable: u32, binding: u32) {
        emit(&mut self.decorations, Op::Decorate, &[variable, Decoration::DescriptorSet as u32, 0]);
        emit(&mut self.decorations, Op::Decorate, &[variable, Decoration::Binding as u32, binding]);
        emit(&mut self.decorations, Op::Decorate, &[variable, Decoration::NonWritable as u32]);
    }

    /// Declares a block whose one member is the offset for `built_in`, of that variable's own type.
    fn declare_offset(&mut self, built_in: u32, position: u32, vector: u32, scalar: u32) {
        let [block, block_pointer, vector_pointer, scalar_pointer, variable, zero] = self.ids();
        emit(&mut self.decorations, Op::Decorate, &[block, Decoration::Block as u32]);
        emit(
            &mut self.decorations,
            Op::MemberDecorate,
            &[block, 0, Decoration::Offset as u32, 16 * position],
        );
        self.bind(variable, 1);
        emit(&mut self.declarations, Op::TypeStruct, &[block, vector]);
        for (pointer, pointee) in
            [(block_pointer, block), (vector_pointer, vector), (scalar_pointer, scalar)]
        {
            emit(&mut self.declarations, Op::TypePointer, &[pointer, STORAGE_BUFFER, pointee]);
        }
        emit(&mut self.declarations, Op::Constant, &[scalar, zero, 0]);
        emit(&mut self.declarations, Op::Variable, &[block_pointer, variable, STORAGE_BUFFER]);
        self.variables.push(variable);
        self.offset_pointers.insert(
            built_in,
            OffsetPointer { vector_pointer, scalar_pointer, path: vec![variable, zero] },
        );
    }

    fn load_with_offset(&mut self, words: &mut Vec<u32>, [kind, result, pointer]: [u32; 3]) {
        let (OffsetPointer { vector_pointer, scalar_pointer, path }, [own, at, offset]) =
            (self.offset_pointers[&pointer].clone(), self.ids());
        let pointer_kind = if path.len() == 2 { vector_pointer } else { scalar_pointer };
        emit(words, Op::Load, &[kind, own, pointer]);
        emit(words, Op::AccessChain, &[&[pointer_kind, at], &path[..]].concat());
        emit(words, Op::Load, &[kind, offset, at]);
        emit(words, Op::IAdd, &[kind, result, own, offset]);
    }
}

impl Spirv {
    pub(crate) fn adapt(&self, changes: Changes) -> Result<Vec<u32>> {
        let Changes { spill_arguments: spill, offset_grid } = changes;
        if !spill && !offset_grid {
            return Ok(self.words.clone());
        }
        let mut new = self.plan(changes);
        let mut needs_extension = self.version() < version(3);
        let mut words = self.words[..HEADER_WORDS].to_vec();
        for (opcode, operands) in self.raw_instructions() {
            let known = Op::from_u32(opcode);
            if known != Some(Op::Capability) && std::mem::take(&mut needs_extension) {
                let name = b"SPV_KHR_storage_buffer_storage_class\0\0\0\0".as_chunks().0;
                emit(
                    &mut words,
                    Op::Extension,
                    &Vec::from_iter(name.iter().copied().map(u32::from_le_bytes)),
                );
            }
            let Some(opcode) = known else {
                emit_raw(&mut words, opcode, operands);
                continue;
            };
            if declares_type(opcode) {
                words.append(&mut new.decorations);
            } else if opcode == Op::Function {
                words.append(&mut new.declarations);
            }
            let is_id = |pointer: &u32| new.offset_pointers.contains_key(pointer);
            let mut changed = operands.to_vec();
            match (opcode, operands) {
                (Op::Capability, &[wanted]) if spill => changed[0] = spilled_capability(wanted),
                (Op::TypePointer, [_, PUSH_CONSTANT, _]) if spill => changed[1] = STORAGE_BUFFER,
                (Op::Variable, [_, _, PUSH_CONSTANT]) if spill => changed[2] = STORAGE_BUFFER,
                (Op::EntryPoint, _) if self.version() >= version(4) => {
                    changed.extend(&new.variables)
                }
                (
                    Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject,
                    [_, result, base, indices @ ..],
                ) if is_id(base) => {
                    let mut pointer = new.offset_pointers[base].clone();
                    pointer.path.extend(indices.iter().take(1));
                    new.offset_pointers.insert(*result, pointer);
                }
                (Op::Load, &[kind, result, pointer, ..]) if is_id(&pointer) => {
                    new.load_with_offset(&mut words, [kind, result, pointer]);
                    continue;
                }
                (Op::CopyMemory, [_, source, ..]) if is_id(source) => return Err(cannot_split()),
                (Op::FunctionCall, [_, _, _, passed @ ..]) if passed.iter().any(is_id) => {
                    return Err(cannot_split());
                }
                _ => {}
            }
            emit(&mut words, opcode, &changed);
        }
        words[3] = new.next_id;
        Ok(words)
    }

    fn plan(&self, changes: Changes) -> Additions {
        let mut new = Additions { next_id: self.words[3], ..Additions::default() };
        // What each pointer or vector type is made of, and the position of each id's offset.
        let (mut parts, mut positions) = (HashMap::new(), HashMap::new());
        for (opcode, operands) in self.instructions() {
            match (opcode, operands) {
                (Op::Decorate, &[id, decoration, which])
                    if changes.offset_grid && decoration == Decoration::BuiltIn as u32 =>
                {
                    if let Some(position) =
                        OFFSET_BUILT_INS.iter().position(|it| *it as u32 == which)
                    {
                        positions.insert(id, position as u32);
                    }
                }
                (Op::TypePointer, &[id, _, part]) | (Op::TypeVector, &[id, part, _]) => {
                    _ = parts.insert(id, part)
                }
                (Op::Variable, &[_, id, PUSH_CONSTANT]) if changes.spill_arguments => {
                    new.bind(id, 0)
                }
                (Op::Variable, [pointer, id, ..]) => {
                    if let (Some(position), Some(vector)) = (positions.get(id), parts.get(pointer))
                        && let Some(scalar) = parts.get(vector)
                    {
                        new.declare_offset(*id, *position, *vector, *scalar);
                    }
                }
                _ => {}
            }
        }
        new
    }
}

/// What stands for the capability `wanted` once push constants have become a buffer.
fn spilled_capability(wanted: u32) -> u32 {
    match Capability::from_u32(wanted) {
        Some(Capability::StoragePushConstant16) => Capability::StorageBuffer16BitAccess as u32,
        Some(Capability::StoragePushConstant8) => Capability::StorageBuffer8BitAccess as u32,
        _ => wanted,
    }
}

fn cannot_split() -> Error {
    let message = "the grid is past the device's limit, and the kernel passes its ids by pointer, \
                   so it cannot be split";
    Error::new(ErrorKind::InvalidGeometry, "launch", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_opcode_is_accepted_and_survives_rewriting() {
        const UNKNOWN: u32 = 0xFFF0;
        assert_eq!(Op::from_u32(UNKNOWN), None);
        let mut words = Spirv::parse(include_bytes!("../../kernels/copy_words.spv")).unwrap().words;
        let function_end = words.pop();
        emit_raw(&mut words, UNKNOWN, &[7, 8]);
        words.extend(function_end);
        let module = Spirv::parse(&Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes())));
        let module = module.unwrap();
        assert_eq!(module.entry_points(&[]).unwrap()[0].name, "copy_words");

        let adapted = module.adapt(Changes { spill_arguments: true, offset_grid: true }).unwrap();
        assert!(adapted.len() > words.len());
        assert!(adapted.ends_with(&words[words.len() - 4..]));
    }
}
