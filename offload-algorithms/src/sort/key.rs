//! The types that can be sorted.

use offload_rt::lang::{AtomicNumber, BinaryFunction, Float, Integer, function};

/// What [`Sort`](crate::Sort) orders: an integer or a float of 32 or 64 bits.
///
/// Floats are in the order of [`f32::total_cmp`]: −0 is before +0, and a NaN is first or last as its
/// sign says.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key that can be sorted",
    note = "map it to an integer or a float of 32 or 64 bits"
)]
pub trait Key: AtomicNumber {
    /// Of an unsigned number that is in the keys' order, the 32 bits from a given one up.
    #[doc(hidden)]
    type Bits: BinaryFunction<Self, u32, u32>;
}

/// Flipping the sign bit, if there is one, puts negative numbers first.
#[function]
pub fn integer_bits<T: Integer>(key: T, lowest: u32) -> u32 {
    ((key ^ T::LEAST) >> lowest).cast::<u32>()
}

/// The bits of a negative float rise as it falls, so all are flipped. `S` is signed, and as wide.
#[function]
pub fn float_bits<T: Float, S: Integer>(key: T, lowest: u32) -> u32 {
    let bits = key.to_bits().cast::<S>();
    let flipped = (bits >> (S::BITS - 1)) | S::LEAST;
    ((bits ^ flipped) >> lowest).cast::<u32>()
}

macro_rules! keys {
    ($($key:ty: $bits:ty;)*) => {$(
        impl Key for $key {
            type Bits = $bits;
        }
    )*};
}

keys! {
    u32: integer_bits<u32>;
    i32: integer_bits<i32>;
    u64: integer_bits<u64>;
    i64: integer_bits<i64>;
    usize: integer_bits<usize>;
    isize: integer_bits<isize>;
    f32: float_bits<f32, i32>;
    f64: float_bits<f64, i64>;
}
