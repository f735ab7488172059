//! `f32` and `f64` on the CPU. Their maths is the language's own, since the C library's would keep
//! a loop from being vectorised.

use super::traits::{
    Compare, Float, FloatMethods, Number, NumberMethods, Signed, compare_as_rust_does, inlined,
    unary_maths,
};
use crate::fault::Site;
use crate::maths::{double, single};

macro_rules! forward {
    ($maths:ident [$($own:ident)*] [$($written:ident)*]) => {
        inlined! {
            $(fn $own(a: Self) -> Self = a.$own();)*
            $(fn $written(a: Self) -> Self = $maths::$written(a);)*
        }
    };
}

macro_rules! floats {
    ($($ty:ident: $bits:ident, $maths:ident, $of:ident;)*) => {$(
        compare_as_rust_does!($ty);

        impl Float for $ty {}

        impl Number for $ty {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const LEAST: Self = Self::NEG_INFINITY;
            const GREATEST: Self = Self::INFINITY;
        }

        impl Signed for $ty {
            inlined! { fn negate(a: Self) -> Self = -a; }
        }

        impl NumberMethods for $ty {
            inlined! {
                fn plus(a: Self, b: Self) -> Self = a + b;
                fn minus(a: Self, b: Self) -> Self = a - b;
                fn times(a: Self, b: Self) -> Self = a * b;
                fn quotient(a: Self, b: Self, _site: &'static Site) -> Self = a / b;
                fn remainder(a: Self, b: Self, _site: &'static Site) -> Self = $maths::rem(a, b);
                fn min(a: Self, b: Self) -> Self = a.min(b);
                fn max(a: Self, b: Self) -> Self = a.max(b);
                fn abs(a: Self) -> Self = a.abs();
                fn signum(a: Self) -> Self = a.signum();
                fn cast<U: Number>(a: Self) -> U = U::$of(a);
                fn of_u64(a: u64) -> Self = a as Self;
                fn of_i64(a: i64) -> Self = a as Self;
                fn of_f32(a: f32) -> Self = a as Self;
                fn of_f64(a: f64) -> Self = a as Self;
            }
        }

        impl FloatMethods for $ty {
            type Bits = $bits;

            unary_maths!(forward!($maths));

            inlined! {
                fn powf(a: Self, b: Self) -> Self = $maths::powf(a, b);
                fn powi(a: Self, exponent: i32) -> Self = $maths::powi(a, exponent);
                fn atan2(a: Self, b: Self) -> Self = $maths::atan2(a, b);
                fn hypot(a: Self, b: Self) -> Self = $maths::hypot(a, b);
                fn copysign(a: Self, sign: Self) -> Self = a.copysign(sign);
                fn mul_add(a: Self, b: Self, c: Self) -> Self = a.mul_add(b, c);
                fn is_nan(a: Self) -> bool = a.is_nan();
                fn is_finite(a: Self) -> bool = a.is_finite();
                fn is_infinite(a: Self) -> bool = a.is_infinite();
                fn is_sign_negative(a: Self) -> bool = a.is_sign_negative();
                fn to_bits(a: Self) -> $bits = a.to_bits();
                fn from_bits(bits: $bits) -> Self = Self::from_bits(bits);
            }
        }
    )*};
}

floats! {
    f32: u32, single, of_f32;
    f64: u64, double, of_f64;
}
