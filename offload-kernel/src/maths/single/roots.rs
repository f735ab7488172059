//! The cube root, and the length of a vector.

use offload_macros::function;

/// Less a third of the bits of x, this is x^(−1/3) within 4%.
const INVERSE_CBRT_BITS: u32 = 0x54a2_3000;

/// 2^16, whose cube moves any argument of [`cbrt`] away from the ends of the range.
const CBRT_SCALE: f32 = 65_536.0;

/// 2^50. The squares of numbers between this and its inverse are far from the ends of the range.
const HYPOT_LIMIT: f32 = f32::from_bits((127 + 50) << 23);
/// 2^90, which brings any other number within those limits.
const HYPOT_SCALE: f32 = f32::from_bits((127 + 90) << 23);

/// The cube root, within 2 ulp.
#[function]
pub(crate) fn cbrt(x: f32) -> f32 {
    let (before, after) =
        if x.abs() < 1.0 { (CBRT_SCALE, 1.0 / CBRT_SCALE) } else { (1.0 / CBRT_SCALE, CBRT_SCALE) };
    let a = x.abs() * (before * before * before);
    // Newton's method needs no division for the inverse of the root.
    let third = (a.to_bits() >> 16) * 0x5555;
    let mut inverse = f32::from_bits(INVERSE_CBRT_BITS.wrapping_sub(third));
    for _ in 0..2 {
        let error = (a * inverse * inverse).mul_add(-inverse, 1.0);
        inverse = (inverse * (1.0 / 3.0)).mul_add(error, inverse);
    }
    // A last step on the root itself removes the errors of rounding too.
    let square = inverse * inverse;
    let root = a * square;
    let root = (root * root).mul_add(-root, a).mul_add(square * (1.0 / 3.0), root);
    if a > 0.0 && a < f32::INFINITY { (root * after).copysign(x) } else { x }
}

/// √(`x`² + `y`²), within 4 ulp, even where the squares would overflow or vanish.
#[function]
pub(crate) fn hypot(x: f32, y: f32) -> f32 {
    let larger = x.abs().max(y.abs());
    let (before, after) = if larger > HYPOT_LIMIT {
        (1.0 / HYPOT_SCALE, HYPOT_SCALE)
    } else if larger < 1.0 / HYPOT_LIMIT {
        (HYPOT_SCALE, 1.0 / HYPOT_SCALE)
    } else {
        (1.0, 1.0)
    };
    let (a, b) = (x * before, y * before);
    // An infinity wins even over a NaN.
    if x.is_infinite() || y.is_infinite() {
        f32::INFINITY
    } else {
        a.mul_add(a, b * b).sqrt() * after
    }
}
