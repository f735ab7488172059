//! Powers of any base.
//!
//! x^y is 2^(y log₂ x). The product may be as large as 1075, and its absolute error becomes the
//! relative error of the result, so it is computed as the sum of two floats.

use offload_macros::function;

use super::exponential::exp2_near_zero;
use super::float::{
    ROUNDER, high_part, limit_size, polynomial, rounded_integer, times_power_of_two,
};
use super::logarithm::exponent_and_fraction;

/// The first 26 bits of 2 / (3 ln 2).
const FACTOR_HIGH: f64 = 0.9617967009544373;
/// What [`FACTOR_HIGH`] leaves of 2 / (3 ln 2).
const FACTOR_LOW: f64 = -7.028461650952758e-9;

/// (3 atanh s − 3s − s³) / s⁵ as a polynomial in s², for |s| ≤ (√2 − 1) / (√2 + 1).
const ATANH: [f64; 7] = [
    0.600000000000034,
    0.4285714285514318,
    0.33333333781128993,
    0.272726764306594,
    0.23080141991918302,
    0.19885077046533192,
    0.1979596694637598,
];

/// From this exponent on, all are even, and every power of a base other than ±1 is zero or
/// infinite.
const HUGE_EXPONENT: f64 = (1u128 << 64) as f64;

/// The most factors that [`powi`] multiplies. Each may add an ulp of error.
const MOST_FACTORS: u32 = 8;

/// log₂ of a positive, finite `x`, as a [`high_part`] and the rest, to about 63 bits.
#[function]
fn extended_log2(x: f64) -> (f64, f64) {
    // ln(1 + f) = 2 atanh s, where s = f / (2 + f).
    let (e, f) = exponent_and_fraction(x);
    let inverse = 1.0 / (2.0 + f);
    // With 17 bits, its cube is exact.
    let s_high = f64::from_bits((f * inverse).to_bits() & 0xffff_fff0_0000_0000);
    let f_high = high_part(f);
    let residue = s_high.mul_add(-f_high, s_high.mul_add(-2.0, f));
    let s_low = s_high.mul_add(f_high - f, residue) * inverse;
    let s = s_high + s_low;
    let z = s * s;

    // 3 atanh s is `linear + cubic + rest`, of which the first two are exact.
    let linear = 3.0 * s_high;
    let cubic = s_high * s_high * s_high;
    let slope = s_high.mul_add(s + s_high, 3.0 + z);
    let rest = (s * z * z).mul_add(polynomial(z, ATANH), s_low * slope);
    let sum_high = high_part(linear + cubic + rest);
    let sum_low = linear - sum_high + cubic + rest;

    let head = FACTOR_HIGH * sum_high;
    let tail = sum_low.mul_add(FACTOR_HIGH + FACTOR_LOW, FACTOR_LOW * sum_high);
    let high = high_part(e + head + tail);
    (high, e - high + head + tail)
}

/// |`x`| to the power of `y_high + y_low`, which is finite or NaN, and not zero. `y_high` is a
/// [`high_part`].
#[function]
fn power_of_size(x: f64, y_high: f64, y_low: f64) -> f64 {
    let (size, y) = (x.abs(), y_high + y_low);
    let (log_high, log_low) = extended_log2(size);
    let head = y_high * log_high;
    let tail = y.mul_add(log_low, y_low * log_high);
    let product = head + tail;
    let sum = product + ROUNDER;
    let fraction = exp2_near_zero(head - (sum - ROUNDER) + tail);
    let n = rounded_integer(sum) as i32;

    // Out of range, only the sign of the product matters, or that it is NaN.
    let regular = size > 0.0 && size < f64::INFINITY;
    let direction = y * if size < 1.0 { f64::NEG_INFINITY } else { size * f64::INFINITY };
    let extreme = if direction < 0.0 { 0.0 } else { direction };
    if regular && product.abs() < 1100.0 { times_power_of_two(fraction, n) } else { extreme }
}

/// `x` to the power of `y`, within 16 ulp.
#[function]
pub(crate) fn powf(x: f64, y: f64) -> f64 {
    let y = limit_size(y, HUGE_EXPONENT);
    let y_high = high_part(y);
    let size = power_of_size(x, y_high, y - y_high);
    let whole = y.trunc() == y;
    let odd = whole && (0.5 * y).trunc() != 0.5 * y;
    let power = if odd { size.copysign(x) } else { size };
    let power = if !whole && x < 0.0 && x > f64::NEG_INFINITY { f64::NAN } else { power };
    if y == 0.0 || x == 1.0 { 1.0 } else { power }
}

/// `x` to the power of `n`, within 16 ulp. For a small constant `n`, only the multiplications
/// remain.
#[function]
pub(crate) fn powi(x: f64, n: i32) -> f64 {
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
        let y_high = high_part(n as f64);
        let y_low = n as f64 - y_high;
        let size = power_of_size(x, y_high, y_low);
        if n & 1 == 1 { size.copysign(x) } else { size }
    }
}
