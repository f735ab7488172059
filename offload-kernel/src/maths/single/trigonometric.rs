//! The sine, cosine and tangent.

use offload_macros::function;

use super::float::polynomial;
use super::reduction::quarter_turns;

/// (sin r − r) / r³ as a polynomial in r², for |r| ≤ 0.787, which is just over π/4.
const SIN: [f32; 3] = [-0.16666654, 0.008332106, -1.9507894e-4];
/// (cos r − 1) / r² as a polynomial in r², for |r| ≤ 0.787.
const COS: [f32; 3] = [-0.49999884, 0.041655708, -0.0013590859];
/// (tan r − r) / r³ as a polynomial in r², for |r| ≤ 0.787.
const TAN: [f32; 6] = [0.33333153, 0.13338922, 0.05340058, 0.024469795, 0.0030543907, 0.009425166];

/// The sign bit of an `f32`.
const SIGN: u32 = 1 << 31;

/// sin(`r` + `n`π/2).
#[function]
fn sine_in_quadrant(n: u32, r: f32) -> f32 {
    let z = r * r;
    let sine = (r * z).mul_add(polynomial(z, SIN), r);
    let cosine = z.mul_add(polynomial(z, COS), 1.0);
    let value = if n & 1 == 0 { sine } else { cosine };
    f32::from_bits(value.to_bits() ^ ((n << 30) & SIGN))
}

/// Negates `value` if `x` has its sign bit set, which extends an odd function to negative numbers.
#[function]
fn times_sign(value: f32, x: f32) -> f32 {
    f32::from_bits(value.to_bits() ^ (x.to_bits() & SIGN))
}

/// The sine, within 4 ulp for an angle of any size.
#[function]
pub(crate) fn sin(x: f32) -> f32 {
    let (n, r) = quarter_turns(x.abs());
    times_sign(sine_in_quadrant(n, r), x)
}

/// The cosine, within 4 ulp for an angle of any size.
#[function]
pub(crate) fn cos(x: f32) -> f32 {
    let (n, r) = quarter_turns(x.abs());
    sine_in_quadrant(n.wrapping_add(1), r)
}

/// The tangent, within 5 ulp for an angle of any size.
#[function]
pub(crate) fn tan(x: f32) -> f32 {
    let (n, r) = quarter_turns(x.abs());
    let z = r * r;
    let tangent = (r * z).mul_add(polynomial(z, TAN), r);
    // A step of Newton's method makes up for a device whose division is not correctly rounded.
    let inverse = -1.0 / tangent;
    let inverse = inverse.mul_add(inverse.mul_add(tangent, 1.0), inverse);
    times_sign(if n & 1 == 0 { tangent } else { inverse }, x)
}
