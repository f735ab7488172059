//! `f16` and `bf16` on the CPU. Each operation is that of `f32`, rounded.

#[cfg(target_arch = "x86_64")]
use super::f16c::f16_to_f32;
use super::odd::{round_to_odd, signed_to_odd, unsigned_to_odd};
use super::traits::{
    Compare, Float, FloatMethods, Number, NumberMethods, Signed, inlined, unary_maths,
};
use crate::fault::Site;
#[cfg(not(target_arch = "x86_64"))]
use crate::maths::half::f16_to_f32;
use crate::maths::half::{bf16_to_f32, f32_to_bf16, f32_to_f16};
use half::{bf16, f16};

const SIGN: u16 = 0x8000;

#[inline(always)]
fn wide<T: NumberMethods>(a: T) -> f32 {
    T::cast(a)
}

macro_rules! through_f32 {
    ($([$($name:ident)*])*) => {
        inlined! { $($(fn $name(a: Self) -> Self = Self::of_f32(<f32 as FloatMethods>::$name(wide(a)));)*)* }
    };
}

macro_rules! halves {
    ($($ty:ident: $widen:ident, $narrow:ident, $of_u64:expr, $of_i64:expr;)*) => {$(
        impl Float for $ty {}

        impl Number for $ty {
            const ZERO: Self = Self::ZERO;
            const ONE: Self = Self::ONE;
            const LEAST: Self = Self::NEG_INFINITY;
            const GREATEST: Self = Self::INFINITY;
        }

        impl Compare for $ty {
            inlined! {
                fn equal(a: Self, b: Self) -> bool = wide(a) == wide(b);
                fn less(a: Self, b: Self) -> bool = wide(a) < wide(b);
                fn less_or_equal(a: Self, b: Self) -> bool = wide(a) <= wide(b);
            }
        }

        impl Signed for $ty {
            inlined! { fn negate(a: Self) -> Self = Self::from_bits(a.to_bits() ^ SIGN); }
        }

        impl NumberMethods for $ty {
            inlined! {
                fn plus(a: Self, b: Self) -> Self = Self::of_f32(wide(a) + wide(b));
                fn minus(a: Self, b: Self) -> Self = Self::of_f32(wide(a) - wide(b));
                fn times(a: Self, b: Self) -> Self = Self::of_f32(wide(a) * wide(b));
                fn quotient(a: Self, b: Self, _site: &'static Site) -> Self =
                    Self::of_f32(wide(a) / wide(b));
                fn remainder(a: Self, b: Self, site: &'static Site) -> Self =
                    Self::of_f32(f32::remainder(wide(a), wide(b), site));
                fn min(a: Self, b: Self) -> Self = Self::of_f32(wide(a).min(wide(b)));
                fn max(a: Self, b: Self) -> Self = Self::of_f32(wide(a).max(wide(b)));
                fn abs(a: Self) -> Self = Self::from_bits(a.to_bits() & !SIGN);
                fn signum(a: Self) -> Self = Self::of_f32(wide(a).signum());
                fn cast<U: Number>(a: Self) -> U = U::of_f32($widen(a.to_bits()));
                fn of_u64(a: u64) -> Self = Self::of_f32($of_u64(a));
                fn of_i64(a: i64) -> Self = Self::of_f32($of_i64(a));
                fn of_f32(a: f32) -> Self = Self::from_bits($narrow(a));
                fn of_f64(a: f64) -> Self = Self::of_f32(round_to_odd(a));
            }
        }

        impl FloatMethods for $ty {
            type Bits = u16;

            unary_maths!(through_f32!());

            inlined! {
                fn powf(a: Self, b: Self) -> Self = Self::of_f32(FloatMethods::powf(wide(a), wide(b)));
                fn powi(a: Self, exponent: i32) -> Self =
                    Self::of_f32(FloatMethods::powi(wide(a), exponent));
                fn atan2(a: Self, b: Self) -> Self = Self::of_f32(FloatMethods::atan2(wide(a), wide(b)));
                fn hypot(a: Self, b: Self) -> Self = Self::of_f32(FloatMethods::hypot(wide(a), wide(b)));
                fn copysign(a: Self, sign: Self) -> Self =
                    Self::from_bits(a.to_bits() & !SIGN | sign.to_bits() & SIGN);
                fn mul_add(a: Self, b: Self, c: Self) -> Self =
                    Self::of_f32(wide(a).mul_add(wide(b), wide(c)));
                fn is_nan(a: Self) -> bool = wide(a).is_nan();
                fn is_finite(a: Self) -> bool = wide(a).is_finite();
                fn is_infinite(a: Self) -> bool = wide(a).is_infinite();
                fn is_sign_negative(a: Self) -> bool = a.to_bits() & SIGN != 0;
                fn to_bits(a: Self) -> u16 = a.to_bits();
                fn from_bits(bits: u16) -> Self = Self::from_bits(bits);
            }
        }
    )*};
}

halves! {
    // An `f32` holds every integer in the range of an `f16`, so these round only once.
    f16: f16_to_f32, f32_to_f16, f32::of_u64, f32::of_i64;
    bf16: bf16_to_f32, f32_to_bf16, unsigned_to_odd, signed_to_odd;
}
