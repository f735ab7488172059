//! The error function and its complement.

use offload_macros::function;

use super::exponential::{exp, exp2_in_range};
use super::float::{high_part, limit_size, polynomial};

/// (erf a) / a as a polynomial in a², for |a| ≤ 1.
const ERF: [f32; 6] =
    [1.1283791, -0.37612325, 0.112801805, -0.026711315, 0.004917555, -5.631434e-4];
/// log₂ erfc a as a polynomial in a − 1, for 1 ≤ a ≤ 4, weighted by its effect on erf a.
const LOG2_ERFC: [f32; 6] =
    [-2.6684167, -3.807214, -1.2165189, -0.05915821, 0.012957827, -0.001625585];
/// (a + 2) e^(a²) erfc a as a polynomial in a / (a + 2) − 1/2, for 0 ≤ a ≤ 10.5.
const SCALED_ERFC: [f32; 10] = [
    1.0215827,
    -1.3743218,
    1.1178855,
    -0.2914855,
    -0.34401768,
    0.20590834,
    0.19434665,
    -0.09317638,
    -0.13359463,
    -0.021626983,
];

/// The error function, within 16 ulp.
#[function]
pub(crate) fn erf(x: f32) -> f32 {
    let a = x.abs();
    let near = x * polynomial(x * x, ERF);
    let far = 1.0 - exp2_in_range(polynomial(a.min(4.0) - 1.0, LOG2_ERFC));
    if a > 1.0 { far.copysign(x) } else { near }
}

/// 1 − erf `x`, within 16 ulp.
#[function]
pub(crate) fn erfc(x: f32) -> f32 {
    let a = limit_size(x, 10.5).abs();
    let inverse = 1.0 / (a + 2.0);
    let scaled = polynomial(a.mul_add(inverse, -0.5), SCALED_ERFC) * inverse;
    // The exponential would magnify the rounding of a², so it takes an exact square, and then the
    // rest.
    let high = high_part(a);
    let tail = scaled * exp((high - a) * (high + a)) * exp(-high * high);
    if x < 0.0 { 2.0 - tail } else { tail }
}
