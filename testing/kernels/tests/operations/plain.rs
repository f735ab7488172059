//! Numbers as plain Rust has them. Nothing here uses the kernel language.

use offload_rt::lang::{bf16, f16};

/// The type of a table's operands.
pub trait Plain: Copy {
    /// What it computes in.
    type Wide;
    fn of_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn widen(self) -> Self::Wide;
    /// An `f64` that rounds to the same 16-bit float.
    fn for_rounding(self) -> f64;
}

pub trait Rounded: Plain {
    /// The nearest, and the even one at a tie.
    fn nearest(value: impl Into<f64>) -> Self;
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Plain for $ty {
            type Wide = Self;

            fn of_bits(bits: u64) -> Self {
                bits as Self
            }

            fn bits(self) -> u64 {
                self as u64
            }

            fn widen(self) -> Self {
                self
            }

            fn for_rounding(self) -> f64 {
                // An `f64` lacks the low bits of a long integer. Only whether any is set matters.
                let (whole, low) = (self as i128, self as i128 % 4096);
                let is_long = whole.abs() >= 1 << 53;
                (if is_long { whole - low + 2048 * low.signum() } else { whole }) as f64
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! floats {
    ($($ty:ident in $wide:ty, |$value:ident| $nearest:expr;)*) => {$(
        impl Plain for $ty {
            type Wide = $wide;

            fn of_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn widen(self) -> $wide {
                self.into()
            }

            fn for_rounding(self) -> f64 {
                self.into()
            }
        }

        impl Rounded for $ty {
            fn nearest(value: impl Into<f64>) -> Self {
                let $value: f64 = value.into();
                $nearest
            }
        }
    )*};
}

floats! {
    f16 in f32, |value| nearest_half(value, f16::INFINITY);
    bf16 in f32, |value| nearest_half(value, bf16::INFINITY);
    f32 in f32, |value| value as f32;
    f64 in f64, |value| value;
}

/// Searches among all values of the type. The crate `half` ignores the low bits of an `f64`.
fn nearest_half<T: Plain>(value: f64, infinity: T) -> T {
    let (size, infinity) = (value.abs(), infinity.bits());
    let exact = |bits| T::of_bits(bits).for_rounding();
    let (mut low, mut high) = (0, infinity);
    while high - low > 1 {
        let middle = (low + high) / 2;
        (low, high) = if exact(middle) <= size { (middle, high) } else { (low, middle) };
    }
    // Infinity counts as one more step of the last size.
    let step =
        if high == infinity { exact(low) - exact(low - 1) } else { exact(high) - exact(low) };
    let halfway = exact(low) + step / 2.0;
    let rounds_up = size > halfway || size == halfway && high % 2 == 0;
    let sign = u64::from(value.is_sign_negative()) << 15;
    T::of_bits(if value.is_nan() { 0x7fff } else { (low + u64::from(rounds_up)) | sign })
}

/// The twins of the kernels' helpers.
pub mod words {
    use super::Plain;
    use offload_random_kernels::words::NAN;

    pub fn integer(x: impl Plain) -> u64 {
        x.bits()
    }

    pub fn truth(x: bool) -> u64 {
        x.into()
    }

    pub fn float(x: impl Plain) -> u64 {
        if x.for_rounding().is_nan() { NAN } else { x.bits() }
    }

    pub fn extreme(x: impl Plain) -> u64 {
        if x.for_rounding() == 0.0 { 0 } else { float(x) }
    }
}
