//! Rewrites that let one module run past a device's limits, unchanged in meaning.
//!
//! - Arguments too large for push constants are read from binding 0 instead.
//! - A grid too large for one dispatch is split. `vkCmdDispatchBase` cannot pass the limit either,
//!   so every read of an id adds the piece's offset from binding 1.

use super::numbers::{built_in, capability, decoration, op, storage, version};
use super::stream::{HEADER_WORDS, Spirv};
use offload_hal::{Error, ErrorKind, Result};
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub(crate) struct Changes {
    pub(crate) spill_arguments: bool,
    pub(crate) offset_grid: bool,
}

/// In the order of their offsets.
const OFFSET_BUILT_INS: [u32; 3] =
    [built_in::WORKGROUP_ID, built_in::GLOBAL_INVOCATION_ID, built_in::NUM_WORKGROUPS];

/// The size of binding 1: three vectors, each padded to 16 bytes.
pub(crate) const GRID_OFFSET_BYTES: usize = 48;

/// Writes the contents of binding 1: what to add to the group's id, the thread's id and the group count.
pub(crate) fn write_grid_offsets(binding: &mut [u8], offsets: [[u32; 3]; 3]) {
    let words = offsets.into_iter().flat_map(|[x, y, z]| [x, y, z, 0]);
    for (bytes, word) in binding.as_chunks_mut().0.iter_mut().zip(words) {
        *bytes = word.to_ne_bytes();
    }
}

fn emit(words: &mut Vec<u32>, opcode: u32, operands: &[u32]) {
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
    twins: HashMap<u32, Twin>,
}

#[derive(Clone)]
struct Twin {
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
        emit(&mut self.decorations, op::DECORATE, &[variable, decoration::DESCRIPTOR_SET, 0]);
        emit(&mut self.decorations, op::DECORATE, &[variable, decoration::BINDING, binding]);
        emit(&mut self.decorations, op::DECORATE, &[variable, decoration::NON_WRITABLE]);
    }

    /// Declares a block whose one member is the offset for `built_in`, of that variable's own type.
    fn declare_offset(&mut self, built_in: u32, position: u32, vector: u32, scalar: u32) {
        let [block, block_pointer, vector_pointer, scalar_pointer, variable, zero] = self.ids();
        emit(&mut self.decorations, op::DECORATE, &[block, decoration::BLOCK]);
        emit(
            &mut self.decorations,
            op::MEMBER_DECORATE,
            &[block, 0, decoration::OFFSET, 16 * position],
        );
        self.bind(variable, 1);
        emit(&mut self.declarations, op::TYPE_STRUCT, &[block, vector]);
        for (pointer, pointee) in
            [(block_pointer, block), (vector_pointer, vector), (scalar_pointer, scalar)]
        {
            emit(
                &mut self.declarations,
                op::TYPE_POINTER,
                &[pointer, storage::STORAGE_BUFFER, pointee],
            );
        }
        emit(&mut self.declarations, op::CONSTANT, &[scalar, zero, 0]);
        emit(
            &mut self.declarations,
            op::VARIABLE,
            &[block_pointer, variable, storage::STORAGE_BUFFER],
        );
        self.variables.push(variable);
        self.twins
            .insert(built_in, Twin { vector_pointer, scalar_pointer, path: vec![variable, zero] });
    }

    fn load_with_offset(&mut self, words: &mut Vec<u32>, [kind, result, pointer]: [u32; 3]) {
        let (Twin { vector_pointer, scalar_pointer, path }, [own, at, offset]) =
            (self.twins[&pointer].clone(), self.ids());
        let pointer_kind = if path.len() == 2 { vector_pointer } else { scalar_pointer };
        emit(words, op::LOAD, &[kind, own, pointer]);
        emit(words, op::ACCESS_CHAIN, &[&[pointer_kind, at], &path[..]].concat());
        emit(words, op::LOAD, &[kind, offset, at]);
        emit(words, op::I_ADD, &[kind, result, own, offset]);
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
        for (opcode, operands) in self.instructions() {
            if opcode != op::CAPABILITY && std::mem::take(&mut needs_extension) {
                let name = b"SPV_KHR_storage_buffer_storage_class\0\0\0\0".as_chunks().0;
                emit(
                    &mut words,
                    op::EXTENSION,
                    &Vec::from_iter(name.iter().copied().map(u32::from_le_bytes)),
                );
            }
            match opcode {
                op::TYPE_VOID..=op::TYPE_FORWARD_POINTER => words.append(&mut new.decorations),
                op::FUNCTION => words.append(&mut new.declarations),
                _ => {}
            }
            let is_id = |pointer: &u32| new.twins.contains_key(pointer);
            let mut changed = operands.to_vec();
            match (opcode, operands) {
                (op::CAPABILITY, [capability::PUSH_CONSTANT_16_BIT]) if spill => {
                    changed[0] = capability::STORAGE_BUFFER_16_BIT
                }
                (op::CAPABILITY, [capability::PUSH_CONSTANT_8_BIT]) if spill => {
                    changed[0] = capability::STORAGE_BUFFER_8_BIT
                }
                (op::TYPE_POINTER, [_, storage::PUSH_CONSTANT, _]) if spill => {
                    changed[1] = storage::STORAGE_BUFFER
                }
                (op::VARIABLE, [_, _, storage::PUSH_CONSTANT]) if spill => {
                    changed[2] = storage::STORAGE_BUFFER
                }
                (op::ENTRY_POINT, _) if self.version() >= version(4) => {
                    changed.extend(&new.variables)
                }
                (
                    op::ACCESS_CHAIN | op::IN_BOUNDS_ACCESS_CHAIN | op::COPY_OBJECT,
                    [_, result, base, indices @ ..],
                ) if is_id(base) => {
                    let mut twin = new.twins[base].clone();
                    twin.path.extend(indices.iter().take(1));
                    new.twins.insert(*result, twin);
                }
                (op::LOAD, &[kind, result, pointer, ..]) if is_id(&pointer) => {
                    new.load_with_offset(&mut words, [kind, result, pointer]);
                    continue;
                }
                (op::COPY_MEMORY, [_, source, ..]) if is_id(source) => return Err(cannot_split()),
                (op::FUNCTION_CALL, [_, _, _, passed @ ..]) if passed.iter().any(is_id) => {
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
                (op::DECORATE, &[id, decoration::BUILT_IN, which]) if changes.offset_grid => {
                    positions.extend(
                        (0..)
                            .zip(OFFSET_BUILT_INS)
                            .filter(|(_, it)| *it == which)
                            .map(|(at, _)| (id, at)),
                    );
                }
                (op::TYPE_POINTER, &[id, _, part]) | (op::TYPE_VECTOR, &[id, part, _]) => {
                    _ = parts.insert(id, part)
                }
                (op::VARIABLE, &[_, id, storage::PUSH_CONSTANT]) if changes.spill_arguments => {
                    new.bind(id, 0)
                }
                (op::VARIABLE, [pointer, id, ..]) => {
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

fn cannot_split() -> Error {
    let message = "the grid is past the device's limit, and the kernel passes its ids by pointer, \
                   so it cannot be split";
    Error::new(ErrorKind::InvalidGeometry, "launch", message)
}
