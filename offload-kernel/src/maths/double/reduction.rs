//! Reduces an angle to a number of quarter turns and a rest of at most about π/4.

use core::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use offload_macros::function;

use super::float::{FRACTION, ROUNDER, high_part};

/// Up to this size, subtracting the multiples of [`QUARTER_TURN`] is accurate.
const LARGE: f64 = 4_194_304.0;

/// π/2 as a sum. The first three terms have at most 31 bits, so that their multiples are exact.
const QUARTER_TURN: [f64; 4] =
    [1.570796325802803, 9.920935739593517e-10, 5.721188725819446e-18, 2.9038559739793605e-28];

/// The first 26 bits of π/2.
const FRAC_PI_2_HIGH: f64 = 1.5707963407039642;
/// What [`FRAC_PI_2_HIGH`] leaves of π/2.
const FRAC_PI_2_LOW: f64 = -1.3909067614167116e-8;

/// The weight of the last bit of the first piece of a fraction of a quarter turn.
const HEAD_UNIT: f64 = 1.0 / (1u64 << 54) as f64;
/// The weight of the last bit of its second piece.
const TAIL_UNIT: f64 = HEAD_UNIT / (1u64 << 63) as f64;

/// The bits of 1/(2π), from the one of weight 2^29 down.
const TURNS_PER_RADIAN: [u64; 20] = [
    0x0000_0000_a2f9_836e,
    0x4e44_1529_fc27_57d1,
    0xf534_ddc0_db62_9599,
    0x3c43_9041_fe51_63ab,
    0xdebb_c561_b724_6e3a,
    0x424d_d2e0_0649_2eea,
    0x09d1_921c_fe1d_eb1c,
    0xb129_a73e_e882_35f5,
    0x2ebb_4484_e99c_7026,
    0xb45f_7e41_3991_d639,
    0x8353_39f4_9c84_5f8b,
    0xbdf9_283b_1ff8_97ff,
    0xde05_980f_ef2f_118b,
    0x5a0a_6d1f_6d36_7ecf,
    0x27cb_09b7_4f46_3f66,
    0x9e5f_ea2d_7527_bac7,
    0xebe5_f17b_3d07_39f7,
    0x8a52_92ea_6bfb_5fb1,
    0x1f8d_5d08_5603_3046,
    0xfc7b_6bab_f0cf_bc20,
];

/// Gives `(n, r)` such that `a`, which is not negative, is r + nπ/2. Only the low two bits of n
/// count. For an infinity or a NaN, r is NaN.
#[function]
pub(super) fn quarter_turns(a: f64) -> (u32, f64) {
    if a > LARGE {
        let (n, r) = reduce_large(a);
        (n, if a < f64::INFINITY { r } else { f64::NAN })
    } else {
        let sum = a.mul_add(FRAC_2_PI, ROUNDER);
        let n = sum - ROUNDER;
        let mut r = a;
        for i in 0..4 {
            r = n.mul_add(-QUARTER_TURN[i], r);
        }
        (sum.to_bits() as u32, r)
    }
}

/// The high half of the product.
#[function]
fn multiply_high(a: u64, b: u64) -> u64 {
    let (a_high, a_low) = (a >> 32, a & 0xffff_ffff);
    let (b_high, b_low) = (b >> 32, b & 0xffff_ffff);
    let first = a_high * b_low + ((a_low * b_low) >> 32);
    let second = a_low * b_high + (first & 0xffff_ffff);
    a_high * b_high + (first >> 32) + (second >> 32)
}

/// The 64 bits that start `shift` bits into `high` and go on in `low`.
#[function]
fn window(high: u64, low: u64, shift: u32) -> u64 {
    (high << shift) | (low >> 1 >> (63 - shift))
}

/// Payne and Hanek's reduction, for an `a` above [`LARGE`].
///
/// `a` is an integer times 2^e. The bits of 1/(2π) of weight 2^−e and more only add whole turns, so
/// the integer is multiplied by the 192 that follow. No `f64` is within 2^−61 of a multiple of π/2,
/// so 128 bits of the product leave enough after the cancellation.
#[function]
fn reduce_large(a: f64) -> (u32, f64) {
    let integer = (a.to_bits() & FRACTION) | (1 << 52);
    let start = (a.to_bits() >> 52).wrapping_sub(LARGE.to_bits() >> 52) as u32;
    let (index, shift) = (((start >> 6) & 15) as usize, start & 63);
    let (second, third) = (TURNS_PER_RADIAN[index + 1], TURNS_PER_RADIAN[index + 2]);
    let high = window(TURNS_PER_RADIAN[index], second, shift);
    let middle = window(second, third, shift);
    let low = window(third, TURNS_PER_RADIAN[index + 3], shift);
    let carried = multiply_high(integer, low);
    let below = integer.wrapping_mul(middle).wrapping_add(carried);
    let carry = if below < carried { 1 } else { 0 };
    let turns = integer.wrapping_mul(high).wrapping_add(multiply_high(integer, middle) + carry);

    // Past the two bits that count quarter turns is a signed fraction of one. Its size is taken, so
    // that its two pieces do not cancel.
    let sign = ((turns << 2) as i64 >> 63) as u64;
    let head = ((turns ^ sign) << 2 >> 10) as i64 as f64 * HEAD_UNIT;
    let tail = ((window(turns, below, 56) ^ sign) >> 1) as i64 as f64 * TAIL_UNIT;
    let n = (turns.wrapping_add(1 << 61) >> 62) as u32;
    (n, f64::from_bits(to_radians(head, tail).to_bits() | (sign << 63)))
}

/// (`head` + `tail`) × π/2, rounded about once.
#[function]
fn to_radians(head: f64, tail: f64) -> f64 {
    let high = high_part(head + tail);
    let low = head - high + tail;
    high.mul_add(FRAC_PI_2_HIGH, high.mul_add(FRAC_PI_2_LOW, low * FRAC_PI_2))
}
