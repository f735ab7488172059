//! Integers on the CPU.

use super::traits::{
    Bits, Compare, Integer, IntegerMethods, Number, NumberMethods, Signed, compare_as_rust_does,
    inlined,
};
use crate::fault::{BAD_DIVISOR, BAD_LOGARITHM, Site, fail};

#[inline(always)]
fn or_fail<T>(result: Option<T>, what: &'static str, site: &'static Site) -> T {
    match result {
        Some(result) => result,
        None => fail(what, site),
    }
}

#[inline(always)]
fn is_negative<T: Number>(a: T) -> bool {
    T::less(a, T::ZERO)
}

macro_rules! integers {
    ($($ty:ident: $unsigned:ident, $widest:ident;)*) => {$(
        compare_as_rust_does!($ty);

        impl Bits for $ty {}

        impl Number for $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
        }

        impl Integer for $ty {
            const BITS: u32 = Self::BITS;
        }

        impl NumberMethods for $ty {
            inlined! {
                fn plus(a: Self, b: Self) -> Self = a.wrapping_add(b);
                fn minus(a: Self, b: Self) -> Self = a.wrapping_sub(b);
                fn times(a: Self, b: Self) -> Self = a.wrapping_mul(b);
                fn quotient(a: Self, b: Self, site: &'static Site) -> Self =
                    or_fail(a.checked_div(b), BAD_DIVISOR, site);
                fn remainder(a: Self, b: Self, site: &'static Site) -> Self =
                    or_fail(a.checked_rem(b), BAD_DIVISOR, site);
                fn min(a: Self, b: Self) -> Self = Ord::min(a, b);
                fn max(a: Self, b: Self) -> Self = Ord::max(a, b);
                fn abs(a: Self) -> Self = a.abs_diff(0) as Self;
                fn signum(a: Self) -> Self = ((a > 0) as Self).wrapping_sub(is_negative(a) as Self);
                fn cast<U: Number>(a: Self) -> U = U::$widest(a as _);
                fn of_u64(a: u64) -> Self = a as Self;
                fn of_i64(a: i64) -> Self = a as Self;
                fn of_f32(a: f32) -> Self = a as Self;
                fn of_f64(a: f64) -> Self = a as Self;
            }
        }

        impl IntegerMethods for $ty {
            type Unsigned = $unsigned;

            inlined! {
                fn wrapping_add(a: Self, b: Self) -> Self = a.wrapping_add(b);
                fn wrapping_sub(a: Self, b: Self) -> Self = a.wrapping_sub(b);
                fn wrapping_mul(a: Self, b: Self) -> Self = a.wrapping_mul(b);
                fn wrapping_neg(a: Self) -> Self = a.wrapping_neg();
                fn wrapping_shl(a: Self, by: u32) -> Self = a.wrapping_shl(by);
                fn wrapping_shr(a: Self, by: u32) -> Self = a.wrapping_shr(by);
                fn saturating_add(a: Self, b: Self) -> Self = a.saturating_add(b);
                fn saturating_sub(a: Self, b: Self) -> Self = a.saturating_sub(b);
                fn abs_diff(a: Self, b: Self) -> $unsigned = a.abs_diff(b);
                fn unsigned_abs(a: Self) -> $unsigned = a.abs_diff(0);
                fn pow(a: Self, exponent: u32) -> Self = a.wrapping_pow(exponent);
                fn ilog2(a: Self, site: &'static Site) -> u32 =
                    or_fail(a.checked_ilog2(), BAD_LOGARITHM, site);
                fn div_ceil(a: Self, b: Self, site: &'static Site) -> Self = {
                    let (quotient, rest) = (Self::quotient(a, b, site), a % b);
                    quotient.wrapping_add((rest != 0 && is_negative(rest) == is_negative(b)) as Self)
                };
                fn div_euclid(a: Self, b: Self, site: &'static Site) -> Self =
                    or_fail(a.checked_div_euclid(b), BAD_DIVISOR, site);
                fn rem_euclid(a: Self, b: Self, site: &'static Site) -> Self =
                    or_fail(a.checked_rem_euclid(b), BAD_DIVISOR, site);
                fn next_multiple_of(a: Self, b: Self, site: &'static Site) -> Self =
                    <Self as IntegerMethods>::div_ceil(a, b, site).wrapping_mul(b);
                fn is_multiple_of(a: Self, b: Self) -> bool =
                    a.abs_diff(0).is_multiple_of(b.abs_diff(0));
                fn is_power_of_two(a: Self) -> bool = a > 0 && a.count_ones() == 1;
                fn count_ones(a: Self) -> u32 = a.count_ones();
                fn count_zeros(a: Self) -> u32 = a.count_zeros();
                fn leading_zeros(a: Self) -> u32 = a.leading_zeros();
                fn trailing_zeros(a: Self) -> u32 = a.trailing_zeros();
                fn rotate_left(a: Self, by: u32) -> Self = a.rotate_left(by);
                fn rotate_right(a: Self, by: u32) -> Self = a.rotate_right(by);
                fn reverse_bits(a: Self) -> Self = a.reverse_bits();
                fn swap_bytes(a: Self) -> Self = a.swap_bytes();
            }
        }
    )*};
}

integers! {
    u8: u8, of_u64;
    u16: u16, of_u64;
    u32: u32, of_u64;
    u64: u64, of_u64;
    usize: usize, of_u64;
    i8: u8, of_i64;
    i16: u16, of_i64;
    i32: u32, of_i64;
    i64: u64, of_i64;
    isize: usize, of_i64;
}

macro_rules! signed {
    ($($ty:ty)*) => {$(
        impl Signed for $ty {
            inlined! { fn negate(a: Self) -> Self = a.wrapping_neg(); }
        }
    )*};
}

signed!(i8 i16 i32 i64 isize);
