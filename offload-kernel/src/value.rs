//! The data that kernels work on, and how it is described at run time.

use half::{bf16, f16};
use std::alloc::Layout;

/// Plain data that a kernel can hold: numbers, `bool`, and arrays, tuples and structs of those.
///
/// `#[derive(Value)]` implements it for a struct. To be an argument or the element of a buffer, a
/// type must also be `bytemuck::Pod`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data of a kernel",
    note = "kernels hold numbers, `bool`, arrays, tuples, and structs with `#[derive(Value)]`",
    note = "a reference cannot be chosen, assigned or returned: use an index in its place",
    note = "a helper is passed on as a closure, such as `|a, b| add(a, b)`"
)]
pub trait Value: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const TYPE: &'static Type;

    /// The bytes that it takes in a block's memory, where each number has at least four.
    ///
    /// ```
    /// # use offload_kernel::prelude::Value;
    /// assert_eq!(<([u8; 3], f64)>::BLOCK_BYTES, 20);
    /// ```
    const BLOCK_BYTES: usize = Self::TYPE.block_bytes();

    /// Appends the bits of each number within, in the order of `TYPE`.
    #[doc(hidden)]
    fn push_bits(self, bits: &mut Vec<u64>);
}

/// `#[derive(Value)]` implements it, which conflicts if the struct has `Deref`. Rust would call that
/// unseen, so the CPU would run code that a GPU does not.
pub trait AValueOfAKernelCannotImplementDeref {}

impl<T: std::ops::Deref> AValueOfAKernelCannotImplementDeref for T {}

/// A [`Value`]'s type.
#[derive(Debug)]
pub struct Type {
    /// Its size and alignment.
    pub layout: Layout,
    /// What it is made of.
    pub form: Form,
}

/// What a type is made of.
#[derive(Debug)]
pub enum Form {
    /// A number or a `bool`.
    Scalar(Scalar),
    /// This many of a type.
    Array(&'static Type, usize),
    /// A struct or a tuple.
    Record(&'static [Field]),
}

/// A field of a struct or a tuple.
#[derive(Debug)]
pub struct Field {
    /// Its name, or its position in digits.
    pub name: &'static str,
    /// In bytes.
    pub offset: usize,
    /// Its type.
    pub ty: &'static Type,
}

/// The type of a number or a `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// `bool`.
    Bool,
    /// Of this many bits.
    Unsigned(u32),
    /// Of this many bits.
    Signed(u32),
    /// `f16`.
    F16,
    /// `bf16`.
    Bf16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
}

impl Type {
    /// How many numbers it holds.
    pub(crate) fn scalars(&self) -> usize {
        match self.form {
            Form::Scalar(_) => 1,
            Form::Array(element, len) => element.scalars().saturating_mul(len),
            Form::Record(fields) => fields.iter().map(|field| field.ty.scalars()).sum(),
        }
    }

    const fn block_bytes(&self) -> usize {
        match self.form {
            Form::Scalar(_) => self.layout.size().next_multiple_of(4),
            Form::Array(element, len) => element.block_bytes().saturating_mul(len),
            Form::Record(mut fields) => {
                let mut bytes = 0;
                while let [field, rest @ ..] = fields {
                    (bytes, fields) = (bytes + field.ty.block_bytes(), rest);
                }
                bytes
            }
        }
    }

    /// Whether each field lies within its struct, at its own alignment. A packed struct's do not.
    pub(crate) fn is_aligned(&self) -> bool {
        let fits = |Field { offset, ty, .. }: &Field| {
            offset.is_multiple_of(ty.layout.align())
                && ty.layout.align() <= self.layout.align()
                && offset + ty.layout.size() <= self.layout.size()
                && ty.is_aligned()
        };
        match self.form {
            Form::Scalar(_) => true,
            Form::Array(element, _) => element.is_aligned(),
            Form::Record(fields) => fields.iter().all(fits),
        }
    }
}

macro_rules! scalars {
    ($($ty:ty: $scalar:expr, |$value:ident| $bits:expr;)*) => {$(
        impl Value for $ty {
            const TYPE: &'static Type =
                &Type { layout: Layout::new::<Self>(), form: Form::Scalar($scalar) };

            fn push_bits(self, bits: &mut Vec<u64>) {
                let $value = self;
                bits.push($bits as u64);
            }
        }
    )*};
}

scalars! {
    bool: Scalar::Bool, |it| it;
    u8: Scalar::Unsigned(8), |it| it;
    u16: Scalar::Unsigned(16), |it| it;
    u32: Scalar::Unsigned(32), |it| it;
    u64: Scalar::Unsigned(64), |it| it;
    usize: Scalar::Unsigned(usize::BITS), |it| it;
    i8: Scalar::Signed(8), |it| it;
    i16: Scalar::Signed(16), |it| it;
    i32: Scalar::Signed(32), |it| it;
    i64: Scalar::Signed(64), |it| it;
    isize: Scalar::Signed(isize::BITS), |it| it;
    f16: Scalar::F16, |it| it.to_bits();
    bf16: Scalar::Bf16, |it| it.to_bits();
    f32: Scalar::F32, |it| it.to_bits();
    f64: Scalar::F64, |it| it.to_bits();
}

impl<T: Value, const N: usize> Value for [T; N] {
    const TYPE: &'static Type =
        &Type { layout: Layout::new::<Self>(), form: Form::Array(T::TYPE, N) };

    fn push_bits(self, bits: &mut Vec<u64>) {
        self.iter().for_each(|element| element.push_bits(bits));
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Value),*> Value for ($($part,)*) {
            const TYPE: &'static Type = &Type {
                layout: Layout::new::<Self>(),
                form: Form::Record(&[$(Field {
                    name: stringify!($index),
                    offset: std::mem::offset_of!(Self, $index),
                    ty: $part::TYPE,
                }),*]),
            };

            fn push_bits(self, _bits: &mut Vec<u64>) {
                $(self.$index.push_bits(_bits);)*
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
