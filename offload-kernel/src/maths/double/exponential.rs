//! Powers of e and of 2.

use core::f64::consts::LOG2_E;

use offload_macros::function;

use super::float::{ROUNDER, limit_size, polynomial, rounded_integer, times_power_of_two};

/// The first 41 bits of ln 2, so that its product with any exponent is exact.
pub(super) const LN_2_HIGH: f64 = 0.6931471805601177;
/// What [`LN_2_HIGH`] leaves of ln 2.
pub(super) const LN_2_LOW: f64 = -1.7239444525614835e-13;

/// With this in place of [`ROUNDER`], the sum's low bits are the exponent field of a power of two.
const BIASED_ROUNDER: f64 = ROUNDER + 1023.0;

/// (e^r − 1) / r for |r| ≤ ln 2.
const EXP: [f64; 13] = [
    0.9999999999999999,
    0.4999999999999994,
    0.16666666666667151,
    0.04166666666670142,
    0.008333333333257444,
    0.0013888888883504067,
    1.9841269894453303e-4,
    2.4801590895390413e-5,
    2.7557301360063402e-6,
    2.75561411960218e-7,
    2.505479088595706e-8,
    2.1063743952399964e-9,
    1.5956177753118843e-10,
];
/// (2^r − 1) / r for |r| ≤ 1/2.
const EXP2: [f64; 11] = [
    0.6931471805599453,
    0.24022650695910108,
    0.05550410866482172,
    0.009618129107601797,
    0.0013333558146548241,
    1.5403530448645714e-4,
    1.5252733630373121e-5,
    1.3215439073595542e-6,
    1.0178162002826279e-7,
    7.07318897491465e-9,
    4.4385617018584484e-10,
];
/// (e^r − 1 − r) / r² for |r| ≤ (ln 2) / 2.
const EXP_M1: [f64; 10] = [
    0.5000000000000006,
    0.16666666666666588,
    0.04166666666657611,
    0.008333333333389887,
    0.0013888888931793738,
    1.9841269718523315e-4,
    2.480150498056047e-5,
    2.755740769141658e-6,
    2.7626160725187093e-7,
    2.5053833253222386e-8,
];

/// Gives `(p, s)` such that e^`x` = p × s², where s is a power of two.
///
/// A square reaches the subnormals and infinity without a second factor, which saves more
/// operations than the wider interval of the polynomial costs.
#[function]
pub(super) fn exp_factors(x: f64) -> (f64, f64) {
    let x = if x < -760.0 { -760.0 } else { x };
    // A NaN or a huge argument stays in `r`, and makes the polynomial NaN or huge.
    let sum = x.mul_add(0.5 * LOG2_E, BIASED_ROUNDER).min(BIASED_ROUNDER + 520.0);
    let n = sum - BIASED_ROUNDER;
    let r = n.mul_add(-2.0 * LN_2_LOW, n.mul_add(-2.0 * LN_2_HIGH, x));
    (polynomial(r, EXP).mul_add(r, 1.0), f64::from_bits(sum.to_bits() << 52))
}

/// e^`x`, within 3 ulp.
#[function]
pub(crate) fn exp(x: f64) -> f64 {
    let (p, s) = exp_factors(x);
    p * s * s
}

/// 2^`r` for |r| ≤ 1/2.
#[function]
pub(super) fn exp2_near_zero(r: f64) -> f64 {
    polynomial(r, EXP2).mul_add(r, 1.0)
}

/// 2^`x` for |x| ≤ 1022, where the result is normal.
#[function]
pub(super) fn exp2_in_range(x: f64) -> f64 {
    let sum = x + BIASED_ROUNDER;
    exp2_near_zero(x - (sum - BIASED_ROUNDER)) * f64::from_bits(sum.to_bits() << 52)
}

/// 2^`x`, within 3 ulp, and exact for an integer.
#[function]
pub(crate) fn exp2(x: f64) -> f64 {
    let x = limit_size(x, 1100.0);
    let sum = x + ROUNDER;
    times_power_of_two(exp2_near_zero(x - (sum - ROUNDER)), rounded_integer(sum) as i32)
}

/// e^`x` − 1, within 3 ulp.
#[function]
pub(crate) fn exp_m1(x: f64) -> f64 {
    let limited = x.max(-40.0).min(710.0);
    let sum = limited.mul_add(LOG2_E, ROUNDER);
    let n = sum - ROUNDER;
    // e^r − 1 is `head + tail`. They stay apart because subtracting 1 may cancel a bit.
    let head = n.mul_add(-LN_2_HIGH, limited);
    let low = n * -LN_2_LOW;
    let r = head + low;
    let tail = (r * r).mul_add(polynomial(r, EXP_M1), low);
    // 2^n may overflow where the result does not, so this computes half of the result.
    let half = f64::from_bits((sum.to_bits() + 1022) << 52);
    let result = 2.0 * half.mul_add(tail, half.mul_add(head, half - 0.5));
    if x.abs() > 0.25 * f64::EPSILON { result } else { x }
}
