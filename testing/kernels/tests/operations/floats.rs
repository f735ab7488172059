//! The operations of floats whose results are exact, or rounded correctly.

use crate::plain::{Plain, Rounded};
use crate::table::{MulAdd, ROWS, Table, table_with_casts};
use offload_random_kernels::edges::{BF16, F16, F32, F64};
use offload_random_kernels::words::{extreme, float, integer, not_nan, truth};
use offload_rt::lang::*;

macro_rules! floats {
    ($($module:ident: $ty:ident, $format:ident, $bits:ident, |$value:ident| $constant:expr;)*) => {
        pub const TABLES: &[Table] = &[$($module::TABLE),*];

        $(mod $module {
            use super::*;

            type T = $ty;

            #[function]
            fn of_bits(bits: u64) -> T {
                T::from_bits(bits as $bits)
            }

            const fn near($value: f64) -> T {
                $constant
            }

            table_with_casts!($ty, $format, [
                near(0.0), near(-0.0), near(1.0), near(-2.5), near(0.1), T::MAX, T::NEG_INFINITY, T::NAN,
            ], |a, b, mul_add| {
                float: a + b => T::nearest(a + b);
                float: a - b => T::nearest(a - b);
                float: a * b => T::nearest(a * b);
                float: a / b => T::nearest(a / b);
                float: a % b => T::nearest(a % b);
                float: -a => T::nearest(-a);
                truth: a == b;
                truth: a != b;
                truth: a < b;
                truth: a <= b;
                truth: a > b;
                truth: a >= b;
                extreme: a.min(b) => T::nearest(a.min(b));
                extreme: a.max(b) => T::nearest(a.max(b));
                float: a.clamp(-not_nan(b).abs(), not_nan(b).abs()) => {
                    let most = if b.is_nan() { 1.0 } else { b.abs() };
                    T::nearest(a.clamp(-most, most))
                };
                float: a.abs() => T::nearest(a.abs());
                float: a.signum() => T::nearest(a.signum());
                float: a.copysign(b) => T::nearest(a.copysign(b));
                float: a.sqrt() => T::nearest(a.sqrt());
                float: a.sqrt().abs() => T::nearest(a.sqrt().abs());
                float: a.recip() => T::nearest(a.recip());
                float: a.floor() => T::nearest(a.floor());
                float: a.ceil() => T::nearest(a.ceil());
                float: a.trunc() => T::nearest(a.trunc());
                float: a.fract() => T::nearest(a.fract());
                float: a.round() => T::nearest(a.round());
                float: a.round_ties_even() => T::nearest(a.round_ties_even());
                float: a.mul_add(b, -a) =>
                    T::nearest(if mul_add == MulAdd::Fused { a.mul_add(b, -a) } else { a * b - a });
                truth: a.is_nan();
                truth: a.is_finite();
                truth: a.is_infinite();
                truth: a.is_sign_negative();
                truth: a.is_sign_positive();
                float: a.to_f32() => a as f32;
                float: a.to_f64() => a as f64;
            });
        })*
    };
}

floats! {
    of_f16: f16, F16, u16, |value| f16::from_f64_const(value);
    of_bf16: bf16, BF16, u16, |value| bf16::from_f64_const(value);
    of_f32: f32, F32, u32, |value| value as f32;
    of_f64: f64, F64, u64, |value| value;
}
