//! The maths of kernels, written once in their own language, for every device and the CPU.
//!
//! The functions have Rust's special cases, and the error bounds of OpenCL's full profile. The
//! bounds also hold where `mul_add` rounds twice, and where division and `sqrt` are 2.5 ulp off, as
//! Vulkan allows. The common functions use selects in place of branches and tables, so that loops
//! vectorise.
//!
//! Each polynomial is a minimax fit, by Remez's algorithm, to the function and interval in its
//! comment. The fit is weighted by the relative error that it causes in the result.

#![allow(clippy::approx_constant, reason = "a fitted coefficient may be near a known constant")]
#![allow(clippy::manual_clamp, reason = "`clamp` treats NaN otherwise")]
#![allow(clippy::needless_range_loop, reason = "the language loops over ranges")]

pub(crate) mod double;
pub(crate) mod half;
pub(crate) mod single;
