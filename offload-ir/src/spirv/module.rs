//! The words of a module: its sections, and the types and constants that are declared once.

use crate::Type;
use rspirv::binary::Disassemble;
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op, StorageClass};

/// The name of a result. Zero is never one.
pub(super) type Id = u32;

/// Instructions in their final order.
#[derive(Default)]
pub(super) struct Section(pub(super) Vec<u32>);

impl Section {
    pub(super) fn push(&mut self, opcode: Op, operands: &[u32]) {
        self.push_parts(opcode, operands, &[]);
    }

    pub(super) fn push_parts(&mut self, opcode: Op, first: &[u32], rest: &[u32]) {
        self.0.push(((1 + first.len() + rest.len()) as u32) << 16 | opcode as u32);
        self.0.extend_from_slice(first);
        self.0.extend_from_slice(rest);
    }
}

/// The operands that spell `text`, which end with at least one zero byte.
pub(super) fn string(text: &str) -> Vec<u32> {
    let mut words = vec![0; text.len() / 4 + 1];
    for (index, byte) in text.bytes().enumerate() {
        words[index / 4] |= u32::from(byte) << (index % 4 * 8);
    }
    words
}

/// A type that is the same wherever it is declared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Void,
    /// Of 8 or 16 bits. It only ever lies in memory.
    Narrow(u32),
    /// It is only ever pointed to.
    Half,
    /// Of three components.
    Vector(Id),
    Pointer(StorageClass, Id),
}

/// All that comes before the function.
#[derive(Default)]
pub(super) struct Module {
    pub(super) last_id: Id,
    pub(super) capabilities: Vec<Capability>,
    pub(super) decorations: Section,
    pub(super) declarations: Section,
    /// By [`Type`], or zero for one that is not used.
    scalars: [Id; 5],
    shapes: FxHashMap<Shape, Id>,
    constants: FxHashMap<(Type, u64), Id>,
}

impl Module {
    pub(super) fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    pub(super) fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations.push_parts(Op::Decorate, &[id, decoration as u32], operands);
    }

    pub(super) fn decorate_member(
        &mut self,
        id: Id,
        member: u32,
        decoration: Decoration,
        operands: &[u32],
    ) {
        self.decorations.push_parts(Op::MemberDecorate, &[id, member, decoration as u32], operands);
    }

    /// Declares a type, whether or not there is one like it.
    pub(super) fn new_type(&mut self, opcode: Op, operands: &[u32]) -> Id {
        let id = self.id();
        self.declarations.push_parts(opcode, &[id], operands);
        id
    }

    pub(super) fn uses(&self, of: Type) -> bool {
        self.scalars[of as usize] != 0
    }

    pub(super) fn scalar(&mut self, of: Type) -> Id {
        if !self.uses(of) {
            self.scalars[of as usize] = match of {
                Type::Bool => self.new_type(Op::TypeBool, &[]),
                Type::I32 => self.new_type(Op::TypeInt, &[32, 0]),
                Type::F32 => self.new_type(Op::TypeFloat, &[32]),
                Type::I64 => {
                    self.require(Capability::Int64);
                    self.new_type(Op::TypeInt, &[64, 0])
                }
                Type::F64 => {
                    self.require(Capability::Float64);
                    self.new_type(Op::TypeFloat, &[64])
                }
            };
        }
        self.scalars[of as usize]
    }

    pub(super) fn shape(&mut self, shape: Shape) -> Id {
        if let Some(id) = self.shapes.get(&shape) {
            return *id;
        }
        let id = match shape {
            Shape::Void => self.new_type(Op::TypeVoid, &[]),
            Shape::Narrow(bits) => self.new_type(Op::TypeInt, &[bits, 0]),
            Shape::Half => self.new_type(Op::TypeFloat, &[16]),
            Shape::Vector(component) => self.new_type(Op::TypeVector, &[component, 3]),
            Shape::Pointer(class, to) => self.new_type(Op::TypePointer, &[class as u32, to]),
        };
        self.shapes.insert(shape, id);
        id
    }

    pub(super) fn pointer(&mut self, class: StorageClass, to: Id) -> Id {
        self.shape(Shape::Pointer(class, to))
    }

    pub(super) fn constant(&mut self, of: Type, bits: u64) -> Id {
        if let Some(id) = self.constants.get(&(of, bits)) {
            return *id;
        }
        let head = [self.scalar(of), self.id()];
        let words = [bits as u32, (bits >> 32) as u32];
        match of {
            Type::Bool if bits == 0 => self.declarations.push(Op::ConstantFalse, &head),
            Type::Bool => self.declarations.push(Op::ConstantTrue, &head),
            _ => {
                self.declarations.push_parts(Op::Constant, &head, &words[..of.size() as usize / 4])
            }
        }
        self.constants.insert((of, bits), head[1]);
        head[1]
    }

    pub(super) fn word(&mut self, value: u32) -> Id {
        self.constant(Type::I32, value.into())
    }
}

/// The text of a module. If the words are no module, it is a comment that says why.
pub fn disassemble(words: &[u32]) -> String {
    match rspirv::dr::load_words(words) {
        Ok(module) => module.disassemble(),
        Err(error) => format!("; This is not valid SPIR-V: {error}"),
    }
}
