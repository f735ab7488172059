//! The angles that have a given sine, cosine or tangent.

use core::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use offload_macros::function;

use super::float::polynomial;

/// What [`FRAC_PI_2`] leaves of π/2.
const FRAC_PI_2_LOW: f32 = -4.371139e-8;

/// (asin s − s) / s³ as a polynomial in s², for |s| ≤ 1/2.
const ASIN: [f32; 5] = [0.16666752, 0.074953094, 0.04546915, 0.02418478, 0.0421583];
/// (atan t − t) / t³ as a polynomial in t², for |t| ≤ 1.
const ATAN: [f32; 8] = [
    -0.33333153,
    0.19993767,
    -0.14211,
    0.10665756,
    -0.07551615,
    0.043203995,
    -0.016362613,
    0.0029192471,
];

/// Gives `(s, tail)` whose sum is asin `a` if `a` ≤ 1/2, and otherwise half of acos `a`.
#[function]
fn arcsine_terms(a: f32) -> (f32, f32) {
    let z = if a > 0.5 { a.mul_add(-0.5, 0.5) } else { a * a };
    let s = if a > 0.5 { z.sqrt() } else { a };
    (s, s * z * polynomial(z, ASIN))
}

/// The arcsine, within 4 ulp.
#[function]
pub(crate) fn asin(x: f32) -> f32 {
    let (s, tail) = arcsine_terms(x.abs());
    // π/2 comes in two halves, so that only the last sum is large enough for its rounding to
    // matter.
    let complement = FRAC_PI_4 + (s.mul_add(-2.0, FRAC_PI_4) + tail.mul_add(-2.0, FRAC_PI_2_LOW));
    let angle = if x.abs() > 0.5 { complement } else { s + tail };
    angle.copysign(x)
}

/// The arccosine, within 4 ulp.
#[function]
pub(crate) fn acos(x: f32) -> f32 {
    let (s, tail) = arcsine_terms(x.abs());
    let angle = (s + tail).copysign(x);
    let outer = angle.mul_add(2.0, if x < 0.0 { PI } else { 0.0 });
    if x.abs() > 0.5 { outer } else { FRAC_PI_2 - (angle - FRAC_PI_2_LOW) }
}

/// atan `t` for 0 ≤ `t` ≤ 1, or its complement to π/2 if `steep`.
#[function]
fn first_quadrant(t: f32, steep: bool) -> f32 {
    let z = t * t;
    let tail = t * z * polynomial(z, ATAN);
    if steep { FRAC_PI_2 - t + (FRAC_PI_2_LOW - tail) } else { t + tail }
}

/// The arctangent, within 5 ulp.
#[function]
pub(crate) fn atan(x: f32) -> f32 {
    let a = x.abs();
    first_quadrant(if a > 1.0 { 1.0 / a } else { a }, a > 1.0).copysign(x)
}

/// The angle of the point (`x`, `y`), within 6 ulp. The order of the arguments is that of
/// `y.atan2(x)`.
#[function]
pub(crate) fn atan2(y: f32, x: f32) -> f32 {
    let steep = y.abs() > x.abs();
    let (small, large) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Vulkan bounds the error of a division only where the inverse of the divisor is normal.
    let scale = if large > 0.125 * f32::MAX { 0.125 } else { 1.0 };
    let quotient = (small * scale) / (large * scale);
    // Two zeros and two infinities have no quotient, but they have an angle.
    let tie = if large == 0.0 { 0.0 } else { 1.0 };
    let angle = first_quadrant(if small == large { tie } else { quotient }, steep);
    let angle = if x.is_sign_negative() { PI - (angle - 2.0 * FRAC_PI_2_LOW) } else { angle };
    angle.copysign(y)
}
