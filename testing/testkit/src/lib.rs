//! Equipment that the tests of several crates share.
//!
//! `Bench` runs a real back end on a private copy of its simulated driver.

#[cfg(feature = "bench")]
pub mod bench;
