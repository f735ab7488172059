//! Logarithms.

use core::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E};

use offload_macros::function;

use super::exponential::{LN_2_HIGH, LN_2_LOW};
use super::float::{FRACTION, normal_bits, polynomial};

/// The first 16 bits of log₁₀ 2, so that its product with any exponent is exact.
const LOG10_2_HIGH: f32 = 0.30103302;
/// What [`LOG10_2_HIGH`] leaves of log₁₀ 2.
const LOG10_2_LOW: f32 = -3.0243555e-6;
/// What [`LOG10_E`] leaves of log₁₀ e.
const LOG10_E_LOW: f32 = -1.010305e-8;

/// (ln(1 + f) − f) / f² for √½ ≤ 1 + f ≤ √2.
const LN: [f32; 8] = [
    -0.4999999,
    0.3333395,
    -0.25001755,
    0.19962074,
    -0.1657049,
    0.14917947,
    -0.14307624,
    0.087350324,
];

/// Gives `(e, f)` such that a positive, finite `x` is exactly 2^e × (1 + f), and √½ ≤ 1 + f < √2.
#[function]
pub(super) fn exponent_and_fraction(x: f32) -> (f32, f32) {
    let offset = normal_bits(x).wrapping_sub(FRAC_1_SQRT_2.to_bits() as i32);
    let mantissa = f32::from_bits((offset as u32 & FRACTION) + FRAC_1_SQRT_2.to_bits());
    ((offset >> 23) as f32, mantissa - 1.0)
}

/// (ln(1 + `f`) − `f`) / `f`, for an `f` from [`exponent_and_fraction`].
#[function]
fn relative_tail(f: f32) -> f32 {
    f * polynomial(f, LN)
}

/// Gives `logarithm` if `x` is positive and finite, and otherwise what every logarithm of `x` is.
#[function]
fn with_special_cases(x: f32, logarithm: f32) -> f32 {
    let positive = if x < f32::INFINITY { logarithm } else { x };
    let other = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    if x > 0.0 { positive } else { other }
}

/// The natural logarithm, within 3 ulp.
#[function]
pub(crate) fn ln(x: f32) -> f32 {
    let (e, f) = exponent_and_fraction(x);
    with_special_cases(x, e.mul_add(LN_2, f.mul_add(relative_tail(f), f)))
}

/// The logarithm to base 2, within 3 ulp, and exact for a power of two.
#[function]
pub(crate) fn log2(x: f32) -> f32 {
    let (e, f) = exponent_and_fraction(x);
    let head = f * LOG2_E;
    with_special_cases(x, e + head.mul_add(relative_tail(f), head))
}

/// The logarithm to base 10, within 3 ulp.
#[function]
pub(crate) fn log10(x: f32) -> f32 {
    let (e, f) = exponent_and_fraction(x);
    let tail = f.mul_add(relative_tail(f).mul_add(LOG10_E, LOG10_E_LOW), e * LOG10_2_LOW);
    with_special_cases(x, e.mul_add(LOG10_2_HIGH, f.mul_add(LOG10_E, tail)))
}

/// ln(1 + `x`), within 2 ulp.
#[function]
pub(crate) fn ln_1p(x: f32) -> f32 {
    let sum = 1.0 + x;
    let (e, f) = exponent_and_fraction(sum);
    // The rounding of the sum is made up for to the first order, or avoided where `x` is small.
    let (f, lost) = if e == 0.0 { (x, 0.0) } else { (f, (x - (sum - 1.0)) / sum) };
    let tail = f.mul_add(relative_tail(f), e.mul_add(LN_2_LOW, lost));
    if x == 0.0 { x } else { with_special_cases(sum, e.mul_add(LN_2_HIGH, f) + tail) }
}
