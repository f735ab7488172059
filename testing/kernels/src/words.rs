//! Helpers for kernels, which hide what the language leaves open: which NaN results, and which zero
//! `min` and `max` give.

use offload_rt::lang::*;

/// What stands for every NaN.
pub const NAN: u64 = u64::MAX;

/// An integer as a word, extended as its sign says.
#[function]
pub fn integer<T: Integer>(x: T) -> u64 {
    x.cast::<u64>()
}

/// A truth value as a word.
#[function]
pub fn truth(x: bool) -> u64 {
    x as u64
}

/// A float's bits, or [`NAN`].
#[function]
pub fn float<T: Float>(x: T) -> u64 {
    if x.is_nan() { NAN } else { x.to_bits().cast::<u64>() }
}

/// Like [`float`](fn@float), for a result of `min` or `max`.
#[function]
pub fn extreme<T: Float>(x: T) -> u64 {
    if x == T::ZERO { 0 } else { float(x) }
}

/// The same number, but that a zero is positive.
#[function]
pub fn positive_zero<T: Float>(x: T) -> T {
    if x == T::ZERO { x.abs() } else { x }
}

/// The same number, or one in place of NaN. So its sign and its bits can be looked at.
#[function]
pub fn not_nan<T: Float>(x: T) -> T {
    if x.is_nan() { T::ONE } else { x }
}
