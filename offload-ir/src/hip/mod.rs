//! Translates a kernel into HIP source, for the compiler that ROCm's runtime ships (hiprtc).
//!
//! The source includes no header and uses only clang's built-in functions. That compiler optimises,
//! so `statement` and `expression` translate one to one.

mod expression;
mod statement;

pub use statement::{MARKER, emit};
