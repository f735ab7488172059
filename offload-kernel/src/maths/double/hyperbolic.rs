//! The hyperbolic functions and their inverses.

use core::f64::consts::{LN_2, LOG2_E};

use offload_macros::function;

use super::exponential::{exp_factors, exp2_in_range};
use super::float::polynomial;
use super::logarithm::ln_1p;

/// (sinh a − a) / a³ as a polynomial in a², for |a| ≤ 1.
const SINH: [f64; 7] = [
    0.16666666666666669,
    0.008333333333332912,
    1.984126984159341e-4,
    2.755731910675638e-6,
    2.505213099881257e-8,
    1.605665915924337e-10,
    7.776600371959186e-13,
];
/// (tanh a − a) / a³ as a polynomial in a², for |a| ≤ 5/8.
const TANH: [f64; 11] = [
    -0.33333333333332854,
    0.13333333333261935,
    -0.05396825393119549,
    0.0218694875744501,
    -0.008863220981180232,
    0.003591989001324412,
    -0.0014549579940972548,
    5.863136478760694e-4,
    -2.2855836138032756e-4,
    7.71377072059163e-5,
    -1.6069306822410914e-5,
];

/// From here on, asinh a and acosh a are ln 2a, to the last bit.
const LARGE: f64 = 134_217_728.0;

/// Half of e^`a`, which is finite a little further than e^`a` is.
#[function]
fn half_exp(a: f64) -> f64 {
    let (p, s) = exp_factors(a);
    0.5 * p * s * s
}

/// The hyperbolic sine, within 4 ulp.
#[function]
pub(crate) fn sinh(x: f64) -> f64 {
    let (a, z) = (x.abs(), x * x);
    let half = half_exp(a);
    let size = if a > 1.0 { half - 0.25 / half } else { (a * z).mul_add(polynomial(z, SINH), a) };
    size.copysign(x)
}

/// The hyperbolic cosine, within 4 ulp.
#[function]
pub(crate) fn cosh(x: f64) -> f64 {
    let half = half_exp(x.abs());
    half + 0.25 / half
}

/// The hyperbolic tangent, within 5 ulp.
#[function]
pub(crate) fn tanh(x: f64) -> f64 {
    let (a, z) = (x.abs(), x * x);
    let near = (a * z).mul_add(polynomial(z, TANH), a);
    // The error of the exponent grows with `a`, but its effect on the result shrinks faster.
    let far = 1.0 - 2.0 / (exp2_in_range(a.min(20.0) * (2.0 * LOG2_E)) + 1.0);
    let size = if a > 0.625 { far } else { near };
    size.copysign(x)
}

/// √`x` after a step of Newton's method, for a device whose root is not correctly rounded.
#[function]
fn refined_sqrt(x: f64) -> f64 {
    let root = x.sqrt();
    if x > 0.0 { root + root.mul_add(-root, x) / (2.0 * root) } else { root }
}

/// The inverse hyperbolic sine, within 4 ulp.
#[function]
pub(crate) fn asinh(x: f64) -> f64 {
    let (a, z) = (x.abs(), x * x);
    let excess = a + z / (1.0 + refined_sqrt(1.0 + z));
    let (argument, offset) = if a > LARGE { (a - 1.0, LN_2) } else { (excess, 0.0) };
    (ln_1p(argument) + offset).copysign(x)
}

/// The inverse hyperbolic cosine, within 4 ulp.
#[function]
pub(crate) fn acosh(x: f64) -> f64 {
    let t = x - 1.0;
    let excess = t + refined_sqrt(t.mul_add(t, 2.0 * t));
    let (argument, offset) = if x > LARGE { (t, LN_2) } else { (excess, 0.0) };
    if x < 1.0 { f64::NAN } else { ln_1p(argument) + offset }
}

/// The inverse hyperbolic tangent, within 5 ulp.
#[function]
pub(crate) fn atanh(x: f64) -> f64 {
    // (1 + a) / (1 − a) is 1 + 2 (a + a² / (1 − a)), in which a small `a` meets no error of
    // division.
    let a = x.abs();
    let size = 0.5 * ln_1p(2.0 * (a + a * a / (1.0 - a)));
    if a > 1.0 { f64::NAN } else { size.copysign(x) }
}
