//! One pass over a module's instructions.

use super::error::{damaged, ensure};
use super::types::Types;
use offload_sim::Result;
use spirv::{AddressingModel, Decoration, ExecutionMode, ExecutionModel, LinkageType, MemoryModel};
use spirv::{Op, StorageClass};
use std::collections::{BTreeMap, BTreeSet};

// A pattern cannot hold a cast, so the operands that are matched have names here.
const PHYSICAL_64: u32 = AddressingModel::Physical64 as u32;
const OPENCL: u32 = MemoryModel::OpenCL as u32;
const KERNEL: u32 = ExecutionModel::Kernel as u32;
const LOCAL_SIZE: u32 = ExecutionMode::LocalSize as u32;
const PACKED: u32 = Decoration::CPacked as u32;
const PARAMETER_ATTRIBUTE: u32 = Decoration::FuncParamAttr as u32;
const LINKAGE: u32 = Decoration::LinkageAttributes as u32;
const EXPORT: u32 = LinkageType::Export as u32;

/// Whether it is an access chain or a cast, whose first operand is the pointer that it starts from.
fn derives_pointer(opcode: Op) -> bool {
    matches!(
        opcode,
        Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::Bitcast
    )
}

/// Whether it is an atomic that both reads and writes.
fn updates_atomically(opcode: Op) -> bool {
    (Op::AtomicExchange..=Op::AtomicXor).contains(&opcode)
        || matches!(opcode, Op::AtomicFMinEXT | Op::AtomicFMaxEXT | Op::AtomicFAddEXT)
}

fn storage_class(word: u32) -> Result<StorageClass> {
    StorageClass::from_u32(word).ok_or_else(|| damaged("a storage class is unknown"))
}

#[derive(Default)]
pub(super) struct Function {
    /// Each id with its type.
    pub(super) parameters: Vec<(u32, u32)>,
    pub(super) callees: Vec<u32>,
    /// Every word in its body. Literals are among them, so it may name too much.
    pub(super) operands: BTreeSet<u32>,
    /// For each pointer that is derived from another, the first of that line.
    origins: BTreeMap<u32, u32>,
    /// The origins of the pointers that its atomics update.
    pub(super) updated: BTreeSet<u32>,
}

impl Function {
    fn origin(&self, pointer: u32) -> u32 {
        self.origins.get(&pointer).copied().unwrap_or(pointer)
    }
}

pub(super) struct Variable {
    pub(super) id: u32,
    pub(super) of_type: u32,
    pub(super) class: StorageClass,
    pub(super) pointee: u32,
    pub(super) initial: Option<u32>,
}

#[derive(Default)]
pub(super) struct Declarations {
    pub(super) types: Types,
    pub(super) void: Option<u32>,
    pub(super) entries: Vec<(u32, String)>,
    pub(super) groups: BTreeMap<u32, [u32; 3]>,
    /// Parameters' ids, each with an attribute.
    pub(super) attributes: BTreeSet<(u32, u32)>,
    pub(super) exports: BTreeMap<u32, String>,
    pub(super) variables: Vec<Variable>,
    functions: BTreeMap<u32, Function>,
    open: Option<(u32, Function)>,
    is_opencl: bool,
}

fn text(words: &[u32]) -> Result<String> {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let text = std::ffi::CStr::from_bytes_until_nul(&bytes).map_err(damaged)?;
    text.to_str().map(String::from).map_err(damaged)
}

impl Declarations {
    pub(super) fn read(mut words: &[u32], bound: u32) -> Result<Self> {
        let mut all = Self::default();
        while let Some(first) = words.first() {
            let (opcode, length) = (first & 0xffff, (first >> 16) as usize);
            ensure((1..=words.len()).contains(&length), "an instruction is cut short")?;
            let opcode = Op::from_u32(opcode).ok_or_else(|| damaged("an opcode is unknown"))?;
            match all.open.take() {
                Some(open) => all.define(open, opcode, &words[1..length])?,
                None => all.declare(opcode, &words[1..length])?,
            }
            words = &words[length..];
        }
        ensure(all.is_opencl, "the memory model is not Physical64 OpenCL")?;
        ensure(all.open.is_none(), "it ends inside a function")?;
        ensure(!all.entries.is_empty() || !all.exports.is_empty(), "it declares nothing")?;
        ensure(all.functions.keys().all(|&id| id < bound), "an id is past the bound")?;
        Ok(all)
    }

    pub(super) fn function(&self, id: u32) -> Result<&Function> {
        self.functions.get(&id).ok_or_else(|| damaged(format!("function %{id} is missing")))
    }

    /// Takes an instruction inside a function.
    fn define(
        &mut self,
        (id, mut function): (u32, Function),
        opcode: Op,
        operands: &[u32],
    ) -> Result {
        match (opcode, operands) {
            (Op::FunctionEnd, _) => {
                self.functions.insert(id, function);
                return Ok(());
            }
            (Op::Function, _) => return Err(damaged("a function starts inside another")),
            (Op::FunctionParameter, &[of_type, id]) => function.parameters.push((id, of_type)),
            (Op::FunctionCall, &[_, _, callee, ..]) => function.callees.push(callee),
            (_, &[_, id, from, ..]) if derives_pointer(opcode) => {
                function.origins.insert(id, function.origin(from));
            }
            (_, &[_, _, pointer, ..]) if updates_atomically(opcode) => {
                function.updated.insert(function.origin(pointer));
            }
            _ => {}
        }
        function.operands.extend(operands);
        self.open = Some((id, function));
        Ok(())
    }

    /// Takes an instruction outside functions.
    fn declare(&mut self, opcode: Op, operands: &[u32]) -> Result {
        let types = &mut self.types;
        match (opcode, operands) {
            (Op::MemoryModel, [PHYSICAL_64, OPENCL]) => self.is_opencl = true,
            (Op::EntryPoint, [KERNEL, id, name @ ..]) => self.entries.push((*id, text(name)?)),
            (Op::EntryPoint, _) => return Err(damaged("an entry point is no Kernel")),
            (Op::ExecutionMode, &[id, LOCAL_SIZE, x, y, z]) => {
                _ = self.groups.insert(id, [x, y, z])
            }
            (Op::Decorate, &[id, PACKED]) => types.packed.push(id),
            (Op::Decorate, &[id, PARAMETER_ATTRIBUTE, which]) => {
                _ = self.attributes.insert((id, which))
            }
            (Op::Decorate, [id, LINKAGE, name @ .., EXPORT]) => {
                _ = self.exports.insert(*id, text(name)?)
            }
            (Op::GroupDecorate, [group, targets @ ..]) => {
                let shared: Vec<_> =
                    self.attributes.range((*group, 0)..=(*group, u32::MAX)).copied().collect();
                for (_, which) in shared {
                    self.attributes.extend(targets.iter().map(|&target| (target, which)));
                }
            }
            (Op::TypeVoid, &[id]) => self.void = Some(id),
            // It has no size, but clang puts one in the struct that compare-exchange gives.
            (Op::TypeBool, &[id]) => types.scalar(id, 8)?,
            (Op::TypeInt | Op::TypeFloat, &[id, bits, ..]) => types.scalar(id, bits)?,
            (Op::TypeVector, &[id, component, count]) => types.vector(id, component, count)?,
            (Op::TypeArray, &[id, element, length]) => types.array(id, element, length)?,
            (Op::TypeStruct, [id, members @ ..]) => types.structure(*id, members)?,
            (Op::TypePointer, &[id, class, pointee]) => {
                types.point(id, storage_class(class)?, pointee)?
            }
            (Op::TypeForwardPointer, &[id, class]) => types.point(id, storage_class(class)?, 0)?,
            (Op::Constant | Op::SpecConstant, [of, id, words @ ..]) => {
                types.constant(*of, *id, words)?
            }
            (Op::ConstantComposite, [of, id, parts @ ..]) => types.composite(*of, *id, parts)?,
            (Op::Variable, &[of_type, id, class, ref initial @ ..]) => {
                let (_, pointee) = types
                    .pointer(of_type)
                    .ok_or_else(|| damaged("a variable has no pointer type"))?;
                self.variables.push(Variable {
                    id,
                    of_type,
                    class: storage_class(class)?,
                    pointee,
                    initial: initial.first().copied(),
                });
            }
            (Op::Function, &[_, id, _, _]) => self.open = Some((id, Function::default())),
            (Op::Function | Op::FunctionParameter | Op::FunctionEnd, _) => {
                return Err(damaged("a function is malformed"));
            }
            _ => {}
        }
        Ok(())
    }
}
