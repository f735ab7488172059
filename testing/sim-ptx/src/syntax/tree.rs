//! What the parser makes of a text.

use crate::address::Space;
use crate::types::Type;

#[derive(Default)]
pub(crate) struct Tree<'a> {
    pub(crate) version: (u32, u32),
    pub(crate) target: &'a str,
    pub(crate) variables: Vec<Variable<'a>>,
    pub(crate) functions: Vec<Function<'a>>,
    /// Each second name of a function, with the first.
    pub(crate) aliases: Vec<(&'a str, &'a str)>,
}

pub(crate) struct Variable<'a> {
    pub(crate) name: &'a str,
    pub(crate) line: u32,
    pub(crate) space: Space,
    pub(crate) scalar: Type,
    pub(crate) align: u64,
    pub(crate) bytes: u64,
    pub(crate) is_extern: bool,
    /// Its first scalars.
    pub(crate) initial: Vec<Initial<'a>>,
}

pub(crate) enum Initial<'a> {
    Literal(Literal),
    /// The bits of `mask` in the address of a name plus an offset.
    Address {
        name: &'a str,
        offset: u64,
        mask: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Literal {
    Integer(u64),
    Single(u32),
    Double(f64),
}

impl Literal {
    /// Its bits, as an operand of this type.
    pub(crate) fn bits(self, of: Type) -> u64 {
        use crate::float::Format;
        match (self, of) {
            (Self::Integer(value), Type::Predicate) => (value != 0).into(),
            (Self::Integer(value), _) => value,
            (Self::Single(bits), Type::Float(Format::Double)) => {
                f64::from(f32::from_bits(bits)).to_bits()
            }
            (Self::Single(bits), _) => bits.into(),
            (Self::Double(value), Type::Float(format)) => format.nearest(value),
            (Self::Double(value), _) => value.to_bits(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Function<'a> {
    pub(crate) name: &'a str,
    pub(crate) line: u32,
    pub(crate) is_kernel: bool,
    pub(crate) result: Option<Variable<'a>>,
    pub(crate) parameters: Vec<Variable<'a>>,
    pub(crate) most_threads: Option<[u32; 3]>,
    pub(crate) required_block: Option<[u32; 3]>,
    /// A declaration has none.
    pub(crate) body: Option<Vec<Statement<'a>>>,
}

pub(crate) enum Statement<'a> {
    Open,
    Close,
    /// With a count, it declares that many names, each with a number after it.
    Registers {
        name: &'a str,
        count: Option<u32>,
        of: Type,
    },
    Variable(Variable<'a>),
    Label(&'a str),
    BranchTargets(&'a str, Vec<&'a str>),
    Instruction(Instruction<'a>),
}

pub(crate) struct Instruction<'a> {
    pub(crate) line: u32,
    pub(crate) guard: Option<Operand<'a>>,
    /// With its modifiers, such as `ld.global.u32`.
    pub(crate) opcode: &'a str,
    pub(crate) operands: Vec<Operand<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operand<'a> {
    /// A register, label or variable, and an offset from the last.
    Name(&'a str, u64),
    Not(&'a str),
    Literal(Literal),
    /// What is in square brackets.
    Address(Vec<Operand<'a>>),
    /// What is in braces or parentheses.
    List(Vec<Operand<'a>>),
    /// Two results, written `a|b`.
    Both(Box<[Operand<'a>; 2]>),
}
