//! The operations of integers, and those of `bool`.

use crate::plain::{Plain, Rounded};
use crate::table::{MulAdd, ROWS, Table, table_with_casts};
use offload_random_kernels::edges::Format;
use offload_random_kernels::words::{float, integer, truth};
use offload_rt::lang::*;

/// The divisor, or one if it would fault.
#[function]
fn divisor<T: Integer>(a: T, b: T) -> T {
    let overflows = T::LEAST != T::ZERO && a == T::LEAST && b == !T::ZERO;
    if b == T::ZERO || overflows { T::ONE } else { b }
}

/// Stable Rust has no `div_ceil` for signed integers.
fn quotient_up(a: i128, b: i128) -> i128 {
    if b > 0 { -(-a).div_euclid(b) } else { -a.div_euclid(-b) }
}

macro_rules! integers {
    ($($module:ident: $ty:ident),*) => {
        pub const TABLES: &[Table] = &[$($module::TABLE),*];

        $(mod $module {
            use super::*;

            type T = $ty;

            #[function]
            fn of_bits(bits: u64) -> T {
                bits as T
            }

            table_with_casts!($ty, Format::Integer(T::BITS), [
                0, 1, 2, 7, T::BITS as T, 1 << (T::BITS - 1), !(1 << (T::BITS - 1)), !0, !0 << (T::BITS / 2),
            ], |a, b, mul_add| {
                integer: a + b => a.wrapping_add(b);
                integer: a - b => a.wrapping_sub(b);
                integer: a * b => a.wrapping_mul(b);
                integer: a / divisor(a, b) => a.checked_div(b).unwrap_or(a);
                integer: a % divisor(a, b) => a.checked_rem(b).unwrap_or(0);
                integer: a & b;
                integer: a | b;
                integer: a ^ b;
                integer: !a;
                integer: a << b => a << (b as u32 % T::BITS);
                integer: a >> b => a >> (b as u32 % T::BITS);
                truth: a == b;
                truth: a != b;
                truth: a < b;
                truth: a <= b;
                truth: a > b;
                truth: a >= b;
                integer: a.min(b);
                integer: a.max(b);
                integer: a.clamp(b.min(7), b.max(7));
                integer: a.abs() => (a as i128).unsigned_abs() as T;
                integer: a.signum() => (a as i128).signum() as T;
                integer: a.unsigned_abs() => (a as i128).unsigned_abs() as u64;
                integer: a.abs_diff(b);
                integer: a.wrapping_add(b).wrapping_mul(a).wrapping_sub(b);
                integer: a.wrapping_neg();
                integer: a.wrapping_shl(b as u32) ^ a.wrapping_shr(b as u32);
                integer: a.saturating_add(b);
                integer: a.saturating_sub(b);
                integer: a.pow(b as u32) => a.wrapping_pow(b as u32);
                integer: a.max(1).ilog2();
                integer: a.div_ceil(divisor(a, b)) =>
                    quotient_up(a as i128, a.checked_div(b).map_or(1, |_| b as i128)) as T;
                integer: a.next_multiple_of(divisor(a, b)) =>
                    a.checked_div(b).map_or(a, |_| (quotient_up(a as i128, b as i128) * b as i128) as T);
                integer: a.div_euclid(divisor(a, b)) => a.checked_div_euclid(b).unwrap_or(a);
                integer: a.rem_euclid(divisor(a, b)) => a.checked_rem_euclid(b).unwrap_or(0);
                truth: a.is_multiple_of(b) => (a as i128).checked_rem(b as i128).unwrap_or(a as i128) == 0;
                truth: a.is_power_of_two() => (0..64).any(|power| a as i128 == 1 << power);
                integer: a.count_ones();
                integer: a.count_zeros();
                integer: a.leading_zeros();
                integer: a.trailing_zeros();
                integer: a.reverse_bits();
                integer: a.swap_bytes();
                integer: a.rotate_left(b as u32);
                integer: a.rotate_right(b as u32);
                integer: (a < b) as T;
                truth: ((a as i64) < 5) ^ (-3 <= b as i64);
                truth: (a < 2) & !(b < 2) | ((a < b) ^ (b == 1));
                truth: ((a < 2) < (b < 2)) != ((a < b) >= (b == 1));
            });
        })*
    };
}

integers! {
    of_u8: u8, of_u16: u16, of_u32: u32, of_u64: u64, of_usize: usize,
    of_i8: i8, of_i16: i16, of_i32: i32, of_i64: i64, of_isize: isize
}
