//! The step from `f64` towards a 16-bit float.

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
