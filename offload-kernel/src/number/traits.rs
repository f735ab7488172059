//! The kinds of number.
//!
//! The public traits have no methods, which would clash with those of `Ord` in ordinary code. The
//! attributes turn `x.min(y)` into a call of the hidden traits instead.

#![expect(missing_docs, reason = "the hidden methods are Rust's own, under the same names")]

use crate::fault::Site;
use crate::value::Value;
use bytemuck::Pod;

/// An integer of 8 to 64 bits, `f16`, `bf16`, `f32` or `f64`.
///
/// In a kernel it has `+`, `-`, `*`, `/`, `%`, the comparisons, `min`, `max`, `clamp`, `abs` and
/// `signum`. `x.cast::<U>()` is `x as U`, also for generic types and 16-bit floats.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number of a kernel",
    note = "operators take two numbers of one type: dereference a `&mut T` with `*`",
    note = "for a struct or an array, write a `#[function]` in place of the operator"
)]
pub trait Number: Value + Pod + NumberMethods {
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least there is: `MIN` of an integer, and minus infinity of a float.
    const LEAST: Self;
    /// The greatest there is: `MAX` of an integer, and infinity of a float.
    const GREATEST: Self;
}

/// An integer of 8 to 64 bits. Its arithmetic wraps, and a shift is by its amount modulo the bits.
///
/// In a kernel it also has `&`, `|`, `^`, `!`, `<<`, `>>`, `wrapping_add`, `_sub`, `_mul`, `_neg`,
/// `_shl` and `_shr`, `saturating_add` and `_sub`, `abs_diff`, `unsigned_abs`, `pow`, `ilog2`,
/// `div_ceil`, `div_euclid`, `rem_euclid`, `next_multiple_of`, `is_multiple_of`, `is_power_of_two`,
/// `count_ones`, `count_zeros`, `leading_zeros`, `trailing_zeros`, `rotate_left`, `rotate_right`,
/// `reverse_bits` and `swap_bytes`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer of a kernel")]
pub trait Integer: Number + IntegerMethods + Bits {
    /// How many bits it has.
    const BITS: u32;
}

/// `f16`, `bf16`, `f32` or `f64`. The first two compute in `f32`, and round each result.
///
/// In a kernel it also has `sqrt`, `cbrt`, `recip`, `mul_add`, `floor`, `ceil`, `trunc`, `fract`,
/// `round`, `round_ties_even`, `copysign`, `exp`, `exp2`, `exp_m1`, `ln`, `log2`, `log10`, `ln_1p`,
/// `powf`, `powi`, `hypot`, `sin`, `cos`, `sin_cos`, `tan`, `asin`, `acos`, `atan`, `atan2`, `sinh`,
/// `cosh`, `tanh`, `asinh`, `acosh`, `atanh`, `erf`, `erfc`, `is_nan`, `is_finite`, `is_infinite`,
/// `is_sign_negative`, `is_sign_positive`, `to_bits`, `to_f32` and `to_f64`. Its type has
/// `from_bits`, `from_f32` and `from_f64`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a float of a kernel")]
pub trait Float: Number + FloatMethods + Signed {}

#[diagnostic::on_unimplemented(
    message = "kernels cannot compare `{Self}`",
    note = "compare numbers or `bool`s by value: dereference a `&T` with `*`, and take a struct, \
            a tuple or an array apart"
)]
pub trait Compare: Value {
    fn equal(a: Self, b: Self) -> bool;
    fn less(a: Self, b: Self) -> bool;
    fn less_or_equal(a: Self, b: Self) -> bool;
}

#[diagnostic::on_unimplemented(message = "`{Self}` is neither an integer nor a `bool`")]
pub trait Bits:
    Value
    + std::ops::BitAnd<Output = Self>
    + std::ops::BitOr<Output = Self>
    + std::ops::BitXor<Output = Self>
    + std::ops::Not<Output = Self>
{
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be negated in a kernel",
    note = "for an unsigned or generic integer, use `wrapping_neg()`"
)]
pub trait Signed: NumberMethods {
    fn negate(a: Self) -> Self;
}

pub trait NumberMethods: Compare {
    fn plus(a: Self, b: Self) -> Self;
    fn minus(a: Self, b: Self) -> Self;
    fn times(a: Self, b: Self) -> Self;
    fn quotient(a: Self, b: Self, site: &'static Site) -> Self;
    fn remainder(a: Self, b: Self, site: &'static Site) -> Self;
    fn min(a: Self, b: Self) -> Self;
    fn max(a: Self, b: Self) -> Self;
    fn abs(a: Self) -> Self;
    fn signum(a: Self) -> Self;
    fn cast<U: Number>(a: Self) -> U;
    fn of_u64(a: u64) -> Self;
    fn of_i64(a: i64) -> Self;
    fn of_f32(a: f32) -> Self;
    fn of_f64(a: f64) -> Self;

    #[inline(always)]
    fn clamp(a: Self, least: Self, most: Self, site: &'static Site) -> Self {
        if !Self::less_or_equal(least, most) {
            crate::fault::fail(crate::fault::BAD_CLAMP, site);
        }
        let raised = if Self::less(a, least) { least } else { a };
        if Self::less(most, raised) { most } else { raised }
    }
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer, and lacks this method")]
pub trait IntegerMethods: NumberMethods {
    type Unsigned: Integer;
    fn wrapping_add(a: Self, b: Self) -> Self;
    fn wrapping_sub(a: Self, b: Self) -> Self;
    fn wrapping_mul(a: Self, b: Self) -> Self;
    fn wrapping_neg(a: Self) -> Self;
    fn wrapping_shl(a: Self, by: u32) -> Self;
    fn wrapping_shr(a: Self, by: u32) -> Self;
    fn saturating_add(a: Self, b: Self) -> Self;
    fn saturating_sub(a: Self, b: Self) -> Self;
    fn abs_diff(a: Self, b: Self) -> Self::Unsigned;
    fn unsigned_abs(a: Self) -> Self::Unsigned;
    fn pow(a: Self, exponent: u32) -> Self;
    fn ilog2(a: Self, site: &'static Site) -> u32;
    fn div_ceil(a: Self, b: Self, site: &'static Site) -> Self;
    fn div_euclid(a: Self, b: Self, site: &'static Site) -> Self;
    fn rem_euclid(a: Self, b: Self, site: &'static Site) -> Self;
    fn next_multiple_of(a: Self, b: Self, site: &'static Site) -> Self;
    fn is_multiple_of(a: Self, b: Self) -> bool;
    fn is_power_of_two(a: Self) -> bool;
    fn count_ones(a: Self) -> u32;
    fn count_zeros(a: Self) -> u32;
    fn leading_zeros(a: Self) -> u32;
    fn trailing_zeros(a: Self) -> u32;
    fn rotate_left(a: Self, by: u32) -> Self;
    fn rotate_right(a: Self, by: u32) -> Self;
    fn reverse_bits(a: Self) -> Self;
    fn swap_bytes(a: Self) -> Self;
}

/// Calls `$each!` with the functions of one float: first those that are instructions of a device,
/// and then those of `maths`.
macro_rules! unary_maths {
    ($each:ident!($($first:tt)*)) => {
        $each!($($first)* [sqrt recip floor ceil trunc fract round_ties_even]
            [cbrt round exp exp2 exp_m1 ln log2 log10 ln_1p sin cos tan asin acos atan sinh cosh
             tanh asinh acosh atanh erf erfc]);
    };
}
pub(crate) use unary_maths;

macro_rules! declare {
    ($([$($name:ident)*])*) => { $($(fn $name(a: Self) -> Self;)*)* };
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a float, and lacks this method")]
pub trait FloatMethods: NumberMethods {
    type Bits: Integer;
    unary_maths!(declare!());
    fn powf(a: Self, b: Self) -> Self;
    fn powi(a: Self, exponent: i32) -> Self;
    fn atan2(a: Self, b: Self) -> Self;
    fn hypot(a: Self, b: Self) -> Self;
    fn copysign(a: Self, sign: Self) -> Self;
    fn mul_add(a: Self, b: Self, c: Self) -> Self;
    fn is_nan(a: Self) -> bool;
    fn is_finite(a: Self) -> bool;
    fn is_infinite(a: Self) -> bool;
    fn is_sign_negative(a: Self) -> bool;
    fn to_bits(a: Self) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;

    #[inline(always)]
    fn sin_cos(a: Self) -> (Self, Self) {
        (Self::sin(a), Self::cos(a))
    }

    #[inline(always)]
    fn is_sign_positive(a: Self) -> bool {
        !Self::is_sign_negative(a)
    }

    #[inline(always)]
    fn to_f32(a: Self) -> f32 {
        Self::cast(a)
    }

    #[inline(always)]
    fn to_f64(a: Self) -> f64 {
        Self::cast(a)
    }
}

/// Defines methods that are each one expression, and always inlined.
macro_rules! inlined {
    ($(fn $name:ident $(<$generic:ident: $bound:ident>)? ($($parameter:ident: $ty:ty),*)
        -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name $(<$generic: $bound>)? ($($parameter: $ty),*) -> $result {
            $body
        }
    )*};
}
pub(super) use inlined;

/// Implements `Compare` by the type's own operators.
macro_rules! compare_as_rust_does {
    ($ty:ty) => {
        impl Compare for $ty {
            inlined! {
                fn equal(a: Self, b: Self) -> bool = a == b;
                fn less(a: Self, b: Self) -> bool = a < b;
                fn less_or_equal(a: Self, b: Self) -> bool = a <= b;
            }
        }
    };
}
pub(super) use compare_as_rust_does;

compare_as_rust_does!(bool);

impl Bits for bool {}
