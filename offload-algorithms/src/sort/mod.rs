//! A radix sort, from the lowest digit to the highest.
//!
//! `key` gives the digits of each type. `kernels` has the two halves of a pass, which count the keys
//! and move them, and `passes` launches those.

mod kernels;
mod key;
mod passes;

pub use key::Key;
pub use passes::Sort;
