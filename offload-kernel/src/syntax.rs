//! The syntax tree that the attributes write for a function. It has no types: those of its literals,
//! casts and callees are in the entries of its [`Definition`](crate::Definition).

use crate::fault::Site;

/// The position of an entry in the function's definition.
pub type EntryNumber = usize;
/// Each binding of a function, its closures included, has a number of its own.
pub type VariableNumber = usize;
/// A line of the function's file.
pub type Line = u32;

type Sub = &'static Expr;
type List = &'static [Expr];

/// A kernel or a helper.
#[derive(Debug)]
pub struct Function {
    /// As in the source.
    pub name: &'static str,
    /// Where its name stands.
    pub site: Site,
    /// How many variables it binds.
    pub variables: usize,
    /// One for each parameter.
    pub parameters: &'static [Pattern],
    /// Its block.
    pub body: Expr,
}

/// An expression or a statement.
#[derive(Debug)]
pub enum Expr {
    /// A literal, a constant's name, or a `const` block.
    Constant(EntryNumber),
    /// A variable's name.
    Variable(VariableNumber),
    /// `_`, on the left of an assignment.
    Discard,
    /// `(a, b)`.
    Tuple(List),
    /// `[a, b]`.
    Array(List),
    /// `[value; len]`.
    Repeat(Sub, Sub, Line),
    /// A struct of the entry's type, with its fields and what follows `..`.
    Record(EntryNumber, &'static [(Member, Expr)], Option<Sub>),
    /// `a.field`.
    Field(Sub, Member),
    /// `a[index]`.
    Index(Sub, Sub, Line),
    /// `a[start..end]`.
    Slice(Sub, [Option<Sub>; 2], Line),
    /// `&a`, or `&mut a` if the flag is set.
    Borrow(Sub, bool),
    /// `*a`.
    Deref(Sub),
    /// `-a`.
    Negate(Sub),
    /// `!a`.
    Not(Sub),
    /// `a + b`.
    Binary(Operator, Sub, Sub, Line),
    /// `a && b`.
    And(Sub, Sub),
    /// `a || b`.
    Or(Sub, Sub),
    /// A conversion to the entry's type.
    Cast(Sub, EntryNumber),
    /// The float of the entry's type that has these bits.
    FromBits(Sub, EntryNumber),
    /// `let pattern = value`.
    Let(&'static Pattern, Sub, Line),
    /// `place = value`.
    Assign(Sub, Sub, Line),
    /// `place += value`.
    Update(Operator, Sub, Sub, Line),
    /// Statements, of which the last gives the value.
    Block(List),
    /// A block that `break` can leave.
    Labelled(Sub),
    /// The condition, and both branches.
    If(Sub, Sub, Sub, Line),
    /// `match`.
    Match(Sub, &'static [Arm], Line),
    /// `loop`, or `while` with this condition.
    Loop(Option<Sub>, Sub, Line),
    /// `for`.
    For(&'static Pattern, &'static Sequence, Sub, Line),
    /// It leaves this many loops and labelled blocks, and then one more with the value.
    Break(usize, Sub),
    /// It leaves this many loops and labelled blocks, and goes on with the next one out.
    Continue(usize),
    /// `return`.
    Return(Sub),
    /// A fault with this message.
    Fail(&'static str, Line),
    /// The parameters, and the body.
    Closure(&'static [Pattern], Sub),
    /// A call of the entry's helper.
    Call(EntryNumber, List, Line),
    /// A call of the closure in a variable.
    CallClosure(VariableNumber, List, Line),
    /// A call of one of the language's methods.
    Method {
        /// As in the source.
        name: &'static str,
        /// What stands before the dot.
        receiver: Sub,
        /// The others.
        arguments: List,
        /// The type of the block's array or the reduction that it makes.
        result: Option<EntryNumber>,
        /// That of the name.
        line: Line,
    },
}

/// An operator with two operands, which are both evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named as in `std::ops` or `PartialOrd`")]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// Names a part of a struct, a tuple or an array.
#[derive(Clone, Copy, Debug)]
pub enum Member {
    /// A field.
    Name(&'static str),
    /// A position.
    Index(usize),
}

/// One case of a `match`.
#[derive(Debug)]
pub struct Arm {
    /// What the value must look like.
    pub pattern: Pattern,
    /// What follows `if`.
    pub guard: Option<Expr>,
    /// What follows `=>`.
    pub body: Expr,
}

/// A pattern.
#[derive(Debug)]
pub enum Pattern {
    /// `_`.
    Any,
    /// `name`, `mut name` or `name @ inner`.
    Bind {
        /// What it binds.
        variable: VariableNumber,
        /// It has `mut`.
        is_mutable: bool,
        /// What the value must also match.
        inner: &'static Pattern,
    },
    /// A literal or a constant.
    Equal(EntryNumber),
    /// `start..end` or `start..=end`.
    Range {
        /// The least value.
        start: Option<EntryNumber>,
        /// The other bound.
        end: Option<EntryNumber>,
        /// Whether `end` itself matches.
        is_inclusive: bool,
    },
    /// `&inner`.
    Reference(&'static Pattern),
    /// A tuple, an array or a struct.
    Parts(&'static [(Member, Pattern)]),
    /// `a | b`.
    Or(&'static [Pattern]),
}

/// What a `for` goes through.
#[derive(Debug)]
pub enum Sequence {
    /// `start..end`, or `start..=end` if the flag is set.
    Range(Sub, Sub, bool),
    /// The elements of an array, or references to them if it is a reference or a slice.
    Elements(Sub),
    /// `.rev()`.
    Reverse(&'static Sequence),
    /// `.step_by(step)`.
    StepBy(&'static Sequence, Sub, Line),
    /// `.enumerate()`.
    Enumerate(&'static Sequence),
    /// `.zip(other)`.
    Zip(&'static Sequence, &'static Sequence),
}
