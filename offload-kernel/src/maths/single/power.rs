//! Powers of any base.
//!
//! x^y is 2^(y log₂ x). The product may be as large as 150, and its absolute error becomes the
//! relative error of the result, so it is computed as the sum of two floats.

use offload_macros::function;

use super::exponential::exp2_near_zero;
use super::float::{
    ROUNDER, high_part, limit_size, polynomial, rounded_integer, times_power_of_two,
};
use super::logarithm::exponent_and_fraction;

/// The first 12 bits of 2 / ln 2.
const FACTOR_HIGH: f32 = 2.8857422;
/// What [`FACTOR_HIGH`] leaves of 2 / ln 2.
const FACTOR_LOW: f32 = -3.521057e-4;

/// (2 / ln 2) (atanh s − s) / s³ as a polynomial in s², for |s| ≤ (√2 − 1) / (√2 + 1).
const ATANH: [f32; 3] = [0.96179825, 0.57675636, 0.430909];

/// From this exponent on, all are even, and every power of a base other than ±1 is zero or
/// infinite.
const HUGE_EXPONENT: f32 = (1u64 << 32) as f32;

/// The most factors that [`powi`] multiplies. Each may add an ulp of error.
const MOST_FACTORS: u32 = 8;

/// log₂ of a positive, finite `x`, as a [`high_part`] and the rest, to about 28 bits.
#[function]
fn extended_log2(x: f32) -> (f32, f32) {
    // ln(1 + f) = 2 atanh s, where s = f / (2 + f).
    let (e, f) = exponent_and_fraction(x);
    let inverse = 1.0 / (2.0 + f);
    let s_high = high_part(f * inverse);
    let f_high = high_part(f);
    let residue = s_high.mul_add(-f_high, s_high.mul_add(-2.0, f));
    let s_low = s_high.mul_add(f_high - f, residue) * inverse;
    let s = s_high + s_low;
    let z = s * s;

    let head = FACTOR_HIGH * s_high;
    let tail = s.mul_add(z.mul_add(polynomial(z, ATANH), FACTOR_LOW), FACTOR_HIGH * s_low);
    let high = high_part(e + head + tail);
    (high, e - high + head + tail)
}

/// |`x`| to the power of `y_high + y_low`, which is finite or NaN, and not zero. `y_high` is a
/// [`high_part`].
#[function]
fn power_of_size(x: f32, y_high: f32, y_low: f32) -> f32 {
    let (size, y) = (x.abs(), y_high + y_low);
    let (log_high, log_low) = extended_log2(size);
    let head = y_high * log_high;
    let tail = y.mul_add(log_low, y_low * log_high);
    let product = head + tail;
    let sum = product + ROUNDER;
    let fraction = exp2_near_zero(head - (sum - ROUNDER) + tail);
    let n = rounded_integer(sum);

    // Out of range, only the sign of the product matters, or that it is NaN.
    let regular = size > 0.0 && size < f32::INFINITY;
    let direction = y * if size < 1.0 { f32::NEG_INFINITY } else { size * f32::INFINITY };
    let extreme = if direction < 0.0 { 0.0 } else { direction };
    if regular && product.abs() < 160.0 { times_power_of_two(fraction, n) } else { extreme }
}

/// `x` to the power of `y`, within 16 ulp.
#[function]
pub(crate) fn powf(x: f32, y: f32) -> f32 {
    let y = limit_size(y, HUGE_EXPONENT);
    let y_high = high_part(y);
    let size = power_of_size(x, y_high, y - y_high);
    let whole = y.trunc() == y;
    let odd = whole && (0.5 * y).trunc() != 0.5 * y;
    let power = if odd { size.copysign(x) } else { size };
    let power = if !whole && x < 0.0 && x > f32::NEG_INFINITY { f32::NAN } else { power };
    if y == 0.0 || x == 1.0 { 1.0 } else { power }
}

/// `x` to the power of `n`, within 16 ulp. For a small constant `n`, only the multiplications
/// remain.
#[function]
pub(crate) fn powi(x: f32, n: i32) -> f32 {
    let factors = n.unsigned_abs();
    if factors <= MOST_FACTORS {
        // A divisor is scaled towards 1, since it would overflow where the quotient is subnormal.
        let scale = if x.abs() > 1.0 { 1.0 / HUGE_EXPONENT } else { HUGE_EXPONENT };
        let first = if n < 0 { scale * x } else { x };
        let mut product = if n == 0 { 1.0 } else { first };
        for i in 1..MOST_FACTORS {
            product = if i < factors { product * x } else { product };
        }
        if n < 0 { scale / product } else { product }
    } else {
        let y_high = high_part(n as f32);
        // An `f32` does not hold all of `n`, but it holds each of these two pieces.
        let y_low = (n & !255) as f32 - y_high + (n & 255) as f32;
        let size = power_of_size(x, y_high, y_low);
        if n & 1 == 1 { size.copysign(x) } else { size }
    }
}
