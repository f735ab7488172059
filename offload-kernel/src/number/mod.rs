//! The numbers of kernels, and what their operators and methods do on the CPU.
//!
//! `lower` gives each the same meaning on a GPU. Everything is inlined, so that it is compiled with
//! the instructions of the loop that calls it.

#[cfg(target_arch = "x86_64")]
pub(crate) mod f16c;
mod float;
mod half;
mod integer;
mod odd;
mod traits;

pub(crate) use odd::{round_to_odd, signed_to_odd, unsigned_to_odd};
pub use traits::{
    Bits, Compare, Float, FloatMethods, Integer, IntegerMethods, Number, NumberMethods, Signed,
};
