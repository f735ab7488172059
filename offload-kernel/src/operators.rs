//! What a kernel's operators become on the CPU.

use crate::fault::{BAD_STEP, Site, fail};
use crate::number::{Bits, Compare, Float, Integer, Number, Signed};
use crate::value::Value;

macro_rules! operators {
    ($($sign:literal $name:ident<$($generic:ident: $bound:ident),*>($($operand:ident: $ty:ty),*)
        -> $result:ty = $body:expr;)*) => {$(
        #[doc = concat!("`", $sign, "`.")]
        #[inline(always)]
        pub fn $name<$($generic: $bound),*>($($operand: $ty),*) -> $result {
            $body
        }
    )*};
}

/// A number or a `bool`, or a shared reference to one, as Rust's arithmetic takes.
#[diagnostic::on_unimplemented(
    message = "an operator takes numbers of one type, and this is `{Self}`",
    note = "convert a number with `as`, and dereference a `&mut` with `*`"
)]
pub trait Operand<T> {
    /// The number itself.
    fn value(operand: Self) -> T;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Operand<T> for T {
    #[inline(always)]
    fn value(operand: T) -> T {
        operand
    }
}

impl<T: Value> Operand<T> for &T {
    #[inline(always)]
    fn value(operand: &T) -> T {
        *operand
    }
}

/// No type has it.
pub trait Unimplemented {}

// With a second candidate, rustc reports a `&mut` once, and does not take it for the number's type.
#[diagnostic::do_not_recommend]
impl<T: Value + Unimplemented> Operand<T> for &mut T {
    fn value(operand: &mut T) -> T {
        *operand
    }
}

macro_rules! arithmetic {
    ($($sign:literal $name:ident<$($generic:ident: $bound:ident),*>($($operand:ident: $ty:ty),*
        $(; $site:ident)?) = $body:expr;)*) => {$(
        #[doc = concat!("`", $sign, "`.")]
        #[inline(always)]
        pub fn $name<$($generic: $bound),*>(
            $($operand: impl Operand<$ty>,)* $($site: &'static Site)?
        ) -> T {
            $(let $operand: $ty = Operand::value($operand);)*
            $body
        }
    )*};
}

arithmetic! {
    "+" add<T: Number>(a: T, b: T) = T::plus(a, b);
    "-" sub<T: Number>(a: T, b: T) = T::minus(a, b);
    "*" mul<T: Number>(a: T, b: T) = T::times(a, b);
    "/" div<T: Number>(a: T, b: T; site) = T::quotient(a, b, site);
    "%" rem<T: Number>(a: T, b: T; site) = T::remainder(a, b, site);
    "-a" neg<T: Signed>(a: T) = T::negate(a);
    "&" and<T: Bits>(a: T, b: T) = a & b;
    "|" or<T: Bits>(a: T, b: T) = a | b;
    "^" xor<T: Bits>(a: T, b: T) = a ^ b;
    "<<" shl<T: Integer, U: Integer>(a: T, by: U) = T::wrapping_shl(a, U::cast(by));
    ">>" shr<T: Integer, U: Integer>(a: T, by: U) = T::wrapping_shr(a, U::cast(by));
    "!" not<T: Bits>(a: T) = !a;
}

operators! {
    "==" eq<T: Compare>(a: T, b: T) -> bool = T::equal(a, b);
    "!=" ne<T: Compare>(a: T, b: T) -> bool = !T::equal(a, b);
    "<" lt<T: Compare>(a: T, b: T) -> bool = T::less(a, b);
    "<=" le<T: Compare>(a: T, b: T) -> bool = T::less_or_equal(a, b);
    ">" gt<T: Compare>(a: T, b: T) -> bool = T::less(b, a);
    ">=" ge<T: Compare>(a: T, b: T) -> bool = T::less_or_equal(b, a);
    "T::from_f32" from_f32<T: Float>(a: f32) -> T = T::of_f32(a);
    "T::from_f64" from_f64<T: Float>(a: f64) -> T = T::of_f64(a);
}

/// `T::from`, between numbers or from a `bool`.
#[inline(always)]
pub fn from<T: Number>(a: impl Compare + Into<T>) -> T {
    a.into()
}

/// Whether an assertion's condition is false.
#[inline(always)]
pub fn fails(condition: bool) -> bool {
    !condition
}

/// Lets only plain data through.
#[inline(always)]
pub fn data<T: Value>(value: T) -> T {
    value
}

/// The left side of an operator that assigns.
#[inline(always)]
pub fn place<T>(place: &mut T) -> &mut T {
    place
}

/// Makes a closure an argument, so that it can have an attribute.
#[inline(always)]
pub fn closure<F>(closure: F) -> F {
    closure
}

/// The argument of `step_by`.
#[inline(always)]
pub fn step(step: usize, site: &'static Site) -> usize {
    if step == 0 {
        fail(BAD_STEP, site);
    }
    step
}
