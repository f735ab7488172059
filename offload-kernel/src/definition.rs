//! A function for particular types: its syntax, and what rustc has inferred of it.

use crate::syntax::Function;
use crate::value::{Type, Value};
use std::marker::PhantomData;

/// A kernel or a helper, with all its generic parameters known.
#[derive(Debug)]
pub struct Definition {
    #[doc(hidden)]
    pub syntax: &'static Function,
    #[doc(hidden)]
    pub entries: Vec<Entry>,
}

/// What a node of the syntax tree stands for.
#[derive(Debug)]
pub enum Entry {
    /// A value, as the bits of each number within.
    Constant(&'static Type, Vec<u64>),
    /// The type of an expression.
    Type(&'static Type),
    /// A block's array.
    Array(ArrayType),
    /// A helper.
    Function(fn() -> Definition),
}

/// The type of a block's array.
#[derive(Clone, Copy, Debug)]
pub struct ArrayType {
    pub(crate) element: &'static Type,
    pub(crate) axes: usize,
    pub(crate) size: [usize; 3],
}

/// A block's array.
pub trait DescribeArray {
    /// Its type.
    const TYPE: ArrayType;
}

/// The type that `#[function]` declares beside a function.
#[diagnostic::on_unimplemented(
    message = "kernels cannot call this function",
    note = "mark it with `#[function]`, or put a constant call in `const {{ .. }}`"
)]
pub trait Describe: 'static {
    #[doc(hidden)]
    fn describe() -> Definition;
}

/// A `#[function]` of one value. Its name is also a type, which implements this.
pub trait UnaryFunction<A, R>: Describe {
    /// Calls it.
    fn apply(a: A) -> R;
}

/// A `#[function]` of two values. Its name is also a type, which implements this.
pub trait BinaryFunction<A, B, R>: Describe {
    /// Calls it.
    fn apply(a: A, b: B) -> R;
}

/// Stands for a type that rustc infers from a call of [`of`](Self::of).
#[derive(Debug)]
pub struct Inferred<T>(PhantomData<fn(T) -> T>);

impl<T> Inferred<T> {
    /// One whose type is still open.
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// Passes a value of the type on.
    pub fn of(&self, value: T) -> T {
        value
    }
}

impl Entry {
    /// The entry for a value.
    pub fn constant<T: Value>(value: &T) -> Self {
        let mut bits = Vec::new();
        value.push_bits(&mut bits);
        Self::Constant(T::TYPE, bits)
    }

    /// The entry for a type.
    pub fn type_of<T: Value>(_: &Inferred<T>) -> Self {
        Self::Type(T::TYPE)
    }

    /// The entry for the type of a block's array.
    pub fn array<A: DescribeArray>(_: &Inferred<A>) -> Self {
        Self::Array(A::TYPE)
    }

    /// The entry for a helper.
    pub fn function<F: Describe>(_: &F) -> Self {
        Self::Function(F::describe)
    }

    /// The entry for a helper that is a type parameter.
    pub fn function_of<F: Describe>(_: &PhantomData<F>) -> Self {
        Self::Function(F::describe)
    }
}

impl Definition {
    /// The function's name.
    pub fn name(&self) -> &'static str {
        self.syntax.name
    }
}
