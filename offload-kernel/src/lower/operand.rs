//! What an expression comes to while a kernel is lowered.

use crate::interface::Combination;
use crate::syntax::{Expr, Member, Pattern};
use crate::value::{Field, Scalar, Type};
use offload_ir::{self as ir, Address, ArrayId, Value};
use std::rc::Rc;

/// A number or a `bool`. A narrow integer is extended to 32 bits as its sign says, and a 16-bit float
/// is held as its bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub(super) scalar: Scalar,
    pub(super) value: Value,
}

/// The fields of a struct. A tuple or a pattern has none to name.
pub(super) type Fields = &'static [Field];

#[derive(Clone, Debug)]
pub(super) enum Operand {
    Number(Number),
    Record(Fields, Rc<[Operand]>),
    Array(Rc<[Operand]>),
    Reference(Rc<Place>),
    /// A slice, a row, a tile or a block's array. It is its own reference.
    View(Rc<View>),
    /// With the position of the call whose variables it sees.
    Closure(&'static [Pattern], &'static Expr, usize),
    Block,
    /// With the variable that gathers this thread's part.
    Total(Combination, Rc<Place>),
}

/// What can be read, and perhaps written.
#[derive(Clone, Debug)]
pub(super) enum Place {
    /// It never changes, so it needs no memory.
    Fixed(Operand),
    /// One of `count` values in a thread's or a block's memory.
    Own {
        storage: Rc<Storage>,
        index: Value,
        count: u32,
    },
    Buffer(&'static Type, Address),
}

/// The memory of some values of one type. Each number of the type has an array of its own, so that
/// neighbouring threads reach neighbouring words. Element `j` of value `i` of `n` is at `i + j * n`.
#[derive(Debug)]
pub(super) enum Storage {
    Number(Scalar, ArrayId),
    Record(Fields, Vec<Rc<Storage>>),
    Array(usize, Rc<Storage>),
}

/// A box of cells. All its values are `I64`.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub(super) first: Place,
    /// From one cell to the next, in bytes of a buffer or in indices of a `Storage`.
    pub(super) step: u32,
    pub(super) axes: usize,
    pub(super) size: [Value; 3],
    /// Cells from one row to the next, and from one plane to the next.
    pub(super) pitch: [Value; 2],
    pub(super) origin: [Value; 3],
    /// The size of a whole tile or array.
    pub(super) whole: Option<[usize; 3]>,
}

pub(super) const USIZE: Scalar = Scalar::Unsigned(64);
pub(super) const U32: Scalar = Scalar::Unsigned(32);

/// A position as a kernel sees it: a `usize`, or an array of them.
pub(super) fn position(coordinates: &[Value]) -> Operand {
    match coordinates {
        &[x] => USIZE.with(x).into(),
        _ => Operand::Array(coordinates.iter().map(|it| USIZE.with(*it).into()).collect()),
    }
}

impl Scalar {
    /// The type that holds it.
    pub(super) fn held_as(self) -> ir::Type {
        match self {
            Self::Bool => ir::Type::Bool,
            Self::Unsigned(64) | Self::Signed(64) => ir::Type::I64,
            Self::Unsigned(_) | Self::Signed(_) | Self::F16 | Self::Bf16 => ir::Type::I32,
            Self::F32 => ir::Type::F32,
            Self::F64 => ir::Type::F64,
        }
    }

    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Bool => 8,
            Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub(super) fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    pub(super) fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    /// The unsigned integer of its size.
    pub(super) fn unsigned(self) -> Self {
        Self::Unsigned(self.bits())
    }

    /// The bits of its least and its greatest value.
    pub(super) fn extremes(self) -> [u64; 2] {
        let ones = u64::MAX >> (64 - self.bits());
        let infinity = match self {
            Self::Bool => return [0, 1],
            Self::Unsigned(_) => return [0, ones],
            Self::Signed(_) => return [!(ones >> 1), ones >> 1],
            Self::F16 => half::f16::INFINITY.to_bits().into(),
            Self::Bf16 => half::bf16::INFINITY.to_bits().into(),
            Self::F32 => f32::INFINITY.to_bits().into(),
            Self::F64 => f64::INFINITY.to_bits(),
        };
        [infinity | 1 << (self.bits() - 1), infinity]
    }

    pub(super) fn with(self, value: Value) -> Number {
        Number { scalar: self, value }
    }
}

impl From<Number> for Operand {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl Operand {
    pub(super) fn unit() -> Self {
        Self::Record(&[], Rc::default())
    }

    pub(super) fn tuple(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::Record(&[], parts.into_iter().collect())
    }

    pub(super) fn reference(place: Place) -> Self {
        Self::Reference(Rc::new(place))
    }

    /// Appends its numbers, and says whether it holds nothing else.
    pub(super) fn flatten(&self, numbers: &mut Vec<Number>) -> bool {
        match self {
            Self::Number(number) => {
                numbers.push(*number);
                true
            }
            Self::Record(_, parts) | Self::Array(parts) => {
                parts.iter().all(|it| it.flatten(numbers))
            }
            _ => false,
        }
    }

    /// Its numbers, if it is plain data.
    pub(super) fn numbers(&self) -> Option<Vec<Number>> {
        let mut numbers = Vec::new();
        self.flatten(&mut numbers).then_some(numbers)
    }

    /// The same data, with each number replaced in turn.
    pub(super) fn map(&self, replace: &mut impl FnMut(Number) -> Number) -> Self {
        match self {
            Self::Number(number) => Self::Number(replace(*number)),
            Self::Record(fields, parts) => {
                Self::Record(fields, parts.iter().map(|part| part.map(replace)).collect())
            }
            Self::Array(parts) => Self::Array(parts.iter().map(|part| part.map(replace)).collect()),
            other => other.clone(),
        }
    }
}

impl Place {
    /// What it refers to, through any number of references.
    pub(super) fn target(self) -> Self {
        match self {
            Self::Fixed(Operand::Reference(inner)) => Self::clone(&inner).target(),
            place => place,
        }
    }
}

impl Member {
    pub(super) fn position(self, fields: Fields) -> Option<usize> {
        match self {
            Self::Index(position) => Some(position),
            Self::Name(name) => fields.iter().position(|field| field.name == name),
        }
    }
}
