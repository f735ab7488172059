//! Reduces an angle to a number of quarter turns and a rest of at most about π/4.

use core::f32::consts::{FRAC_2_PI, FRAC_PI_2};

use offload_macros::function;

use super::float::{FRACTION, ROUNDER, high_part};

/// Up to this size, subtracting the multiples of [`QUARTER_TURN`] is accurate.
const LARGE: f32 = 8192.0;

/// π/2 as a sum. The first three terms have at most 11 bits, so that their multiples are exact.
const QUARTER_TURN: [f32; 4] = [1.5703125, 4.837513e-4, 7.5495336e-8, 2.563344e-12];

/// The first 12 bits of π/2.
const FRAC_PI_2_HIGH: f32 = 1.5708008;
/// What [`FRAC_PI_2_HIGH`] leaves of π/2.
const FRAC_PI_2_LOW: f32 = -4.454455e-6;

/// The weight of the last bit of the first piece of a fraction of a quarter turn.
const HEAD_UNIT: f32 = 1.0 / (1u64 << 25) as f32;
/// The weight of the last bit of its second piece.
const TAIL_UNIT: f32 = HEAD_UNIT / (1u64 << 31) as f32;

/// The bits of 1/(2π), from the one of weight 2^9 down.
const TURNS_PER_RADIAN: [u32; 7] =
    [0x000a_2f98, 0x36e4_e441, 0x529f_c275, 0x7d1f_534d, 0xdc0d_b629, 0x5993_c439, 0x041f_e516];

/// Gives `(n, r)` such that `a`, which is not negative, is r + nπ/2. Only the low two bits of n
/// count. For an infinity or a NaN, r is NaN.
#[function]
pub(super) fn quarter_turns(a: f32) -> (u32, f32) {
    if a > LARGE {
        let (n, r) = reduce_large(a);
        (n, if a < f32::INFINITY { r } else { f32::NAN })
    } else {
        let sum = a.mul_add(FRAC_2_PI, ROUNDER);
        let n = sum - ROUNDER;
        let mut r = a;
        for i in 0..4 {
            r = n.mul_add(-QUARTER_TURN[i], r);
        }
        (sum.to_bits(), r)
    }
}

/// Word `index + OFFSET` of [`TURNS_PER_RADIAN`], for an `index` below 4. Unlike a table in memory,
/// selects let a loop around them vectorise.
#[function]
fn word<const OFFSET: usize>(index: u32) -> u32 {
    let even = index & 1 == 0;
    let early = if even { TURNS_PER_RADIAN[OFFSET] } else { TURNS_PER_RADIAN[OFFSET + 1] };
    let late = if even { TURNS_PER_RADIAN[OFFSET + 2] } else { TURNS_PER_RADIAN[OFFSET + 3] };
    if index & 2 == 0 { early } else { late }
}

/// The 32 bits that start `shift` bits into `high` and go on in `low`.
#[function]
fn window(high: u32, low: u32, shift: u32) -> u32 {
    (high << shift) | (low >> 1 >> (31 - shift))
}

/// Payne and Hanek's reduction, for an `a` above [`LARGE`].
///
/// `a` is an integer times 2^e. The bits of 1/(2π) of weight 2^−e and more only add whole turns, so
/// the integer is multiplied by the 96 that follow. No `f32` is within 2^−30 of a multiple of π/2,
/// so 64 bits of the product leave enough after the cancellation.
#[function]
fn reduce_large(a: f32) -> (u32, f32) {
    let integer = ((a.to_bits() & FRACTION) | (1 << 23)) as u64;
    let start = (a.to_bits() >> 23).wrapping_sub(LARGE.to_bits() >> 23);
    let (index, shift) = (start >> 5, start & 31);
    let (second, third) = (word::<1>(index), word::<2>(index));
    let high = window(word::<0>(index), second, shift) as u64;
    let middle = window(second, third, shift) as u64;
    let low = window(third, word::<3>(index), shift) as u64;
    let turns = ((integer * high) << 32).wrapping_add(integer * middle + ((integer * low) >> 32));

    // Past the two bits that count quarter turns is a signed fraction of one. Its size is taken, so
    // that its two pieces do not cancel.
    let sign = ((turns << 2) as i64 >> 63) as u64;
    let size = (turns << 2) ^ sign;
    let head = (size >> 39) as i32 as f32 * HEAD_UNIT;
    let tail = ((size >> 8) as i32 & i32::MAX) as f32 * TAIL_UNIT;
    let n = (turns.wrapping_add(1 << 61) >> 62) as u32;
    (n, f32::from_bits(to_radians(head, tail).to_bits() | ((sign as u32) << 31)))
}

/// (`head` + `tail`) × π/2, rounded about once.
#[function]
fn to_radians(head: f32, tail: f32) -> f32 {
    let high = high_part(head + tail);
    let low = head - high + tail;
    high.mul_add(FRAC_PI_2_HIGH, high.mul_add(FRAC_PI_2_LOW, low * FRAC_PI_2))
}
