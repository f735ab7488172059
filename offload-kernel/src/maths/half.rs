//! Conversions between `f32` and the 16-bit floats, whose bits a `u16` holds.
//!
//! They round to the nearest even, have no branches, and need no subnormal `f32`.

use offload_macros::function;

/// 2^−14, the least normal `f16`.
const LEAST_NORMAL: f32 = 1.0 / 16384.0;
/// Its exponent field as an `f32`.
const LEAST_EXPONENT: u32 = LEAST_NORMAL.to_bits() >> 23;

/// 2^−112, which takes the greatest exponent of an `f32` to that of an `f16`.
const REBIAS: f32 = f32::from_bits((127 - 112) << 23);

/// What turns the exponent of an `f32` into the number that rounds it in [`f32_to_f16`].
const ROUNDER_OFFSET: u32 = (13 << 23) - (LEAST_EXPONENT << 10);

/// Widens an `f16`, exactly.
#[function]
pub(crate) fn f16_to_f32(bits: u16) -> f32 {
    // With the exponent's three new bits set, infinities and NaNs come out right. They cover the
    // sign.
    let normal = f32::from_bits(((bits as u32) << 13) | 0x7000_0000) * REBIAS;
    // A subnormal has half the scale and no leading 1. Only there is this the smaller of the two.
    let subnormal = normal.mul_add(2.0, -LEAST_NORMAL);
    let size = if subnormal < normal { subnormal } else { normal };
    f32::from_bits(size.to_bits() | (((bits as u32) << 16) & 0x8000_0000))
}

/// Rounds to an `f16`. A NaN keeps only its sign.
#[function]
pub(crate) fn f32_to_f16(x: f32) -> u16 {
    let size = x.abs().min(65536.0);
    let exponent = (size.to_bits() >> 23).max(LEAST_EXPONENT);
    // Adding a number with an exponent 13 greater rounds `size` to 11 bits, at the bottom of the
    // sum. That number's own low half holds the exponent field of the result, less 1 for the
    // leading bit.
    let rounder = exponent * ((1 << 23) + (1 << 10)) + ROUNDER_OFFSET;
    let rounded = (size + f32::from_bits(rounder)).to_bits();
    let unsigned = if x.is_nan() { 0x7e00 } else { rounded };
    (unsigned | ((x.to_bits() >> 16) & 0x8000)) as u16
}

/// Widens a `bf16`, exactly.
#[function]
pub(crate) fn bf16_to_f32(bits: u16) -> f32 {
    f32::from_bits((bits as u32) << 16)
}

/// Rounds to a `bf16`. A NaN becomes quiet.
#[function]
pub(crate) fn f32_to_bf16(x: f32) -> u16 {
    let bits = x.to_bits();
    let rounded = bits.wrapping_add(0x7fff + ((bits >> 16) & 1));
    let upper = if x.is_nan() { bits | 0x40_0000 } else { rounded };
    (upper >> 16) as u16
}
