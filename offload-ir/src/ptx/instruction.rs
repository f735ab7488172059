//! PTX instructions, as far as the passes need to understand them.

use crate::Type;

/// The body of a kernel.
pub(super) struct Program {
    pub(super) code: Vec<Instruction>,
    /// By [`Register`].
    pub(super) registers: Vec<Type>,
    /// Every label is less than this.
    pub(super) labels: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Register(pub(super) usize);

/// A predicate register or its opposite.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Condition {
    pub(super) register: Register,
    pub(super) is_negated: bool,
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Register),
    Condition(Condition),
    Constant(Type, u64),
    /// The address of the parameter at this position.
    Parameter(u32),
    /// The address of the array with this number.
    Array(u32),
    Special(&'static str),
}

impl Operand {
    pub(super) fn register(mut self) -> Option<Register> {
        self.register_mut().copied()
    }

    fn register_mut(&mut self) -> Option<&mut Register> {
        match self {
            Self::Register(register) | Self::Condition(Condition { register, .. }) => {
                Some(register)
            }
            _ => None,
        }
    }
}

/// An operand in brackets.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub(super) base: Operand,
    pub(super) offset: i32,
    /// A power of two that divides the base.
    pub(super) align: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Label(usize),
    Branch(usize),
    Return,
    Move,
    /// It only sets its target.
    Compute,
    /// A plain load of this many bytes for each target.
    Load(u32),
    /// A plain store of this many bytes for each source.
    Store(u32),
    /// An atomic, a fence or a barrier, which no access may pass.
    Ordered,
}

/// Its operands are printed in the order of the fields.
#[derive(Clone)]
pub(super) struct Instruction {
    pub(super) kind: Kind,
    pub(super) guard: Option<Condition>,
    /// The parts between the dots, of which some may be empty. The type comes last.
    pub(super) opcode: [&'static str; 4],
    pub(super) targets: Vec<Register>,
    pub(super) location: Option<Location>,
    pub(super) sources: Vec<Operand>,
}

impl Instruction {
    /// One without operands. The last of up to four parts of the opcode is its type.
    pub(super) fn new(kind: Kind, parts: &[&'static str]) -> Self {
        let mut opcode = [""; 4];
        opcode[4 - parts.len()..].copy_from_slice(parts);
        Self { kind, guard: None, opcode, targets: Vec::new(), location: None, sources: Vec::new() }
    }

    /// The registers that it reads. A guarded instruction may keep its targets, so it reads those.
    pub(super) fn reads(&self) -> impl Iterator<Item = Register> {
        let operands = self.sources.iter().copied().chain(self.location.map(|it| it.base));
        let kept = self.targets.iter().copied().filter(|_| self.guard.is_some());
        operands.filter_map(Operand::register).chain(self.guard.map(|it| it.register)).chain(kept)
    }

    pub(super) fn registers_mut(&mut self) -> impl Iterator<Item = &mut Register> {
        let operands = self.sources.iter_mut().chain(self.location.as_mut().map(|it| &mut it.base));
        let guard = self.guard.as_mut().map(|it| &mut it.register);
        operands.filter_map(Operand::register_mut).chain(guard).chain(&mut self.targets)
    }

    /// The target and the source, if it always copies one register to another.
    pub(super) fn as_copy(&self) -> Option<[Register; 2]> {
        match (self.kind, self.guard, &self.sources[..]) {
            (Kind::Move, None, &[Operand::Register(source)]) => Some([self.targets[0], source]),
            _ => None,
        }
    }

    pub(super) fn is_jump(&self) -> bool {
        matches!(self.kind, Kind::Branch(_) | Kind::Return)
    }

    pub(super) fn is_label(&self) -> bool {
        matches!(self.kind, Kind::Label(_))
    }

    /// Whether the next instruction can follow it.
    pub(super) fn falls_through(&self) -> bool {
        !self.is_jump() || self.guard.is_some()
    }
}

/// The suffix for an operation that only moves or combines bits.
pub(super) fn untyped(of: Type) -> &'static str {
    match of {
        Type::Bool => "pred",
        Type::I32 | Type::F32 => "b32",
        Type::I64 | Type::F64 => "b64",
    }
}

/// The suffix for arithmetic on floats or unsigned integers.
pub(super) fn unsigned(of: Type) -> &'static str {
    match of {
        Type::Bool => "pred",
        Type::I32 => "u32",
        Type::I64 => "u64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    }
}

/// The suffix for arithmetic on signed integers.
pub(super) fn signed(of: Type) -> &'static str {
    if of == Type::I64 { "s64" } else { "s32" }
}
