//! Rounding to an integer, and the remainder. Both are exact.

use offload_macros::function;

use super::float::{FRACTION, ROUNDER, normal_bits, rounded_integer, times_power_of_two};

/// The bits of the quotient that one step of [`rem`] finds. So few keep its estimate within 1, even
/// with a division that is 2.5 ulp off.
const STEP: i32 = 18;

/// The nearest integer, and the one further from zero at a tie.
#[function]
pub(crate) fn round(x: f32) -> f32 {
    // A whole half would carry the float just below 1/2 up to 1. At a tie, the sum still rounds up.
    (x + (0.5 - 0.25 * f32::EPSILON).copysign(x)).trunc()
}

/// Gives `(m, e)` such that a positive, finite `x` is m × 2^e, and m has exactly 24 bits.
#[function]
fn integer_and_exponent(x: f32) -> (i32, i32) {
    let bits = normal_bits(x);
    ((bits & FRACTION as i32) | (1 << 23), (bits >> 23) - 150)
}

/// `x % y`, which has the sign of `x`. It loops once for each 18 bits of the quotient, so at most
/// 16 times.
#[function]
pub(crate) fn rem(x: f32, y: f32) -> f32 {
    if !(x.is_finite() && y.abs() > 0.0) {
        return f32::NAN;
    }
    if x.abs() < y.abs() {
        return x;
    }
    let (mut rest, top) = integer_and_exponent(x.abs());
    let (divisor, bottom) = integer_and_exponent(y.abs());
    let inverse = 1.0 / divisor as f32;
    let mut left = top - bottom;
    loop {
        let shift = left.min(STEP);
        let estimate = (rest as f32 * (1 << shift) as f32).mul_add(inverse, ROUNDER);
        // Both terms wrap, but their difference is smaller in size than the divisor.
        rest = (rest << shift).wrapping_sub(rounded_integer(estimate).wrapping_mul(divisor));
        left -= shift;
        if left == 0 {
            break;
        }
    }
    let rest = if rest < 0 { rest + divisor } else { rest };
    times_power_of_two(rest as f32, bottom).copysign(x)
}
