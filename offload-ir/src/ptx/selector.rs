//! The state of instruction selection.
//!
//! Each value has a register that nothing else sets. So an instruction may absorb the one that made
//! its operand, by reading that one's operands. What is left unused is removed later.

use super::instruction::{Condition, Instruction, Kind, Operand, Register, untyped};
use crate::{Expr, Kernel, Label, Statement, Type, Unary, Value, Variable};
use rustc_hash::FxHashMap;

/// The memory that an address lies in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Region {
    Buffer(u32),
    Array(u32),
}

/// The start of a region, plus an index times a number of bytes.
pub(super) type Pointer = (Region, Option<(Value, u32)>);

pub(super) struct Selector<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) code: Vec<Instruction>,
    /// Goes after the rest.
    pub(super) cold_code: Vec<Instruction>,
    /// The values come first, then the variables, then temporaries.
    pub(super) registers: Vec<Type>,
    pub(super) labels: usize,
    /// The label after each scope.
    pub(super) scope_ends: FxHashMap<Label, usize>,
    /// How many loops enclose the current statement.
    pub(super) depth: u32,
    /// By value: how many loops enclose its definition, once that has been passed.
    pub(super) depths: Vec<Option<u32>>,
    /// By value: how many times it is an operand.
    pub(super) uses: Vec<u32>,
    /// By value: how many of those times it is the index of a place.
    pub(super) uses_as_index: Vec<u32>,
    /// Those that have been computed on every path to the current statement.
    pub(super) pointers: FxHashMap<Pointer, Register>,
    /// The keys of `pointers`, oldest first.
    pub(super) pointer_order: Vec<Pointer>,
}

/// The values that a statement uses, without those of the lists within it.
pub(super) fn operands(
    kernel: &Kernel,
    statement: &Statement,
) -> impl Iterator<Item = Value> + use<> {
    let (expr, others) = match *statement {
        Statement::Let(value) => (Some(kernel.expr(value)), [None; 2]),
        Statement::Set(_, value) | Statement::If(value, ..) => (None, [Some(value), None]),
        Statement::Store(place, value, _) => (None, [Some(place.index()), Some(value)]),
        _ => (None, [None; 2]),
    };
    expr.into_iter().flat_map(Expr::operands).chain(others.into_iter().flatten())
}

impl<'a> Selector<'a> {
    pub(super) fn new(kernel: &'a Kernel) -> Self {
        let mut uses = vec![0; kernel.values.len()];
        let mut uses_as_index = uses.clone();
        Statement::walk(&kernel.body, &mut |statement| {
            if let Some(place) = kernel.place_of(statement) {
                uses_as_index[place.index().0 as usize] += 1;
            }
            operands(kernel, statement).for_each(|value| uses[value.0 as usize] += 1);
        });
        let values = kernel.values.iter().map(|(of, _)| *of);
        Self {
            kernel,
            code: Vec::with_capacity(kernel.values.len()),
            cold_code: Vec::new(),
            registers: values.chain(kernel.variables.iter().copied()).collect(),
            labels: 0,
            scope_ends: FxHashMap::default(),
            depth: 0,
            depths: vec![None; kernel.values.len()],
            uses,
            uses_as_index,
            pointers: FxHashMap::default(),
            pointer_order: Vec::new(),
        }
    }

    pub(super) fn variable(&self, variable: Variable) -> Register {
        Register(self.kernel.values.len() + variable.0 as usize)
    }

    pub(super) fn temporary(&mut self, of: Type) -> Register {
        self.registers.push(of);
        Register(self.registers.len() - 1)
    }

    pub(super) fn operand(&self, value: Value) -> Operand {
        match self.kernel.constant(value) {
            Some(bits) => Operand::Constant(self.kernel.type_of(value), bits),
            None => Operand::Register(Register(value.0 as usize)),
        }
    }

    pub(super) fn condition(&mut self, value: Value) -> Condition {
        let register = match self.kernel.expr(value) {
            Expr::Unary(Unary::Not, opposite) => return !self.condition(opposite),
            Expr::Constant(_) => {
                let register = self.temporary(Type::Bool);
                self.copy(register, self.operand(value));
                register
            }
            _ => Register(value.0 as usize),
        };
        Condition { register, is_negated: false }
    }

    /// The value's expression, if absorbing it saves an instruction and moves no work into a loop.
    pub(super) fn absorbable(&self, value: Value) -> Option<Expr> {
        let at = value.0 as usize;
        (self.uses[at] == 1 && self.depths[at] == Some(self.depth)).then(|| self.kernel.expr(value))
    }

    /// Appends an instruction, and gives it for its operands to be filled in.
    pub(super) fn push(&mut self, kind: Kind, opcode: &[&'static str]) -> &mut Instruction {
        let at = self.code.len();
        self.code.push(Instruction::new(kind, opcode));
        &mut self.code[at]
    }

    pub(super) fn compute(&mut self, opcode: &[&'static str], to: Register, from: &[Operand]) {
        let instruction = self.push(Kind::Compute, opcode);
        (instruction.targets, instruction.sources) = (vec![to], from.to_vec());
    }

    pub(super) fn copy(&mut self, to: Register, from: Operand) -> &mut Instruction {
        let instruction = self.push(Kind::Move, &["mov", untyped(self.registers[to.0])]);
        (instruction.targets, instruction.sources) = (vec![to], vec![from]);
        instruction
    }
}
