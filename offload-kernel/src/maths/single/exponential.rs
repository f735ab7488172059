//! Powers of e and of 2.

use core::f32::consts::LOG2_E;

use offload_macros::function;

use super::float::{ROUNDER, limit_size, polynomial, rounded_integer, times_power_of_two};

/// The first 16 bits of ln 2, so that its product with any exponent is exact.
pub(super) const LN_2_HIGH: f32 = 0.69314575;
/// What [`LN_2_HIGH`] leaves of ln 2.
pub(super) const LN_2_LOW: f32 = 1.4286068e-6;

/// With this in place of [`ROUNDER`], the sum's low bits are the exponent field of a power of two.
const BIASED_ROUNDER: f32 = ROUNDER + 127.0;

/// (e^r − 1) / r for |r| ≤ ln 2.
const EXP: [f32; 7] =
    [1.0, 0.50000036, 0.1666662, 0.04166117, 0.008335698, 0.0014106305, 1.9679859e-4];
/// (2^r − 1) / r for |r| ≤ 1/2.
const EXP2: [f32; 6] =
    [0.6931472, 0.24022648, 0.055503324, 0.009618437, 0.0013398874, 1.5353385e-4];
/// (e^r − 1 − r) / r² for |r| ≤ (ln 2) / 2.
const EXP_M1: [f32; 5] = [0.49999997, 0.16666548, 0.041667286, 0.008366143, 0.0013883194];

/// Gives `(p, s)` such that e^`x` = p × s², where s is a power of two.
///
/// A square reaches the subnormals and infinity without a second factor, which saves more
/// operations than the wider interval of the polynomial costs.
#[function]
pub(super) fn exp_factors(x: f32) -> (f32, f32) {
    let x = if x < -110.0 { -110.0 } else { x };
    // A NaN or a huge argument stays in `r`, and makes the polynomial NaN or huge.
    let sum = x.mul_add(0.5 * LOG2_E, BIASED_ROUNDER).min(BIASED_ROUNDER + 70.0);
    let n = sum - BIASED_ROUNDER;
    let r = n.mul_add(-2.0 * LN_2_LOW, n.mul_add(-2.0 * LN_2_HIGH, x));
    (polynomial(r, EXP).mul_add(r, 1.0), f32::from_bits(sum.to_bits() << 23))
}

/// e^`x`, within 3 ulp.
#[function]
pub(crate) fn exp(x: f32) -> f32 {
    let (p, s) = exp_factors(x);
    p * s * s
}

/// 2^`r` for |r| ≤ 1/2.
#[function]
pub(super) fn exp2_near_zero(r: f32) -> f32 {
    polynomial(r, EXP2).mul_add(r, 1.0)
}

/// 2^`x` for |x| ≤ 126, where the result is normal.
#[function]
pub(super) fn exp2_in_range(x: f32) -> f32 {
    let sum = x + BIASED_ROUNDER;
    exp2_near_zero(x - (sum - BIASED_ROUNDER)) * f32::from_bits(sum.to_bits() << 23)
}

/// 2^`x`, within 3 ulp, and exact for an integer.
#[function]
pub(crate) fn exp2(x: f32) -> f32 {
    let x = limit_size(x, 160.0);
    let sum = x + ROUNDER;
    times_power_of_two(exp2_near_zero(x - (sum - ROUNDER)), rounded_integer(sum))
}

/// e^`x` − 1, within 3 ulp.
#[function]
pub(crate) fn exp_m1(x: f32) -> f32 {
    let limited = x.max(-20.0).min(89.0);
    let sum = limited.mul_add(LOG2_E, ROUNDER);
    let n = sum - ROUNDER;
    // e^r − 1 is `head + tail`. They stay apart because subtracting 1 may cancel a bit.
    let head = n.mul_add(-LN_2_HIGH, limited);
    let low = n * -LN_2_LOW;
    let r = head + low;
    let tail = (r * r).mul_add(polynomial(r, EXP_M1), low);
    // 2^n may overflow where the result does not, so this computes half of the result.
    let half = f32::from_bits((sum.to_bits() + 126) << 23);
    let result = 2.0 * half.mul_add(tail, half.mul_add(head, half - 0.5));
    if x.abs() > 0.25 * f32::EPSILON { result } else { x }
}
