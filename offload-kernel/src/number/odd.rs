//! The step from `f64` or a long integer towards a 16-bit float.

use offload_macros::function;

/// Rounds towards zero, and sets the last bit if that lost anything. A second rounding, to fewer
/// digits, then gives what a single one would have.
#[function]
pub(crate) fn round_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    let (before, after) = (x.abs(), (nearest as f64).abs());
    let towards_zero = nearest.to_bits() - (after > before) as u32;
    f32::from_bits(towards_zero | (after != before) as u32)
}

/// The same for an integer.
#[function]
pub(crate) fn unsigned_to_odd(x: u64) -> f32 {
    let lost = (u64::MAX >> f32::MANTISSA_DIGITS) >> x.leading_zeros().min(63);
    // Adding the mask carries into the last bit that stays, unless all the lost ones are zero.
    ((x | ((x & lost) + lost)) & !lost) as f32
}

#[function]
pub(crate) fn signed_to_odd(x: i64) -> f32 {
    let size = unsigned_to_odd(x.unsigned_abs());
    if x < 0 { -size } else { size }
}
