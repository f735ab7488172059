//! Logarithms.

use core::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E};

use offload_macros::function;

use super::exponential::{LN_2_HIGH, LN_2_LOW};
use super::float::{FRACTION, normal_bits, polynomial};

/// The first 41 bits of log₁₀ 2, so that its product with any exponent is exact.
const LOG10_2_HIGH: f64 = 0.3010299956640665;
/// What [`LOG10_2_HIGH`] leaves of log₁₀ 2.
const LOG10_2_LOW: f64 = -8.532344317057107e-14;
/// What [`LOG10_E`] leaves of log₁₀ e.
const LOG10_E_LOW: f64 = 1.098319650216765e-17;

/// (2 atanh s − 2s) / s³ as a polynomial in s², for |s| ≤ (√2 − 1) / (√2 + 1).
const LN: [f64; 7] = [
    0.6666666666666735,
    0.39999999999409136,
    0.28571428743781796,
    0.22222198414532782,
    0.18183573338302636,
    0.15313801299820015,
    0.14798622370175174,
];

/// Gives `(e, f)` such that a positive, finite `x` is exactly 2^e × (1 + f), and √½ ≤ 1 + f < √2.
#[function]
pub(super) fn exponent_and_fraction(x: f64) -> (f64, f64) {
    let offset = normal_bits(x).wrapping_sub(FRAC_1_SQRT_2.to_bits() as i64);
    let mantissa = f64::from_bits((offset as u64 & FRACTION) + FRAC_1_SQRT_2.to_bits());
    ((offset >> 52) as i32 as f64, mantissa - 1.0)
}

/// (ln(1 + `f`) − `f`) / `f`, for an `f` from [`exponent_and_fraction`].
#[function]
fn relative_tail(f: f64) -> f64 {
    // ln(1 + f) = 2 atanh s. The leading term, −f/2, is kept clear of the error of the division.
    let inverse = 1.0 / (2.0 + f);
    let s = f * inverse;
    let z = s * s;
    inverse.mul_add(z.mul_add(polynomial(z, LN), 0.5 * f * f), -0.5 * f)
}

/// Gives `logarithm` if `x` is positive and finite, and otherwise what every logarithm of `x` is.
#[function]
fn with_special_cases(x: f64, logarithm: f64) -> f64 {
    let positive = if x < f64::INFINITY { logarithm } else { x };
    let other = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    if x > 0.0 { positive } else { other }
}

/// The natural logarithm, within 3 ulp.
#[function]
pub(crate) fn ln(x: f64) -> f64 {
    let (e, f) = exponent_and_fraction(x);
    with_special_cases(x, e.mul_add(LN_2, f.mul_add(relative_tail(f), f)))
}

/// The logarithm to base 2, within 3 ulp, and exact for a power of two.
#[function]
pub(crate) fn log2(x: f64) -> f64 {
    let (e, f) = exponent_and_fraction(x);
    let head = f * LOG2_E;
    with_special_cases(x, e + head.mul_add(relative_tail(f), head))
}

/// The logarithm to base 10, within 3 ulp.
#[function]
pub(crate) fn log10(x: f64) -> f64 {
    let (e, f) = exponent_and_fraction(x);
    let tail = f.mul_add(relative_tail(f).mul_add(LOG10_E, LOG10_E_LOW), e * LOG10_2_LOW);
    with_special_cases(x, e.mul_add(LOG10_2_HIGH, f.mul_add(LOG10_E, tail)))
}

/// ln(1 + `x`), within 2 ulp.
#[function]
pub(crate) fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    let (e, f) = exponent_and_fraction(sum);
    // The rounding of the sum is made up for to the first order, or avoided where `x` is small.
    let (f, lost) = if e == 0.0 { (x, 0.0) } else { (f, (x - (sum - 1.0)) / sum) };
    let tail = f.mul_add(relative_tail(f), e.mul_add(LN_2_LOW, lost));
    if x == 0.0 { x } else { with_special_cases(sum, e.mul_add(LN_2_HIGH, f) + tail) }
}
