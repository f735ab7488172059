//! The functions of `f64`. The files are those of `single`, and differ where precision needs more.

mod error_function;
mod exponential;
mod float;
mod hyperbolic;
mod inverse_trigonometric;
mod logarithm;
mod power;
mod reduction;
mod roots;
mod rounding;
mod trigonometric;

pub(crate) use error_function::{erf, erfc};
pub(crate) use exponential::{exp, exp_m1, exp2};
pub(crate) use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub(crate) use inverse_trigonometric::{acos, asin, atan, atan2};
pub(crate) use logarithm::{ln, ln_1p, log2, log10};
pub(crate) use power::{powf, powi};
pub(crate) use roots::{cbrt, hypot};
pub(crate) use rounding::{rem, round};
pub(crate) use trigonometric::{cos, sin, tan};
