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

operators! {
    "+" add<T: Number>(a: T, b: T) -> T = T::plus(a, b);
    "-" sub<T: Number>(a: T, b: T) -> T = T::minus(a, b);
    "*" mul<T: Number>(a: T, b: T) -> T = T::times(a, b);
    "/" div<T: Number>(a: T, b: T, site: &'static Site) -> T = T::quotient(a, b, site);
    "%" rem<T: Number>(a: T, b: T, site: &'static Site) -> T = T::remainder(a, b, site);
    "-a" neg<T: Signed>(a: T) -> T = T::negate(a);
    "&" and<T: Bits>(a: T, b: T) -> T = a & b;
    "|" or<T: Bits>(a: T, b: T) -> T = a | b;
    "^" xor<T: Bits>(a: T, b: T) -> T = a ^ b;
    "!" not<T: Bits>(a: T) -> T = !a;
    "<<" shl<T: Integer, U: Integer>(a: T, by: U) -> T = T::wrapping_shl(a, U::cast(by));
    ">>" shr<T: Integer, U: Integer>(a: T, by: U) -> T = T::wrapping_shr(a, U::cast(by));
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
