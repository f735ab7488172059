//! Checks that a kernel means the same on every back end.
//!
//! The test `operations` tries each operator, cast and method on all pairs of [`edges`]. The test
//! `random_kernels` runs the kernels that the build script writes from a seed. This library holds
//! what the two share.

pub mod backends;
pub mod edges;
pub mod random;
pub mod words;
