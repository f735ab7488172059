//! Polynomials, and ways to take an `f32` apart and to scale it.

use offload_macros::function;

/// Adding this rounds a number below 2^22 in size to an integer, which the sum's low bits then
/// hold.
pub(super) const ROUNDER: f32 = 12_582_912.0;

/// The bits of an `f32` that hold its fraction.
pub(super) const FRACTION: u32 = (1 << 23) - 1;

/// Horner's rule. The constant term comes first.
#[function]
pub(super) fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for i in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[i]);
    }
    sum
}

/// Limits `x` to `-limit..=limit`, and keeps a NaN, which `min` and `max` would drop.
#[function]
pub(super) fn limit_size(x: f32, limit: f32) -> f32 {
    let x = if x > limit { limit } else { x };
    if x < -limit { -limit } else { x }
}

/// The first 12 significant bits of `x`. Its product with another such part, or with what that
/// leaves, is exact, so extra precision does not depend on a fused `mul_add`.
#[function]
pub(super) fn high_part(x: f32) -> f32 {
    f32::from_bits(x.to_bits() & 0xffff_f000)
}

/// The bits that a positive `x` would have if exponents went below zero in place of subnormals.
#[function]
pub(super) fn normal_bits(x: f32) -> i32 {
    let scaled = (x * 8_388_608.0).to_bits().wrapping_sub(23 << 23) as i32;
    if x < f32::MIN_POSITIVE { scaled } else { x.to_bits() as i32 }
}

/// `x` × 2^`n` for `n` in `-252..=254`. Two factors reach the subnormals and infinity.
#[function]
pub(super) fn times_power_of_two(x: f32, n: i32) -> f32 {
    let both = n.wrapping_add(254) as u32;
    let first = both >> 1;
    x * f32::from_bits(first << 23) * f32::from_bits((both - first) << 23)
}

/// The integer that a sum with [`ROUNDER`] holds.
#[function]
pub(super) fn rounded_integer(sum: f32) -> i32 {
    sum.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}
