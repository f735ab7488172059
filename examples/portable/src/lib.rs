//! Conjugate gradient on a 3-D Poisson problem, from one kernel source for every back end.

mod poisson;
mod solver;

pub use poisson::Poisson;
pub use solver::{Solution, Solver};
