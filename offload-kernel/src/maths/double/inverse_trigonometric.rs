//! The angles that have a given sine, cosine or tangent.

use core::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use offload_macros::function;

use super::float::polynomial;

/// What [`FRAC_PI_2`] leaves of π/2.
const FRAC_PI_2_LOW: f64 = 6.123233995736766e-17;

/// (asin s − s) / s³ as a polynomial in s², for |s| ≤ 1/2.
const ASIN: [f64; 12] = [
    0.16666666666665408,
    0.07500000000337162,
    0.04464285682819531,
    0.030381959142761795,
    0.022371757905515446,
    0.017359707027697024,
    0.013885212388676802,
    0.012169367536715025,
    0.006527282900186032,
    0.01953020813333273,
    -0.01622737523070576,
    0.03191445919657848,
];
/// (atan t − t) / t³ as a polynomial in t², for |t| ≤ 1.
const ATAN: [f64; 20] = [
    -0.3333333333333307,
    0.1999999999995176,
    -0.14285714282588882,
    0.11111111007368768,
    -0.0909090700830215,
    0.07692279894977098,
    -0.06666404473799815,
    0.05880530112582239,
    -0.05253528155786497,
    0.0472235309926394,
    -0.04219256194646021,
    0.036643421281863764,
    -0.029906168451729116,
    0.021987602832381724,
    -0.013903078209083186,
    0.00719824221700942,
    -0.002885793907436833,
    8.316248706233213e-4,
    -1.5222531699454249e-4,
    1.3231423940096094e-5,
];

/// Gives `(s, tail)` whose sum is asin `a` if `a` ≤ 1/2, and otherwise half of acos `a`.
#[function]
fn arcsine_terms(a: f64) -> (f64, f64) {
    let z = if a > 0.5 { a.mul_add(-0.5, 0.5) } else { a * a };
    let s = if a > 0.5 { z.sqrt() } else { a };
    (s, s * z * polynomial(z, ASIN))
}

/// The arcsine, within 4 ulp.
#[function]
pub(crate) fn asin(x: f64) -> f64 {
    let (s, tail) = arcsine_terms(x.abs());
    // π/2 comes in two halves, so that only the last sum is large enough for its rounding to
    // matter.
    let complement = FRAC_PI_4 + (s.mul_add(-2.0, FRAC_PI_4) + tail.mul_add(-2.0, FRAC_PI_2_LOW));
    let angle = if x.abs() > 0.5 { complement } else { s + tail };
    angle.copysign(x)
}

/// The arccosine, within 4 ulp.
#[function]
pub(crate) fn acos(x: f64) -> f64 {
    let (s, tail) = arcsine_terms(x.abs());
    let angle = (s + tail).copysign(x);
    let outer = angle.mul_add(2.0, if x < 0.0 { PI } else { 0.0 });
    if x.abs() > 0.5 { outer } else { FRAC_PI_2 - (angle - FRAC_PI_2_LOW) }
}

/// atan `t` for 0 ≤ `t` ≤ 1, or its complement to π/2 if `steep`.
#[function]
fn first_quadrant(t: f64, steep: bool) -> f64 {
    let z = t * t;
    let tail = t * z * polynomial(z, ATAN);
    if steep { FRAC_PI_2 - t + (FRAC_PI_2_LOW - tail) } else { t + tail }
}

/// The arctangent, within 5 ulp.
#[function]
pub(crate) fn atan(x: f64) -> f64 {
    let a = x.abs();
    first_quadrant(if a > 1.0 { 1.0 / a } else { a }, a > 1.0).copysign(x)
}

/// The angle of the point (`x`, `y`), within 6 ulp. The order of the arguments is that of
/// `y.atan2(x)`.
#[function]
pub(crate) fn atan2(y: f64, x: f64) -> f64 {
    let steep = y.abs() > x.abs();
    let (small, large) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Vulkan bounds the error of a division only where the inverse of the divisor is normal.
    let scale = if large > 0.125 * f64::MAX { 0.125 } else { 1.0 };
    let quotient = (small * scale) / (large * scale);
    // Two zeros and two infinities have no quotient, but they have an angle.
    let tie = if large == 0.0 { 0.0 } else { 1.0 };
    let angle = first_quadrant(if small == large { tie } else { quotient }, steep);
    let angle = if x.is_sign_negative() { PI - (angle - 2.0 * FRAC_PI_2_LOW) } else { angle };
    angle.copysign(y)
}
