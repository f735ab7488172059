//! A kernel's declarations, statements and expressions.

use crate::{Atomic, Binary, Conversion, Unary};

/// The code of one thread. It is launched over blocks and threads along x alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kernel {
    /// The name of its entry point: ASCII letters, digits and underscores.
    pub name: String,
    /// How many threads each block has.
    pub threads: u32,
    /// They are laid out like the fields of a C struct, each aligned to its size.
    pub parameters: Vec<Parameter>,
    /// By [`ArrayId`].
    pub arrays: Vec<Array>,
    /// By [`Variable`]. Each is set before it is read.
    pub variables: Vec<Type>,
    /// By [`Value`]. Those that no statement names are left over, and mean nothing.
    pub values: Vec<(Type, Expr)>,
    /// The thread ends after the last statement.
    pub body: Vec<Statement>,
}

/// The type of a value. An integer has no sign of its own: each operation says how it reads one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Never a parameter, nor in memory.
    Bool,
    /// Also holds narrower integers, and the bits of 16-bit floats.
    I32,
    /// Also holds `usize`.
    I64,
    /// IEEE 754's binary32.
    F32,
    /// IEEE 754's binary64.
    F64,
}

/// One argument of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A number.
    Scalar(Type),
    /// A 64-bit address. Memory that one buffer writes is no other buffer's.
    Buffer {
        /// Otherwise nothing writes its memory during the launch.
        is_written: bool,
        /// The address is a multiple of this.
        align: u32,
    },
}

/// Memory of the kernel's own. An element is written before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    /// Who shares it.
    pub space: Space,
    /// The type of an element.
    pub element: Type,
    /// How many elements it has, at least one.
    pub len: u32,
}

/// Who shares an [`Array`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Each thread has its own.
    Thread,
    /// Each block has its own.
    Block,
}

/// The result of an expression. It is defined once, by a [`Statement::Let`], and is used only by the
/// later statements of the same list and by the lists within those. A constant needs no definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

/// A thread's variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(pub u32);

/// One of [`Kernel::arrays`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayId(pub u32);

/// The name of a [`Statement::Scope`]. No two have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// What is loaded or stored. It is in bounds whenever its statement is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The element `index + offset`, in 32-bit arithmetic that wraps.
    Element {
        /// The array.
        array: ArrayId,
        /// An `I32`.
        index: Value,
        /// A constant part of the index.
        offset: i32,
    },
    /// Bytes of a buffer.
    Buffer(Address),
}

/// The address `buffer + index * scale + offset`, in 64-bit arithmetic that wraps. It is aligned to
/// the size of what lies there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The position of a [`Parameter::Buffer`].
    pub buffer: u32,
    /// An `I64`.
    pub index: Value,
    /// Bytes from one index to the next.
    pub scale: u32,
    /// Bytes.
    pub offset: i32,
    /// How much of the value lies in memory.
    pub width: Width,
}

/// How much of a value lies in a buffer. A narrow load gives an `I32` whose other bits are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// The low 8 bits of an `I32`.
    Byte,
    /// The low 16 bits of an `I32`.
    Half,
    /// All of it.
    Whole,
}

/// Who else may touch a place meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Nobody who would race with it.
    Plain,
    /// Other threads of the device. It is a relaxed atomic on a whole `I32` or `I64`.
    Atomic,
    /// Other threads and the CPU. It is a whole `I32` of the host's memory, where a device may have
    /// no atomics.
    Volatile,
}

/// How a [`Value`] is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// Its bits, with zeros above them. True is 1.
    Constant(u64),
    /// The [`Parameter::Scalar`] at this position.
    Parameter(u32),
    /// The thread's number in its block, as an `I32`.
    Thread,
    /// The block's number, as an `I32`.
    Block,
    /// The result has the operand's type.
    Unary(Unary, Value),
    /// See [`Binary`] for the types.
    Binary(Binary, Value, Value),
    /// `a * b + c` on floats, rounded once where the device can.
    MulAdd(Value, Value, Value),
    /// The second if the first is true, and otherwise the third.
    Select(Value, Value, Value),
    /// To the type of the value that it defines.
    Convert(Conversion, Value),
    /// What the variable holds now.
    Get(Variable),
    /// What the place holds now.
    Load(Place, Access),
    /// A relaxed change of a whole place, in a buffer or in a block's array. It gives the old value.
    Atomic(Atomic, Place, Value),
    /// On a place as for `Atomic`: stores the second integer if the place holds the first, and gives
    /// the old one. It never fails without cause.
    CompareExchange(Place, Value, Value),
    /// A barrier that orders buffers too, and gives whether the `Bool` is true in any of the block's
    /// threads. Only kernels for PTX have it.
    AnyInBlock(Value),
}

/// One step of a thread. All control flow is nested, and the only jump goes forward.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// Evaluates the value's expression here.
    Let(Value),
    /// Changes a variable.
    Set(Variable, Value),
    /// Writes a place.
    Store(Place, Value, Access),
    /// Runs the first list if the value is true, and otherwise the second.
    If(Value, Vec<Statement>, Vec<Statement>),
    /// Runs the list, which an `Exit` can leave.
    Scope(Label, Vec<Statement>),
    /// Repeats the list until an `Exit` leaves it. It is the last statement of its own list.
    Loop(Vec<Statement>),
    /// Goes on after the enclosing scope of this name, however far out that is. It is the last
    /// statement of its list.
    Exit(Label),
    /// Waits for the block's threads, which all get here. Each then sees what the others wrote to
    /// the block's arrays.
    Barrier {
        /// Each also sees what the others wrote to buffers.
        orders_buffers: bool,
    },
    /// An acquire and release fence on buffers, among all threads of the device.
    Fence,
}

impl Kernel {
    /// The type of a value.
    pub fn type_of(&self, value: Value) -> Type {
        self.values[value.0 as usize].0
    }

    /// How a value is made.
    pub fn expr(&self, value: Value) -> Expr {
        self.values[value.0 as usize].1
    }

    /// The bits of a value that is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.expr(value) {
            Expr::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The place that a statement itself loads, stores or changes.
    pub fn place_of(&self, statement: &Statement) -> Option<Place> {
        match *statement {
            Statement::Store(place, ..) => Some(place),
            Statement::Let(value) => match self.expr(value) {
                Expr::Load(place, _) | Expr::Atomic(_, place, _) => Some(place),
                Expr::CompareExchange(place, ..) => Some(place),
                _ => None,
            },
            _ => None,
        }
    }

    /// The bytes of block memory that its arrays take.
    pub fn block_memory(&self) -> u64 {
        let shared = self.arrays.iter().filter(|array| array.space == Space::Block);
        let bytes = |array: &Array| u64::from(array.len) * u64::from(array.element.size());
        shared.map(|array| bytes(array).next_multiple_of(8)).sum()
    }
}

impl Type {
    /// Its size in bytes. A `Bool` counts as four.
    pub fn size(self) -> u32 {
        match self {
            Self::Bool | Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    /// Whether it is `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

impl Place {
    /// The value that its position depends on.
    pub fn index(self) -> Value {
        match self {
            Self::Element { index, .. } | Self::Buffer(Address { index, .. }) => index,
        }
    }
}

impl Expr {
    /// The values that it uses, with repeats.
    pub fn operands(self) -> impl Iterator<Item = Value> {
        let operands = match self {
            Self::Constant(_) | Self::Parameter(_) | Self::Thread | Self::Block | Self::Get(_) => {
                [None; 3]
            }
            Self::Unary(_, a) | Self::Convert(_, a) | Self::AnyInBlock(a) => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::MulAdd(a, b, c) | Self::Select(a, b, c) => [a, b, c].map(Some),
            Self::Load(place, _) => [Some(place.index()), None, None],
            Self::Atomic(_, place, a) => [Some(place.index()), Some(a), None],
            Self::CompareExchange(place, a, b) => [place.index(), a, b].map(Some),
        };
        operands.into_iter().flatten()
    }
}

impl Statement {
    /// Calls `visit` on each of these statements and on all within them, in the order of the text.
    pub fn walk<'a>(statements: &'a [Self], visit: &mut impl FnMut(&'a Self)) {
        for statement in statements {
            visit(statement);
            match statement {
                Self::If(_, then, otherwise) => {
                    Self::walk(then, visit);
                    Self::walk(otherwise, visit);
                }
                Self::Scope(_, body) | Self::Loop(body) => Self::walk(body, visit),
                _ => {}
            }
        }
    }

    /// Like [`walk`](Self::walk), for changing them.
    pub fn walk_mut(statements: &mut [Self], visit: &mut impl FnMut(&mut Self)) {
        for statement in statements {
            visit(statement);
            match statement {
                Self::If(_, then, otherwise) => {
                    Self::walk_mut(then, visit);
                    Self::walk_mut(otherwise, visit);
                }
                Self::Scope(_, body) | Self::Loop(body) => Self::walk_mut(body, visit),
                _ => {}
            }
        }
    }
}
