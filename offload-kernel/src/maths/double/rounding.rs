//! Rounding to an integer, and the remainder. Both are exact.

use offload_macros::function;

use super::float::{FRACTION, ROUNDER, normal_bits, rounded_integer, times_power_of_two};

/// The bits of the quotient that one step of [`rem`] finds. So few keep its estimate within 1, even
/// with a division that is 2.5 ulp off.
const STEP: i32 = 47;

/// The nearest integer, and the one further from zero at a tie.
#[function]
pub(crate) fn round(x: f64) -> f64 {
    // A whole half would carry the float just below 1/2 up to 1. At a tie, the sum still rounds up.
    (x + (0.5 - 0.25 * f64::EPSILON).copysign(x)).trunc()
}

/// Gives `(m, e)` such that a positive, finite `x` is m × 2^e, and m has exactly 53 bits.
#[function]
fn integer_and_exponent(x: f64) -> (i64, i32) {
    let bits = normal_bits(x);
    ((bits & FRACTION as i64) | (1 << 52), (bits >> 52) as i32 - 1075)
}

/// `x % y`, which has the sign of `x`. It loops once for each 47 bits of the quotient, so at most
/// 45 times.
#[function]
pub(crate) fn rem(x: f64, y: f64) -> f64 {
    if !(x.is_finite() && y.abs() > 0.0) {
        return f64::NAN;
    }
    if x.abs() < y.abs() {
        return x;
    }
    let (mut rest, top) = integer_and_exponent(x.abs());
    let (divisor, bottom) = integer_and_exponent(y.abs());
    let inverse = 1.0 / divisor as f64;
    let mut left = top - bottom;
    loop {
        let shift = left.min(STEP);
        let estimate = (rest as f64 * (1_i64 << shift) as f64).mul_add(inverse, ROUNDER);
        // Both terms wrap, but their difference is smaller in size than the divisor.
        rest = (rest << shift).wrapping_sub(rounded_integer(estimate).wrapping_mul(divisor));
        left -= shift;
        if left == 0 {
            break;
        }
    }
    let rest = if rest < 0 { rest + divisor } else { rest };
    times_power_of_two(rest as f64, bottom).copysign(x)
}
