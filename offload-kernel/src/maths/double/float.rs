//! Polynomials, and ways to take an `f64` apart and to scale it.

use offload_macros::function;

/// Adding this rounds a number below 2^51 in size to an integer, which the sum's low bits then
/// hold.
pub(super) const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// The bits of an `f64` that hold its fraction.
pub(super) const FRACTION: u64 = (1 << 52) - 1;

/// Horner's rule. The constant term comes first.
#[function]
pub(super) fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for i in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[i]);
    }
    sum
}

/// Limits `x` to `-limit..=limit`, and keeps a NaN, which `min` and `max` would drop.
#[function]
pub(super) fn limit_size(x: f64, limit: f64) -> f64 {
    let x = if x > limit { limit } else { x };
    if x < -limit { -limit } else { x }
}

/// The first 26 significant bits of `x`. Its product with another such part, or with what that
/// leaves, is exact, so extra precision does not depend on a fused `mul_add`.
#[function]
pub(super) fn high_part(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & 0xffff_ffff_f800_0000)
}

/// The bits that a positive `x` would have if exponents went below zero in place of subnormals.
#[function]
pub(super) fn normal_bits(x: f64) -> i64 {
    let scaled = (x * 4_503_599_627_370_496.0).to_bits().wrapping_sub(52 << 52) as i64;
    if x < f64::MIN_POSITIVE { scaled } else { x.to_bits() as i64 }
}

/// `x` × 2^`n` for `n` in `-2044..=2046`. Two factors reach the subnormals and infinity.
#[function]
pub(super) fn times_power_of_two(x: f64, n: i32) -> f64 {
    let both = n.wrapping_add(2046) as u64;
    let first = both >> 1;
    x * f64::from_bits(first << 52) * f64::from_bits((both - first) << 52)
}

/// The integer that a sum with [`ROUNDER`] holds.
#[function]
pub(super) fn rounded_integer(sum: f64) -> i64 {
    sum.to_bits().wrapping_sub(ROUNDER.to_bits()) as i64
}
