//! The sine, cosine and tangent.

use offload_macros::function;

use super::float::polynomial;
use super::reduction::quarter_turns;

/// (sin r − r) / r³ as a polynomial in r², for |r| ≤ 0.787, which is just over π/4.
const SIN: [f64; 6] = [
    -0.1666666666666663,
    0.00833333333332184,
    -1.9841269829358498e-4,
    2.7557313538488742e-6,
    -2.505073438212681e-8,
    1.5895432656324373e-10,
];
/// (cos r − 1) / r² as a polynomial in r², for |r| ≤ 0.787.
const COS: [f64; 6] = [
    -0.499999999999994,
    0.041666666666484345,
    -0.001388888887030134,
    2.4801578545740404e-5,
    -2.755522578529885e-7,
    2.0629651423204296e-9,
];
/// (tan r − r) / r³ as a polynomial in r², for |r| ≤ 0.787.
const TAN: [f64; 14] = [
    0.33333333333332743,
    0.1333333333341942,
    0.053968253924370053,
    0.02186948966415654,
    0.00886321838660977,
    0.003592296099165771,
    0.0014547152907829516,
    5.95244448596566e-4,
    2.2184933548799978e-4,
    1.3761988783742997e-4,
    -2.7931279311191506e-5,
    9.087489975999772e-5,
    -4.564590802055979e-5,
    2.1048622017208e-5,
];

/// The sign bit of an `f64`.
const SIGN: u64 = 1 << 63;

/// sin(`r` + `n`π/2).
#[function]
fn sine_in_quadrant(n: u32, r: f64) -> f64 {
    let z = r * r;
    let sine = (r * z).mul_add(polynomial(z, SIN), r);
    let cosine = z.mul_add(polynomial(z, COS), 1.0);
    let value = if n & 1 == 0 { sine } else { cosine };
    f64::from_bits(value.to_bits() ^ (((n as u64) << 62) & SIGN))
}

/// Negates `value` if `x` has its sign bit set, which extends an odd function to negative numbers.
#[function]
fn times_sign(value: f64, x: f64) -> f64 {
    f64::from_bits(value.to_bits() ^ (x.to_bits() & SIGN))
}

/// The sine, within 4 ulp for an angle of any size.
#[function]
pub(crate) fn sin(x: f64) -> f64 {
    let (n, r) = quarter_turns(x.abs());
    times_sign(sine_in_quadrant(n, r), x)
}

/// The cosine, within 4 ulp for an angle of any size.
#[function]
pub(crate) fn cos(x: f64) -> f64 {
    let (n, r) = quarter_turns(x.abs());
    sine_in_quadrant(n.wrapping_add(1), r)
}

/// The tangent, within 5 ulp for an angle of any size.
#[function]
pub(crate) fn tan(x: f64) -> f64 {
    let (n, r) = quarter_turns(x.abs());
    let z = r * r;
    let tangent = (r * z).mul_add(polynomial(z, TAN), r);
    // A step of Newton's method makes up for a device whose division is not correctly rounded.
    let inverse = -1.0 / tangent;
    let inverse = inverse.mul_add(inverse.mul_add(tangent, 1.0), inverse);
    times_sign(if n & 1 == 0 { tangent } else { inverse }, x)
}
