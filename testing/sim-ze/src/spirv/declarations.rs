//! One pass over a module's instructions.

use super::types::Types;
use super::{damaged, ensure};
use offload_sim::Result;
use std::collections::{BTreeMap, BTreeSet};

// Opcodes.
pub(super) const MEMORY_MODEL: u32 = 14;
pub(super) const ENTRY_POINT: u32 = 15;
const EXECUTION_MODE: u32 = 16;
const TYPE_VOID: u32 = 19;
const TYPE_BOOL: u32 = 20;
const TYPE_INT: u32 = 21;
const TYPE_FLOAT: u32 = 22;
const TYPE_VECTOR: u32 = 23;
const TYPE_ARRAY: u32 = 28;
const TYPE_STRUCT: u32 = 30;
pub(super) const TYPE_POINTER: u32 = 32;
const TYPE_FORWARD_POINTER: u32 = 39;
const CONSTANT: u32 = 43;
const CONSTANT_COMPOSITE: u32 = 44;
const SPEC_CONSTANT: u32 = 50;
pub(super) const FUNCTION: u32 = 54;
pub(super) const FUNCTION_PARAMETER: u32 = 55;
pub(super) const FUNCTION_END: u32 = 56;
const FUNCTION_CALL: u32 = 57;
const VARIABLE: u32 = 59;
const DECORATE: u32 = 71;
const GROUP_DECORATE: u32 = 74;
/// The access chains and the casts, whose first operand is the pointer that they start from.
const DERIVE_POINTER: [u32; 7] = [65, 66, 67, 70, 121, 122, 124];
const ATOMIC_EXCHANGE: u32 = 229;
const ATOMIC_XOR: u32 = 242;
const ATOMIC_FLOAT_MIN: u32 = 5614;
const ATOMIC_FLOAT_MAX: u32 = 5615;
const ATOMIC_FLOAT_ADD: u32 = 6035;

// Operands.
const PHYSICAL_64: u32 = 2;
const OPENCL: u32 = 2;
pub(super) const KERNEL: u32 = 6;
const LOCAL_SIZE: u32 = 17;
const PACKED: u32 = 10;
const PARAMETER_ATTRIBUTE: u32 = 38;
const LINKAGE: u32 = 41;
const EXPORT: u32 = 0;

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
    pub(super) class: u32,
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
            ensure(matches!(opcode, 0..=403 | 4096..=6600), "an opcode is unknown")?;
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
        opcode: u32,
        operands: &[u32],
    ) -> Result {
        match (opcode, operands) {
            (FUNCTION_END, _) => {
                self.functions.insert(id, function);
                return Ok(());
            }
            (FUNCTION, _) => return Err(damaged("a function starts inside another")),
            (FUNCTION_PARAMETER, &[of_type, id]) => function.parameters.push((id, of_type)),
            (FUNCTION_CALL, &[_, _, callee, ..]) => function.callees.push(callee),
            (_, &[_, id, from, ..]) if DERIVE_POINTER.contains(&opcode) => {
                function.origins.insert(id, function.origin(from));
            }
            (
                ATOMIC_EXCHANGE..=ATOMIC_XOR
                | ATOMIC_FLOAT_MIN
                | ATOMIC_FLOAT_MAX
                | ATOMIC_FLOAT_ADD,
                &[_, _, pointer, ..],
            ) => _ = function.updated.insert(function.origin(pointer)),
            _ => {}
        }
        function.operands.extend(operands);
        self.open = Some((id, function));
        Ok(())
    }

    /// Takes an instruction outside functions.
    fn declare(&mut self, opcode: u32, operands: &[u32]) -> Result {
        let types = &mut self.types;
        match (opcode, operands) {
            (MEMORY_MODEL, [PHYSICAL_64, OPENCL]) => self.is_opencl = true,
            (ENTRY_POINT, [KERNEL, id, name @ ..]) => self.entries.push((*id, text(name)?)),
            (ENTRY_POINT, _) => return Err(damaged("an entry point is no Kernel")),
            (EXECUTION_MODE, &[id, LOCAL_SIZE, x, y, z]) => _ = self.groups.insert(id, [x, y, z]),
            (DECORATE, &[id, PACKED]) => types.packed.push(id),
            (DECORATE, &[id, PARAMETER_ATTRIBUTE, which]) => {
                _ = self.attributes.insert((id, which))
            }
            (DECORATE, [id, LINKAGE, name @ .., EXPORT]) => {
                _ = self.exports.insert(*id, text(name)?)
            }
            (GROUP_DECORATE, [group, targets @ ..]) => {
                let shared: Vec<_> =
                    self.attributes.range((*group, 0)..=(*group, u32::MAX)).copied().collect();
                for (_, which) in shared {
                    self.attributes.extend(targets.iter().map(|&target| (target, which)));
                }
            }
            (TYPE_VOID, &[id]) => self.void = Some(id),
            // It has no size, but clang puts one in the struct that compare-exchange gives.
            (TYPE_BOOL, &[id]) => types.scalar(id, 8)?,
            (TYPE_INT | TYPE_FLOAT, &[id, bits, ..]) => types.scalar(id, bits)?,
            (TYPE_VECTOR, &[id, component, count]) => types.vector(id, component, count)?,
            (TYPE_ARRAY, &[id, element, length]) => types.array(id, element, length)?,
            (TYPE_STRUCT, [id, members @ ..]) => types.structure(*id, members)?,
            (TYPE_POINTER, &[id, class, pointee]) => types.point(id, class, pointee)?,
            (TYPE_FORWARD_POINTER, &[id, class]) => types.point(id, class, 0)?,
            (CONSTANT | SPEC_CONSTANT, [of, id, words @ ..]) => types.constant(*of, *id, words)?,
            (CONSTANT_COMPOSITE, [of, id, parts @ ..]) => types.composite(*of, *id, parts)?,
            (VARIABLE, &[of_type, id, class, ref initial @ ..]) => {
                let (_, pointee) = types
                    .pointer(of_type)
                    .ok_or_else(|| damaged("a variable has no pointer type"))?;
                self.variables.push(Variable {
                    id,
                    of_type,
                    class,
                    pointee,
                    initial: initial.first().copied(),
                });
            }
            (FUNCTION, &[_, id, _, _]) => self.open = Some((id, Function::default())),
            (FUNCTION | FUNCTION_PARAMETER | FUNCTION_END, _) => {
                return Err(damaged("a function is malformed"));
            }
            _ => {}
        }
        Ok(())
    }
}
